# shellcheck shell=bash
# Sourced by the scripts that test and time the Python module. Debian 12 has no Arrow, so their
# Python comes from conda-forge. They set $root to the checkout.

python=${root:?}/build/python-env/bin/python

require_python_environment() {
  [[ ! -x $python ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "This needs micromamba, to install Python and its packages in build/python-env." >&2
    return 1
  fi
  micromamba create --quiet --yes --prefix "$root/build/python-env" --channel conda-forge \
    python=3.11 mypy=2 pandas pip polars pyarrow pytest python-duckdb scikit-build-core
}

# Builds the wheel in the directory $1, and installs it in that environment.
install_wheel() {
  require_python_environment
  # With the compiler and the flags of the release preset, the objects come from the compiler cache.
  CXX=${CXX:-c++} CMAKE_ARGS=-DCMAKE_COMPILE_WARNING_AS_ERROR=${WIDETABLE_WARNINGS_AS_ERRORS:-OFF} \
    "$python" -m pip wheel --quiet --no-build-isolation --no-index --wheel-dir "$1" \
    "$root/src/python"
  "$python" -m pip install --quiet --no-index --force-reinstall --root-user-action=ignore \
    "$1"/widetable-*.whl
}
