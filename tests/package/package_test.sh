#!/usr/bin/env bash
# Builds and runs a user's project, outside the checkout, in each way that it can get widetable.
#
#   package_test.sh installed BUILD [MAIN.cc]   Installs the build tree, moves the prefix, finds it.
#   package_test.sh fetched                     Fetches from a git URL, static and then shared, and
#                                               goes on to install and find the shared library.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=tests/support/script.sh
source "$root/tests/support/script.sh"

cp -R "$root/tests/package/consumer" "$work/consumer"
# The compiler cache then sees the same paths in every run. The user's project has no flags.
export CCACHE_BASEDIR=$work
unset CXXFLAGS CMAKE_BUILD_TYPE

# Builds the project in the directory $1, with the CMake options that follow, and runs it.
build_and_run() {
  local build=$1
  cmake -S "$work/consumer" -B "$build" "${@:2}"
  cmake --build "$build" --parallel "$(nproc)"
  "$build/consumer" "$(mktemp -d -p "$work")/database"

  # The language standard and the include path are all that may reach the user's code.
  local command
  command=$(grep '"command".*consumer/main.cc' "$build/compile_commands.json")
  if grep -E ' -([DOWfgm]|(I|isystem )[^ ]*/src )' <<<"$command"; then fail "a flag has leaked"; fi
}

installed() {
  if (($# > 1)); then
    skip_without "$2"
    cp "$2" "$work/consumer/main.cc"
  fi
  cmake --install "$1" --prefix "$work/prefix"
  mv "$work/prefix" "$work/moved"
  if grep -rF --include='*.cmake' -e "$root" -e "$work" "$work/moved"; then
    fail "the package names the place where it was built or installed"
  fi
  build_and_run "$work/found" -DCMAKE_PREFIX_PATH="$work/moved"
  if [[ -e $work/moved/bin/widetable ]]; then
    "$work/moved/bin/widetable" --help
    "$work/found/tools_consumer"
  fi
  if [[ -n $(find "$work/moved" -name 'libwidetable_server.*') ]]; then
    "$work/found/server_consumer" "$work/served"
  fi
  if ldd "$work/found/consumer" | grep -e grpc -e protobuf; then fail "the core links gRPC"; fi
}

fetched() {
  # A repository of the files as they are now, committed or not.
  local repository=$work/widetable build=$work/fetched
  git init --quiet --initial-branch=main "$repository"
  cp -R "$root"/{CMakeLists.txt,LICENSE,bench,examples,include,src,tests} "$repository"
  git -C "$repository" add --all
  git -C "$repository" -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false \
    commit --quiet --message=Snapshot

  build_and_run "$build" -DWIDETABLE_URL="file://$repository"
  local folder
  for folder in bench examples tests src/wire; do
    [[ ! -e $build/_deps/widetable-build/$folder ]] || fail "$folder is on by default"
  done
  grep -qx 'CMAKE_BUILD_TYPE:STRING=' "$build/CMakeCache.txt" || fail "the build type was changed"
  if grep -e -march= "$build/compile_commands.json"; then fail "the library is tied to a CPU"; fi

  build_and_run "$build" -DBUILD_SHARED_LIBS=ON -DWIDETABLE_INSTALL=ON
  installed "$build"
  [[ $(ldd "$work/found/consumer") == *"$work/moved/"*libwidetable.so* ]] ||
    fail "the program does not load the shared library from the moved prefix"
}

"$@"
