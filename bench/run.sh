#!/usr/bin/env bash
# Compares widetable with RocksDB, LevelDB, LMDB and SQLite. See bench/README.md.
#
#   bench/run.sh [OPTION...]
#     --workloads=A,B    Of: features telemetry versions sync flights ycsb mixed paper embeddings
#                        pages links updates live writers batches ingest transfers, and for widetable
#                        alone growth flat-out queue changes. By default, all.
#     --engines=A,B      Of: widetable rocksdb-zstd rocksdb-dict rocksdb-lz4 rocksdb-universal
#                        rocksdb-raw rocksdb-files-raw rocksdb-files-lz4 rocksdb-files-zstd
#                        rocksdb-blob leveldb lmdb, and for transfers rocksdb-locking
#                        rocksdb-optimistic lmdb-whole sqlite. By default, all.
#     --repetitions=N    How often to run it all. The default is 3.
#     --brief            Once, with rocksdb-dict and rocksdb-universal only on the first three.
#     --output=DIR       For results.tsv, tables.md and chart.svg. The default is build/bench/results.
#     --append           Adds to the results that are there.
#     --flights=FILE     CSV, plain or gzipped. The default is the sample in examples/data.
#     --scale=X --seconds=S --warmup=S --budget_mib=N --lines=A,B --directory=DIR --patience=S
#                        Passed on to each workload: see build/bench/bench/bench_widetable --help.
#   bench/run.sh micro [GOOGLE_BENCHMARK_FLAG...]    The microbenchmarks.
#   bench/run.sh scaling [SHAPE...]                  How costs grow with the size of the work.
#   bench/run.sh build                               Only builds the programs.
#
# WIDETABLE_PEERS names a prefix with release builds of the peers. Without it, micromamba installs
# them in build/peers.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=src/cmake/packages.sh
source "$root/src/cmake/packages.sh"

build=$root/build/bench
programs=$build/bench
workloads=(features telemetry versions sync flights ycsb mixed paper embeddings pages links updates
  live writers batches ingest transfers growth flat-out queue changes)
engines=(widetable rocksdb-zstd rocksdb-dict rocksdb-lz4 rocksdb-universal rocksdb-raw
  rocksdb-files-raw rocksdb-files-lz4 rocksdb-files-zstd rocksdb-blob leveldb lmdb rocksdb-locking
  rocksdb-optimistic lmdb-whole sqlite)

fail() {
  echo "error: $*" >&2
  exit 2
}

# Sets $peers to a prefix that holds the peers, if there is a way to one.
find_peers() {
  peers=${WIDETABLE_PEERS:-$root/build/peers}
  if [[ -z ${WIDETABLE_PEERS:-} && ! -e $peers/lib/libsqlite3.so ]]; then
    if ! command -v micromamba >/dev/null; then
      peers=
      return
    fi
    micromamba create --yes --quiet --prefix "$peers" --override-channels --channel conda-forge \
      'rocksdb>=10' leveldb lmdb libsqlite >&2
  fi
  peers=$(realpath "$peers")
}

# Builds the targets given, with whatever peers have been found.
build_programs() {
  require_packages libbenchmark-dev
  cmake -S "$root" -B "$build" --preset release --log-level=WARNING \
    ${peers:+"-DWIDETABLE_PEERS=$peers"} -DWIDETABLE_BUILD_TESTS=OFF \
    -DWIDETABLE_BUILD_EXAMPLES=OFF -DWIDETABLE_BUILD_TOOLS=OFF -DWIDETABLE_BUILD_GRPC=OFF \
    -DWIDETABLE_BUILD_SQL=OFF >&2
  cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2
}

