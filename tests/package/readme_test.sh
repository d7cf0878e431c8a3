#!/usr/bin/env bash
# Compiles or runs every snippet in the README, and then the tutorial's, in a home directory of its
# own.
#
#   readme_test.sh BUILD
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=tests/support/script.sh
source "$root/tests/support/script.sh"
unset CXXFLAGS CMAKE_BUILD_TYPE
export HOME=$work/home

# Puts the snippets of each language in the page $1 together, in the file $2/LANGUAGE.
extract_snippets() {
  mkdir "$2"
  awk -v folder="$2" '
    /^ *```/ { file = file ? "" : folder "/" ($1 == "```" ? "unnamed" : substr($1, 4)); next }
    file { print >file }' "$1"
}

mkdir "$HOME"
extract_snippets "$root/README.md" "$work/snippets"
languages=$(cd "$work/snippets" && echo *)
[[ $languages == "cmake cpp sh" ]] || fail "the snippets are in these languages: $languages"

mkdir -p "$work/checkout/build"
ln -s "$1" "$work/checkout/build/release"
while read -r line; do
  command=${line%%  *}
  case $command in
    # These build the whole project, and one runs this test. So it is CI that runs them.
    examples/run.sh | tests/run.sh)
      grep -qF "$command" "$root/.ci/run" || fail "CI does not run $command"
      ;;
    *) (cd "$work/checkout" && bash -c "$line") ;;
  esac
done <"$work/snippets/sh"

mkdir "$work/project"
cd "$work/project"
cp "$work/snippets/cmake" CMakeLists.txt
cp "$work/snippets/cpp" main.cc
cmake -S . -B build -DCMAKE_CXX_FLAGS='-Wall -Wextra -Werror'
cmake --build build
# The second run finds the first one's table.
for run in first second; do
  output=$(build/fleet_demo)
  [[ $output == 'dev-7#eu 1.5' ]] || fail "the $run run printed: $output"
done

# The README's commands have installed the library, so the tutorial begins with its program.
sed -n '/^## Write the program/,$p' "$root/docs/getting-started.md" >"$work/tutorial.md"
extract_snippets "$work/tutorial.md" "$work/tutorial"
cd "$work/tutorial"
mv cmake CMakeLists.txt
mv cpp main.cc
if [[ ! -e ~/.local/bin/widetable ]]; then sed -i '/^widetable /d' sh; fi
output=$(bash -e sh)
[[ $output == *"$(<text)"* ]] || fail "the tutorial printed: $output"
