# shellcheck shell=bash
# Sourced by the tests that are scripts. Gives them $work, a directory that is removed on exit.

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Ends the test with the status that CTest takes for a skip, if the file $1 is absent.
skip_without() {
  [[ -e $1 ]] && return
  echo "Skipped: there is no $1"
  exit 77
}
