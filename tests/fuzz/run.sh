#!/usr/bin/env bash
# Runs each decoder and parser under libFuzzer, AddressSanitizer and UndefinedBehaviorSanitizer.
#
#   tests/fuzz/run.sh [SECONDS [TARGET...]]    By default, 60 seconds for each target.
#
# It needs clang-22 and libclang-rt-22-dev. Corpora, and inputs that fail, stay in build/fuzz. To run
# one again: WIDETABLE_FUZZ_TARGET=TARGET build/fuzz/tests/fuzz/fuzzer FILE
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1:-60}
targets=("${@:2}")

cmake --preset asan -B build/fuzz --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-22 \
  -DCMAKE_CXX_FLAGS="-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all" >/dev/null
cmake --build build/fuzz --target fuzzer --parallel "$(nproc)"

((${#targets[@]} > 0)) || mapfile -t targets < <(build/fuzz/tests/fuzz/fuzzer)
for target in "${targets[@]}"; do
  echo "=== $target"
  corpus=build/fuzz/corpus/$target
  mkdir -p "$corpus"
  WIDETABLE_FUZZ_TARGET=$target WIDETABLE_FUZZ_SEEDS=$corpus build/fuzz/tests/fuzz/fuzzer "$corpus" \
    -max_total_time="$seconds" -timeout=10 -malloc_limit_mb=101 -max_len=8192 -verbosity=0 \
    -print_funcs=0 -print_final_stats=1 -artifact_prefix="build/fuzz/$target-"
done
