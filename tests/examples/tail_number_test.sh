#!/usr/bin/env bash
# Tests examples/tail_number.cc: what it finds and sees is what awk counts in the file.
#
#   tail_number_test.sh PROGRAM FILE TAILNUM
set -euo pipefail
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"

"$@" | tee "$work/output"

awk -F, -v tailnum="$3" '$4 == tailnum { ++found }
  END { print "scan", found, NR - 1; print "index", found, found }' "$2" >"$work/expected"
awk '$1 == "scan" || $1 == "index" { print $1, $2, $3 }' "$work/output" |
  diff "$work/expected" - || fail "wrong rows found or seen"
grep -q 'found by the index: ZZ#' "$work/output" || fail "the new flight was not found"
