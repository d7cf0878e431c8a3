#!/usr/bin/env bash
# Builds and runs a user's project, outside the checkout, in each way that it can get widetable.
#
#   package_test.sh installed BUILD [MAIN.cc]   Installs the build tree, moves the prefix, finds it
#                                               with CMake and with pkg-config.
#   package_test.sh debian BUILD                Makes the Debian package, and unpacks it.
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

# Builds the program with nothing but pkg-config's flags for the prefix $1, and runs it.
run_with_pkg_config() {
  local directory flags
  directory=$(find "$1" -name widetable.pc -printf %h)
  flags=$(PKG_CONFIG_PATH=$directory:${PKG_CONFIG_PATH-} pkg-config --cflags --libs widetable)
  # shellcheck disable=SC2086 # The flags are separate words.
  "${CXX:-c++}" -std=c++20 "$work/consumer/main.cc" $flags -o "$work/plain"
  LD_LIBRARY_PATH=$directory/..${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
    "$work/plain" "$(mktemp -d -p "$work")/database"
}

installed() {
  if (($# > 1)); then
    skip_without "$2"
    cp "$2" "$work/consumer/main.cc"
  fi
  cmake --install "$1" --prefix "$work/prefix"
  mv "$work/prefix" "$work/moved"
  if grep -rF --include='*.cmake' --include='*.pc' -e "$root" -e "$work" "$work/moved"; then
    fail "the package names the place where it was built or installed"
  fi
  build_and_run "$work/found" -DCMAKE_PREFIX_PATH="$work/moved"
  if [[ -e $work/moved/bin/widetable ]]; then
    "$work/moved/bin/widetable" --help
    "$work/found/tools_consumer"
  fi
  if [[ -n $(find "$work/moved" -name 'libwidetable_sql.*') ]]; then
    "$work/found/sql_consumer" "$work/queried"
  fi
  if [[ -n $(find "$work/moved" -name 'libwidetable_server.*') ]]; then
    "$work/found/server_consumer" "$work/served"
  fi
  if ldd "$work/found/consumer" | grep -e grpc -e protobuf; then fail "the core links gRPC"; fi
  run_with_pkg_config "$work/moved"
}

debian() {
  skip_without /usr/bin/dpkg-shlibdeps
  cpack --config "$1/CPackConfig.cmake" -B "$work/packed"
  local package=("$work"/packed/widetable_*.deb) usr=$work/unpacked/usr depends
  dpkg-deb --extract "${package[0]}" "$work/unpacked"
  [[ $(ls "$work/unpacked") == usr ]] || fail "the package has files outside /usr"
  cmp "$root/LICENSE" "$usr/share/doc/widetable/copyright"

  depends=$(dpkg-deb --field "${package[0]}" Depends)
  [[ $depends == *'libabsl-dev (>= 2'* ]] || fail "abseil's release is not named in: $depends"
  if [[ -n $(find "$usr" -name 'libwidetable_server.*') ]]; then
    [[ $depends == *libgrpc++-dev* ]] || fail "gRPC is not in: $depends"
  else
    [[ $depends != *grpc* ]] || fail "gRPC is not needed, but is in: $depends"
  fi
  if [[ -e $usr/bin/widetable ]]; then
    [[ $depends == *libstdc++6* ]] || fail "the program's libraries are not in: $depends"
    "$usr/bin/widetable" --version
  fi
  run_with_pkg_config "$usr"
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
  for folder in bench examples tests src/cloud; do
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