# Narrows the array named $1 to the comma-separated names in $2.
choose() {
  local -n names=$1
  local name chosen
  IFS=, read -ra chosen <<<"$2"
  ((${#chosen[@]} > 0)) || fail "--$1 names none of: ${names[*]}"
  for name in "${chosen[@]}"; do
    [[ " ${names[*]} " == *" $name "* ]] || fail "\"$name\" is none of the $1: ${names[*]}"
  done
  names=("${chosen[@]}")
}

# Whether the workload $1 is run on the engine $2.
applies() {
  case $1/$2 in
    */widetable | transfers/lmdb) true ;;
    */rocksdb-locking | */rocksdb-optimistic | */lmdb-whole | */sqlite) [[ $1 == transfers ]] ;;
    transfers/*) false ;;
    growth/* | flat-out/* | queue/* | changes/* | versions/rocksdb-blob) false ;;
    links/rocksdb-blob | ingest/rocksdb-blob | ingest/leveldb | ingest/lmdb) false ;;
    embeddings/rocksdb-files-* | pages/rocksdb-files-*) true ;;
    */rocksdb-files-*) false ;;
    features/* | telemetry/* | versions/*) true ;;
    */rocksdb-dict | */rocksdb-universal) ! $brief ;;
  esac
}

describe_run() {
  printf 'about\t%s\t-\t%s\n' \
    date "$(date --utc +%F)" \
    options "repetitions: $repetitions; ${flags[*]:-default sizes, times and budget}" \
    machine "$(nproc) cores of $(sed -n 's/^model name\s*: //p;T;q' /proc/cpuinfo), $(
      awk '/MemTotal/ { printf "%.0f", $2 / 2^20 }' /proc/meminfo
    ) GiB, $(df --output=fstype "$directory" | tail -n 1), $(uname -sm)" \
    compiler "$("${CXX:-c++}" --version | head -n 1)"
}

peers=
case ${1:-} in
  micro)
    find_peers
    build_programs bench_micro
    exec "$programs/bench_micro" "${@:2}"
    ;;
  scaling)
    build_programs bench_scaling
    exec "$programs/bench_scaling" "$build/data" "${@:2}"
    ;;
  build)
    find_peers
    build_programs all
    exit
    ;;
esac

repetitions=3 brief=false append=false flags=()
output=$build/results directory=$build/data flights=$root/examples/data/flights.csv
for option in "$@"; do
  value=${option#*=}
  case $option in
    --workloads=*) choose workloads "$value" ;;
    --engines=*) choose engines "$value" ;;
    --repetitions=*) repetitions=$value ;;
    --brief) brief=true repetitions=1 ;;
    --output=*) output=$value ;;
    --append) append=true ;;
    --directory=*) directory=$value ;;
    --flights=*) flights=$value ;;
    --scale=* | --seconds=* | --warmup=* | --budget_mib=* | --lines=* | --patience=*)
      flags+=("$option")
      ;;
    --help) exec sed -n '2,/^set /s/^# \?//p' "$0" ;;
    *) fail "there is no option $option. Try --help." ;;
  esac
done
[[ $repetitions =~ ^[1-9][0-9]*$ ]] || fail "--repetitions must be a whole number above 0"
[[ -r $flights ]] || fail "cannot read $flights"

if [[ ${engines[*]} != widetable ]]; then
  find_peers
  [[ -n $peers ]] || fail "the peers need micromamba, or a prefix in WIDETABLE_PEERS." \
    "--engines=widetable runs without them."
fi
build_programs bench_widetable bench_report ${peers:+bench_peers}

mkdir -p "$output" "$directory"
scratch=$(mktemp --directory --tmpdir="$directory")
trap 'rm -rf "$scratch"' EXIT
gzip --decompress --force --stdout "$flights" >"$scratch/flights.csv"
results=$output/results.tsv
$append || : >"$results"
describe_run >>"$results"

# Engines take turns within a workload, so that the figures of a ratio are close in time.
for ((repetition = 1; repetition <= repetitions; ++repetition)); do
  for workload in "${workloads[@]}"; do
    for engine in "${engines[@]}"; do
      applies "$workload" "$engine" || continue
      program=bench_peers
      [[ $engine != widetable ]] || program=bench_widetable
      sync --file-system "$scratch" # No engine waits for the writes of the one before.
      started=$SECONDS
      "$programs/$program" "$workload" --engine="$engine" --directory="$scratch" \
        --flights="$scratch/flights.csv" "${flags[@]}" >>"$results"
      echo "[$repetition/$repetitions] $workload on $engine: $((SECONDS - started)) s" >&2
    done
  done
done
"$programs/bench_report" "$results" "$output/chart.svg" | tee "$output/tables.md"
