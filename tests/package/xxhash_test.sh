#!/usr/bin/env bash
# xxHash before 0.8.0 has another XXH3, so it must never get to hash a file or a key.
#
#   xxhash_test.sh CASE ARGUMENT...    CASE is one of the functions below.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=tests/support/script.sh
source "$root/tests/support/script.sh"
cd "$work"

# CMAKE COMPILER OPTION...
old_package() {
  printf '%s\n' 'Name: xxhash' 'Description: An old release' 'Version: 0.7.3' >libxxhash.pc
  if PKG_CONFIG_PATH=$work:${PKG_CONFIG_PATH:-} CXX=$2 "$1" -S "$root" -B build "${@:3}" \
    -DWIDETABLE_BUILD_{TESTS,EXAMPLES,BENCHMARKS,TOOLS,GRPC}=OFF >log 2>&1; then
    fail "the build took xxHash 0.7.3"
  fi
  grep -q 'libxxhash *>= *0.8.0' log || fail "the build does not name the release: $(<log)"
}

# COMPILER. The header need not be the one that pkg-config described.
old_header() {
  printf '%s\n' '#define XXH_VERSION_NUMBER 703' \
    'unsigned long XXH3_64bits_withSeed(const void*, unsigned long, unsigned long);' >xxhash.h
  if "$1" -std=c++20 -fsyntax-only -I. -I"$root/src" -I"$root/include" "$root/src/common/base/hash.cc" \
    2>log; then
    fail "the header of xxHash 0.7.3 compiled"
  fi
  grep -q 'needs xxHash 0.8.0' log || fail "the error does not name the release: $(<log)"
}

# BUILD_DIRECTORY
package_files() {
  local file
  for file in widetable.pc widetable-config.cmake; do
    grep -q 'libxxhash *>= *0.8.0' "$1/$file" || fail "$file takes any xxHash"
  done
}

# NM LIBRARY... Every release of the shared library has the same name, so none may be called.
compiled_in() {
  "$1" --undefined-only "${@:2}" >symbols
  [[ -s symbols ]] || fail "the libraries have no symbols"
  if grep ' XXH' symbols; then fail "these come from the library that is found at run time"; fi
}

"$@"
