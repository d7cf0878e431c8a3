#!/usr/bin/env bash
# Times `widetable import` against sqlite3's .import, on the flights and with the same key.
#
#   bench/import.sh [FLIGHTS.csv[.gz] [REPETITIONS]]    By default the sample, five times.
#
# WIDETABLE names the program to time. Without it, a release build is made.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=src/cmake/packages.sh
source "$root/src/cmake/packages.sh"
repetitions=${2:-5}

require_tool_packages sqlite3 time
if [[ -z ${WIDETABLE:-} ]]; then
  build=$root/build/import
  cmake -S "$root" -B "$build" --preset release --log-level=WARNING -DWIDETABLE_BUILD_TESTS=OFF \
    -DWIDETABLE_BUILD_GRPC=OFF >&2
  cmake --build "$build" --target widetable_cli --parallel "$(nproc)" >&2
  WIDETABLE=$build/bin/widetable
fi

mkdir -p "$root/build"
work=$(mktemp -d -p "$root/build")
trap 'rm -rf "$work"' EXIT
gzip --decompress --force --stdout "${1:-$root/examples/data/flights.csv}" >"$work/flights.csv"
rows=$(($(wc -l <"$work/flights.csv") - 1))

# Runs a command, and adds its seconds, its processor's seconds and its peak memory to the file $1.
timed() {
  command time --append --output="$work/$1" --format='%e %U %S %M' "${@:2}" >"$work/log" 2>&1 ||
    { cat "$work/log" >&2 && exit 1; }
}

# Both leave their data synced. SQLite has no journal and a cache as large as widetable's budget.
load_sqlite3() {
  timed sqlite3 sqlite3 "$work/data/db" 'PRAGMA journal_mode = OFF' 'PRAGMA cache_size = -262144' \
    'CREATE TABLE flights(time TEXT, carrier TEXT, flight INTEGER, tailnum, origin, dest, dep_delay,
       arr_delay, air_time, distance, PRIMARY KEY(carrier, time DESC, flight)) WITHOUT ROWID' \
    ".import --csv --skip 1 '$work/flights.csv' flights"
  sqlite3 "$work/data/db" 'SELECT count(*) FROM flights'
}

load_widetable() {
  timed widetable "$WIDETABLE" --db "$work/data/db" import flights "$work/flights.csv" --create \
    --family m --time time --key '{carrier}#{time:time:desc}#{flight:int}'
  "$WIDETABLE" --db "$work/data/db" count flights
}

declare -A bytes
for ((i = 0; i < repetitions; ++i)); do
  for program in widetable sqlite3; do
    mkdir "$work/data"
    if [[ $("load_$program") != "$rows" ]]; then
      echo "error: $program does not hold the file's $rows rows" >&2
      exit 1
    fi
    bytes[$program]=$(du --summarize --bytes "$work/data" | cut -f 1)
    rm -r "$work/data"
  done
done

echo "$rows lines. Of $repetitions runs, the one with the median time:"
echo
echo '| Program | Seconds | CPU seconds | Peak memory, MiB | On disk, MiB |'
echo '|---|--:|--:|--:|--:|'
for program in widetable sqlite3; do
  sort -n "$work/$program" | awk -v name="$program" -v bytes="${bytes[$program]}" \
    -v middle=$(((repetitions + 1) / 2)) 'NR == middle {
      printf "| %s | %.2f | %.2f | %.0f | %.1f |\n", name, $1, $2 + $3, $4 / 1024, bytes / 1048576 }'
done
