#!/usr/bin/env bash
# Builds everything and runs the tests, first installing the Debian packages that it lacks.
#
#   tests/run.sh [PRESET [CMAKE_OPTION...]]    PRESET is release (the default), dev, asan or tsan.
set -euo pipefail
cd "$(dirname "$0")/.."
source src/cmake/packages.sh

preset=${1:-release}
extra=()
# clang builds with sanitizers in half the time that g++ takes.
[[ $preset != ?san ]] || extra=(clang-22 libclang-rt-22-dev llvm-22)
require_test_packages "${extra[@]}"
cmake --preset "$preset" "${@:2}"
cmake --build --preset "$preset" --parallel "$(nproc)"
ctest --preset "$preset" --parallel "$(nproc)"
