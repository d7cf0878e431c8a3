#!/usr/bin/env bash
# Times the Python module on the flights: see python/compare.py.
#
#   bench/python.sh [FLIGHTS.csv[.gz] [REPETITIONS]]    By default the sample, five times.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=src/cmake/packages.sh
source "$root/src/cmake/packages.sh"
# shellcheck source=src/python/environment.sh
source "$root/src/python/environment.sh"

require_test_packages pybind11-dev
cmake -S "$root" --preset release --log-level=WARNING >&2
cmake --build "$root/build/release" --target bench_point_reads --parallel "$(nproc)" >&2
work=$(mktemp -d -p "$root/build")
trap 'rm -rf "$work"' EXIT
install_wheel "$work" >&2
TMPDIR=$work "$python" "$root/bench/python/compare.py" \
  "$root/build/release/bench/bench_point_reads" "${1:-$root/examples/data/flights.csv}" "${2:-5}"
