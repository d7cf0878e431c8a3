#!/usr/bin/env bash
# Tests examples/flights.cc.
#
#   flights_test.sh PROGRAM answers FILE    Its answers are those that awk finds in the file.
#   flights_test.sh PROGRAM bad_input       It names what is wrong with a file.
set -euo pipefail
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"
program=$1
csv=$work/flights.csv

# What the program should print for a file sorted by time, less the lines on sizes.
expected_answers() {
  local tailnum
  awk -F, 'NR > 1 { for (i = 1; i <= NF; ++i) cells += $i != "" }
    END { print "Loaded, closed and reopened:", NR - 1, "flights in", cells, "cells" }' "$csv"

  awk -F, '$2 == "HA"' "$csv" | tac >"$work/carrier"
  echo "Prefix scan: HA has $(wc -l <"$work/carrier") flights. The latest:"
  awk -F, 'NR <= 3 { print "  " $1 "  flight " $3 " to " $6 ", dep_delay " $7 }' "$work/carrier"

  awk -F, 'NR == 1 { print "Point read: " $2 "#" $1 "#" $3 }' "$work/carrier"
  head -qn 1 "$csv" "$work/carrier" | awk -F, 'NR == 1 { split($0, names) }
    NR == 2 { for (i = 1; i <= NF; ++i) printf "  info:%-10s %s\n", names[i], $i }' | LC_ALL=C sort

  tailnum=$(head -n 1 "$work/carrier" | cut -d, -f4)
  grep ",$tailnum," "$csv" | tac >"$work/legs"
  echo "Versions: aircraft $tailnum flew $(wc -l <"$work/legs") legs." \
    "With maxversions=3, these remain:"
  awk -F, 'NR <= 3 { print "  " $1 "  " $5 "-" $6 }' "$work/legs"
}

answers() {
  skip_without "$1"
  gzip --decompress --force --stdout "$1" >"$csv"
  "$program" "$csv" | tee "$work/output"
  expected_answers >"$work/expected"
  grep -ve '^$' -e ' bytes' "$work/output" | diff "$work/expected" - || fail "wrong answers"

  local table_bytes given_back
  table_bytes=$(awk '/The table takes/ { print $4 }' "$work/output")
  given_back=$(awk '/Compaction gave back/ { print $4 }' "$work/output")
  ((0 < table_bytes && table_bytes < $(wc -c <"$csv"))) || fail "the table is not below the CSV"
  ((given_back > 0)) || fail "compaction gave nothing back"
}

# The program fails with the message $1 on a file of the lines that follow, or on no file.
expect_error() {
  (($# == 1)) || printf '%s\n' "${@:2}" >"$csv"
  if "$program" "$csv" 2>"$work/error"; then fail "no error, though expected: $1"; fi
  grep -F "$1" "$work/error" || fail "expected \"$1\", but got: $(<"$work/error")"
}

bad_input() {
  local header=time,carrier,flight,tailnum,origin,dest,dep_delay,arr_delay,air_time,distance
  local flight=2013-01-01T10:15:00Z,UA,1545,N14228,EWR,IAH,2,11,227,1400
  expect_error "cannot open $csv"
  expect_error "$csv:1: expected the header" "$flight"
  expect_error "$csv:3: expected 10 fields, found 11" "$header" "$flight" "$flight,"
  expect_error "$csv:2: expected a time" "$header" "${flight/T10/ at }"
  expect_error "no flight has the carrier HA" "$header" "$flight"
}

"${@:2}"
