#!/usr/bin/env bash
# Checks what the short examples print.
#
#   examples_test.sh PROGRAM NAME [ARGUMENT...]    NAME is one of the functions below.
set -euo pipefail
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../support/script.sh"
sample=$(dirname "$0")/../../examples/data/flights.csv

mkdir "$work/tmp"
TMPDIR=$work/tmp "$1" "${@:3}" | tee "$work/output"
rmdir "$work/tmp" || fail "it left files behind"

# The output is what is on standard input.
prints() { diff - "$work/output" || fail "wrong output"; }

counters() {
  prints <<'END'
1000 events, of which every tenth is delivered twice
One row: 1100 in 1 row(s), of which the busiest took 1100
Sharded: 1100 in 8 row(s), of which the busiest took 150
Sharded and safe to retry: 1000 in 8 row(s), of which the busiest took 125
END
}

feature_store() {
  prints <<'END'
Serving: orders=3 plan=paid
As of 1 March: nothing
As of 7 March: orders=0 plan=free
As of 10 March: orders=3 plan=free
As of 7 March, after a backfill: orders=1 plan=free
Serving, after a backfill: orders=3 plan=paid
END
}

key_designs() {
  local latest speedups seen
  latest=$(awk -F, '$2 == "HA" { print $1 }' "$sample" | sort -r | head -n 3 | paste -sd ' ')
  [[ $(grep -cxF "  latest: $latest" "$work/output") == 3 ]] || fail "not all found $latest"
  mapfile -t speedups < <(awk '/writes:/ { printf "%.0f\n", $2 * 10 }' "$work/output")
  ((speedups[0] == 10 && speedups[1] > 20 && speedups[1] < 60 && speedups[2] > speedups[1])) ||
    fail "wrong speed-ups"
  mapfile -t seen < <(awk '/seen:/ { print $2 }' "$work/output")
  ((seen[0] > 2000 && seen[1] == 3 && seen[2] <= 3 + 7)) || fail "wrong counts of rows seen"
}

hourly_rollup() {
  prints <<'END'
Bytes in each hour, newest first, after 4 interruptions:
  dev-1: 600 600 600
  dev-2: 1500 1500 1500
END
}

ledger() {
  prints <<'END'
After four threads have each asked for the same 1000 transfers:
  ada: 8500
  bob: 11000
  cy: 10500
An overdraft: ada has too little
  ada: 8500
  bob: 11000
  cy: 10500
A second account with Ada's address: ALREADY_EXISTS
END
}

lookup_table() {
  prints <<'END'
Oslo by scan: u1000 u1250 u1500 u1750 (1000 users seen)
Oslo by look-up: u1000 u1250 u1500 u1750 (4 users seen)
After one move, and three that stopped short:
Oslo by scan: u1001 u1500 u1750 (1000 users seen)
Oslo by look-up: u1001 u1500 u1750 (5 users seen)
END
}

telemetry() {
  prints <<'END'
The last reading of dev-2: 43, 10 minutes before midnight
An hour around the midnight before, newest first, in a row for each day: [ 20 20 20 ] [ 43 43 43 ]
2 days ago: 144 readings, and a peak of 43
9 days ago: 0 readings, and a peak of 43
END
}

webtable() {
  prints <<'END'
com.example.www/index.html, crawled five times:
  anchor:blog.example.org = an example
  anchor:news.example.net = Example.com
  contents: = <html>5
  contents: = <html>4
  contents: = <html>3
The pages of example.com and its subdomains:
  com.example.maps/index.html
  com.example.www/index.html
  com.example/index.html
END
}

"$2"
