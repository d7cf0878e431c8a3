#!/usr/bin/env bash
# Checks that each link between the pages leads to a file, and to a heading if it names one.
set -euo pipefail
# shellcheck source=tests/docs/snippets.sh
source "$(dirname "$0")/snippets.sh"

anchors_of() { sed -nE 's/^#+ //p' "$1" | tr 'A-Z ' a-z- | tr -cd 'a-z0-9_\n-'; }

for page in "$root"/{README.md,docs/*.md,bench/README.md}; do
  while IFS='#' read -r path anchor; do
    target=$(dirname "$page")/${path:-$(basename "$page")}
    [[ -e $target ]] && { [[ -z $anchor ]] || grep -qxF "$anchor" <(anchors_of "$target"); } ||
      echo "${page#"$root"/}: $path${anchor:+#$anchor}" >>"$work/broken"
  done < <(grep -oP '\]\(\K(?!https?:)[^) ]+(?=\))' "$page")
done
[[ ! -e $work/broken ]] || fail "these links lead nowhere:"$'\n'"$(<"$work/broken")"
