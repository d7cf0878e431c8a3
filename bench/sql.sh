#!/usr/bin/env bash
# Times SQL on the flights, in a widetable table and in a WITHOUT ROWID table with the same key. Both
# run in one sqlite3 shell, which loads the extension.
#
#   bench/sql.sh [FLIGHTS.csv[.gz] [REPETITIONS]]    By default the sample, seven times.
#
# WIDETABLE_BUILD names a release build to time. Without it, one is made.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=src/cmake/packages.sh
source "$root/src/cmake/packages.sh"
repetitions=${2:-7}

require_tool_packages sqlite3
build=${WIDETABLE_BUILD:-$root/build/import}
if [[ -z ${WIDETABLE_BUILD:-} ]]; then
  cmake -S "$root" -B "$build" --preset release --log-level=WARNING -DWIDETABLE_BUILD_TESTS=OFF \
    -DWIDETABLE_BUILD_GRPC=OFF >&2
  cmake --build "$build" --target widetable_cli widetable_sqlite_extension --parallel "$(nproc)" >&2
fi

mkdir -p "$root/build"
work=$(mktemp -d -p "$root/build")
trap 'rm -rf "$work"' EXIT
gzip --decompress --force --stdout "${1:-$root/examples/data/flights.csv}" >"$work/flights.csv"
"$build/bin/widetable" --db "$work/ours" import ours "$work/flights.csv" --create --family m \
  --time time --key '{carrier}#{time:time:desc}#{flight:int}' 2>/dev/null

shell() {
  sqlite3 -bail -cmd ".load '$build/lib/sqlite/widetable'" -cmd 'PRAGMA cache_size = -262144' \
    -cmd ".once /dev/null" -cmd "SELECT widetable_open('$work/ours')" "$work/theirs"
}

shell <<SQL
CREATE TABLE theirs(carrier TEXT, time TEXT, flight INTEGER, tailnum TEXT, origin TEXT, dest TEXT,
  dep_delay NUMERIC, arr_delay NUMERIC, air_time NUMERIC, distance NUMERIC,
  PRIMARY KEY(carrier, time DESC, flight)) WITHOUT ROWID;
INSERT INTO theirs SELECT carrier, time, flight, tailnum, origin, dest, dep_delay, arr_delay,
  air_time, distance FROM ours;
CREATE TABLE picks AS SELECT carrier, time, flight, datetime(time, '+1 day') later FROM theirs
  ORDER BY random() LIMIT 100000;
SQL

# Prints a line of the table, for the query $2 in which TABLE stands for each of the two.
compare() {
  local table i
  local -A median
  for table in ours theirs; do
    {
      echo '.timer on'
      for ((i = 0; i < repetitions; ++i)); do echo "${2//TABLE/$table};"; done
    } | shell >"$work/out"
    grep -v '^Run Time' "$work/out" >"$work/$table.answer"
    median[$table]=$(awk '/^Run Time/ { print $4 }' "$work/out" | sort -n |
      sed -n "$(((repetitions + 1) / 2))p")
  done
  cmp "$work/ours.answer" "$work/theirs.answer" >&2
  awk -v name="$1" -v ours="${median[ours]}" -v theirs="${median[theirs]}" 'BEGIN {
    printf "| %s | %.0f | %.0f | %.2f |\n", name, 1000 * ours, 1000 * theirs, (ours > 0 ? theirs / ours : 0) }'
}

echo '| Query | widetable, ms | SQLite, ms | Ratio |'
echo '|---|--:|--:|--:|'
compare 'Up to 100,000 rows by their keys, in a join' \
  'SELECT count(*), sum(dep_delay) FROM picks CROSS JOIN TABLE USING (carrier, time, flight)'
compare "5,000 ranges, each one carrier's day" \
  'SELECT count(*), sum(dep_delay) FROM picks p CROSS JOIN TABLE f
   ON f.carrier = p.carrier AND f.time >= p.time AND f.time < p.later WHERE p.rowid <= 5000'
compare 'All rows, grouped by destination' \
  'SELECT dest, count(*), sum(dep_delay) FROM TABLE GROUP BY dest'
