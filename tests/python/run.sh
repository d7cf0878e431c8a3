#!/usr/bin/env bash
# Builds the Python module as a wheel, installs that, and runs its tests from outside the checkout.
#
#   tests/python/run.sh [PYTEST_OPTION...]
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=src/cmake/packages.sh
source "$root/src/cmake/packages.sh"
# shellcheck source=src/python/environment.sh
source "$root/src/python/environment.sh"

require_grpc_packages pybind11-dev
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
install_wheel "$work"
program=$root/build/release/bin/widetable
[[ ! -x $program ]] || export WIDETABLE_PROGRAM=$program
cd "$work"
"$python" -B -m pytest -q -rs -p no:cacheprovider "$root/tests/python" "$@"
