#!/usr/bin/env bash
# Builds and runs examples/flights.cc, first installing the Debian packages that it lacks.
#
#   examples/run.sh [FLIGHTS.csv [CARRIER]]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=src/cmake/packages.sh
source "$root/src/cmake/packages.sh"

# shellcheck disable=SC2119 # The library's own packages are enough.
require_packages
build=$root/build/examples
cmake -S "$root" -B "$build" --preset release --log-level=WARNING \
  -DWIDETABLE_BUILD_TESTS=OFF -DWIDETABLE_BUILD_BENCHMARKS=OFF -DWIDETABLE_BUILD_TOOLS=OFF \
  -DWIDETABLE_BUILD_GRPC=OFF >&2
cmake --build "$build" --target flights --parallel "$(nproc)" >&2
exec "$build/examples/flights" "$@"
