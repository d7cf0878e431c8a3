#!/usr/bin/env bash
# Times `widetable serve` against Google's Bigtable emulator, with the same client and the same rows.
#
#   bench/server.sh [ROWS [REPETITIONS]]    By default 100000 rows, seven times.
#
# BUILD names a build directory that has both programs. Without it, a release build is made.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=src/cmake/packages.sh
source "$root/src/cmake/packages.sh"
# shellcheck source=tests/support/servers.sh
source "$root/tests/support/servers.sh"
rows=${1:-100000}
repetitions=${2:-7}

if ! find_emulator >/dev/null; then
  echo "error: this needs cbtemulator, from google-cloud-cli-bigtable-emulator" >&2
  exit 1
fi
if [[ -z ${BUILD:-} ]]; then
  # shellcheck disable=SC2119 # The server's own packages are enough.
  require_grpc_packages
  BUILD=$root/build/server
  cmake -S "$root" -B "$BUILD" --preset release --log-level=WARNING -DWIDETABLE_BUILD_TESTS=OFF >&2
  cmake --build "$BUILD" --target widetable_cli bench_server --parallel "$(nproc)" >&2
fi

work=$(mktemp -d -p "$BUILD")
trap 'stop_servers; rm -rf "$work"' EXIT

# Runs the client against the server that was just started, and keeps its lines under the name $1.
measure() {
  "$BUILD/bench/bench_server" "$rows" >>"$work/$1"
  stop_server KILL || true
}

for ((i = 0; i < repetitions; ++i)); do
  # The emulator keeps rows only in memory, so neither server waits for a disk.
  start_widetable "$BUILD/bin/widetable" "$work/db" --no-sync
  measure widetable
  rm -r "$work/db"
  # The emulator has no options for speed, but Go's collector can trade memory for it.
  GOGC=${GOGC:-400} start_emulator
  measure emulator
done
if ! cmp --quiet <(cut -f 1,3 "$work/widetable") <(cut -f 1,3 "$work/emulator"); then
  echo "error: the two servers returned different rows" >&2
  exit 1
fi

# Prints the rates of the server $1 in the workload $2, a run a line.
rates() { grep "^$2"$'\t' "$work/$1" | cut -f 2; }
median() { sort -n | sed -n "$(((repetitions + 1) / 2))p"; }

echo "$rows rows. Rows a second, and ratios within a pair of runs: the medians of $repetitions."
echo "widetable logs every write, with --no-sync. The emulator keeps rows only in memory."
echo
echo '| Workload | widetable | Emulator | Ratio | Least and greatest ratio |'
echo '|---|--:|--:|--:|--:|'
cut -f 1 "$work/widetable" | awk '!seen[$0]++' | while read -r workload; do
  ratios=$(paste <(rates widetable "$workload") <(rates emulator "$workload") |
    awk '{ printf "%.2f\n", $1 / $2 }' | sort -n)
  echo "| $workload | $(rates widetable "$workload" | median) |" \
    "$(rates emulator "$workload" | median) | $(median <<<"$ratios") |" \
    "$(head -n 1 <<<"$ratios") to $(tail -n 1 <<<"$ratios") |"
done
