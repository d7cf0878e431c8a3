#!/usr/bin/env bash
# Tests the benchmark's programs, which are in the directory PROGRAMS. It judges no speed.
#
#   bench_test.sh agreement PROGRAMS    On tiny data, widetable returns what a std::map does.
#   bench_test.sh report PROGRAMS       The report's arithmetic, and what it refuses.
set -euo pipefail
root=$(dirname "$0")/..
# shellcheck source=tests/support/script.sh
source "$root/tests/support/script.sh"
programs=$2
results=$work/results.tsv

report() { "$programs/bench_report" "$results" "$work/chart.svg" >"$work/output" 2>&1; }
expect() { grep -qF -- "$1" "$work/output" || fail "expected \"$1\" in: $(<"$work/output")"; }
record() { printf '%s\t%s\t%s\t%s\n' "$@" >>"$results"; }

measure() {
  "$programs/bench_widetable" "$1" --engine="$2" --directory="$work" --flights="$work/flights.csv" \
    --scale=0.002 --seconds=0.003 --warmup=0.001 --patience=0.01 >>"$results"
}

agreement() {
  local workload
  head -n 500 "$root/examples/data/flights.csv" >"$work/flights.csv"
  for workload in features telemetry versions sync flights ycsb mixed paper embeddings pages links \
    updates live writers batches ingest; do
    measure "$workload" widetable
    measure "$workload" reference
  done
  for workload in transfers growth flat-out queue changes; do measure "$workload" widetable; done
  report || fail "$(<"$work/output")"
  expect "checksums: 53 compared"
  expect "Opening 20.0k rows"
}

arithmetic() {
  record features/uniform widetable per_second 100 features/uniform widetable per_second 399.9 \
    features/uniform widetable per_second 900 features/uniform rocksdb-lz4 per_second 50 \
    features/uniform rocksdb-raw per_second 100 features/uniform lmdb per_second 800 \
    features/load-disk widetable bytes 1000 features/load-disk rocksdb-zstd bytes 2000 \
    features/load-disk rocksdb-raw bytes 9000 \
    pages/load-disk widetable bytes 100 pages/any widetable per_second 90 \
    pages/load-disk rocksdb-zstd bytes 125 pages/any rocksdb-zstd per_second 30 \
    pages/load-disk rocksdb-raw bytes 126 pages/any rocksdb-raw per_second 900 \
    flat-out/writes widetable longest_ms 3 flat-out/writes widetable longest_ms 251
  report || fail "$(<"$work/output")"
  expect "| 400/s | 100/s (RocksDB raw) | 3.99 | 800/s (LMDB) | **0.49, a loss** |"
  expect "| 1.00kB | 2.00kB (RocksDB zstd) | 2.00 |"
  expect "| 251 ms |"
  expect "| 90.0/s | 30.0/s (RocksDB zstd) | 3.00 |"
  grep -q '>3.99<' "$work/chart.svg" || fail "the chart lacks a ratio"

  record features/uniform widetable checksum 1 features/uniform lmdb checksum 2
  if report; then fail "different checksums passed"; fi
  expect "different cells in features/uniform"

  echo "no tabs" >"$results"
  if report; then fail "a malformed file passed"; fi
  expect "results.tsv:1: expected 4 fields"
}

case $1 in
  agreement) agreement ;;
  report) arithmetic ;;
  *) fail "there is no case $1" ;;
esac
