# shellcheck shell=bash
# Sourced by the tests of the documentation.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=tests/support/script.sh
source "$root/tests/support/script.sh"

# Writes each snippet of the page $1 in the language $2 to a file of its own, and lists the files.
snippets_of() {
  awk -v language="$2" -v stem="$work/$(name_of "$1")" '
    /^ *```/ {
      inside = !inside
      file = inside && $1 == "```" language ? stem "_" ++count "." language : ""
      if (file) print file
      next
    }
    file { print >file }' "$1"
}

# "data_model" for docs/data-model.md.
name_of() { basename "$1" .md | tr - _; }
