#!/usr/bin/env bash
# Tests `widetable keylab`.
#
#   command_test.sh PROGRAM usage           Its output, its options and its errors.
#   command_test.sh PROGRAM flights FILE    What it finds of the three classic keys.
set -euo pipefail
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../../support/script.sh"
program=$(realpath "$1")
cd "$work"
mkdir tmp
export TMPDIR=$work/tmp
unset WIDETABLE_DB

# Runs the command, which must exit with the status $1, into the files out and err.
exits() {
  local status=0
  "$program" keylab "${@:2}" >out 2>err || status=$?
  ((status == $1)) || fail "keylab ${*:2}: status $status, not $1: $(<err)"
  [[ -z $(ls -A tmp) ]] || fail "keylab ${*:2} left files behind"
}
has() { grep -qF -- "$2" "$1" || fail "expected \"$2\" in $1, but got: $(head -c 2000 "$1")"; }
refuses() {
  exits "$1" "${@:3}"
  has err "$2"
}

usage() {
  printf '%s\n' 'When;Id' '2013-01-01;1' '2013-01-02;x' '2013-01-03;1' >in.csv
  exits 0 in.csv --key '{id}' --key '{when:day}' --time when --query 'all by id'
  has err '3 lines replayed, 0 rejected'
  has out 'SIMULATED SPEED-UP'
  [[ $(head -n 1 out) == 'Key 1: data is lost: 1 of 3 lines (33.3%)'* ]] || fail "top: $(<out)"
  has out 'Key 1: "all by id" gives a wrong answer'
  grep -qE '^1 +1 +all by id +2 +1.0 +1.0 +1 +[0-9.,]+$' out || fail "wrong costs: $(<out)"

  exits 0 - --key '{id:int}' --skip-bad --input-format csv --format json <in.csv
  has err 'skipped: standard input: line 3'
  has out '{"lines":2,"lines_rejected":1,"truncated":false,"nodes":8,'
  has out '"designs":[{"key_template":"{id:int}","repeated_keys":1,"mean_key_bytes":19,'
  has out '"windows":[{"time":null,"load":[2]}]}}]}'
  exits 0 in.csv --key '{id}' --report page.html
  has page.html '<h2>Lost data and wrong answers</h2>'
  tail -n +2 in.csv | gzip >rows.gz
  exits 0 rows.gz --key '{id}' --header when,id
  has err '3 lines replayed'
  exits 0 in.csv --key '{id}' --max-lines 2
  has err 'past --max-lines'

  exits 0 --help
  has out '  widetable keylab nycflights13.csv'
  if grep -q -- --db out; then fail "the help speaks of a database"; fi
  refuses 2 'give --key' in.csv
  refuses 2 'malformed' in.csv --key '{id'
  refuses 2 'is not a query' in.csv --key '{id}' --query newest
  refuses 2 '--nodes must be' in.csv --key '{id}' --nodes 4294967304
  refuses 2 'would overwrite' in.csv --key '{id}' --report ./in.csv
  refuses 1 'cannot read "absent.csv"' absent.csv --key '{id}'
  refuses 1 'in.csv: line 3: the key field "id"' in.csv --key '{id:int}'
  refuses 1 'cannot write "absent/page.html"' in.csv --key '{id}' --report absent/page.html
  TMPDIR=$work/absent refuses 1 TMPDIR in.csv --key '{id}'
}

flights() {
  skip_without "$1"
  gzip --decompress --force --stdout "$1" >flights.csv
  exits 0 flights.csv --time time --nodes 8 --query 'latest 10 by carrier' \
    --key '{time:time}#{carrier}#{flight:int}' \
    --key '{carrier}#{time:time:desc}#{flight:int}' \
    --key '{salt(8,flight)}#{carrier}#{time:time:desc}#{flight:int}' --report keys.html
  cat out
  # Faults are collisions and wrong answers.
  tr -d , <out | awk -v lines="$(wc -l <flights.csv)" '
    $6 == "of" { speedup[$1] = $5; faults += $2 }
    $3 == "latest" { ranges[$1] = $8; seen[$1] = $9; most[$1] = $10; faults += $2 }
    END { exit !(faults == 0 &&
      speedup[1] == 1 && ranges[1] == 1 && most[1] > lines / 4 &&
      speedup[2] > 3 && speedup[2] < 6 && ranges[2] == 1 && seen[2] == 1 &&
      speedup[3] > speedup[2] && ranges[3] == 8 && seen[3] < 2) }' || fail "wrong findings"

  has out 'every write goes to the last tablet: the key begins with a time'
  has out 'the key does not begin with carrier'
  has out "$(awk -F, 'NR > 1 && ++count[$2] > most { most = count[$2]; top = $2 }
    END { printf "carrier \"%s\" has %.1f%% of the lines", top, 100 * most / (NR - 1) }' flights.csv)"
  has out 'reads 8 ranges, one for each bucket of the salt'
  [[ $(grep -c '<svg' keys.html) == 3 ]] || fail "the page lacks a map for each design"
}

"${@:2}"
