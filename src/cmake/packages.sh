# shellcheck shell=bash
# Sourced by the scripts that build the project on a fresh machine.

# Makes sure of the Debian packages that the library needs, and of those given as arguments.
# Where there is no apt, it names them and leaves it to CMake to say which one is missing.
require_packages() {
  local wanted=(g++ cmake ninja-build ccache pkg-config
    libabsl-dev libre2-dev libxxhash-dev libzstd-dev "$@")
  if ! command -v apt-get >/dev/null; then
    echo "This needs your system's equivalents of these Debian packages: ${wanted[*]}" >&2
    return
  fi

  local package missing=()
  for package in "${wanted[@]}"; do
    if ! dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -qx installed; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing ${missing[*]}" >&2
  "${apt[@]}" update
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
}

# The same, with what widetable::tools and the widetable program need.
require_tool_packages() {
  require_packages libcli11-dev libcsv-dev libsqlite3-dev nlohmann-json3-dev tzdata zlib1g-dev \
    "$@"
}

# The same, with what widetable::remote, widetable::server and "widetable serve" need.
require_grpc_packages() {
  require_tool_packages libcpp-httplib-dev libgrpc++-dev libprotobuf-dev protobuf-compiler \
    protobuf-compiler-grpc "$@"
}

# The same, with what the tests and the benchmarks need.
require_test_packages() {
  require_grpc_packages curl dpkg-dev faketime file git libbenchmark-dev libgmock-dev \
    libgtest-dev openssl sqlite3 "$@"
}
