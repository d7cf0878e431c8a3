#!/usr/bin/env bash
# Compiles the C++ snippets of docs/ against the installed package. Those of a page make one function,
# in which each sees the variables of the earlier ones, and those that given.h has for the page. The
# data model's need nothing else, so they are run too.
#
#   cpp_test.sh BUILD
set -euo pipefail
# shellcheck source=tests/docs/snippets.sh
source "$(dirname "$0")/snippets.sh"
cmake --install "$1" --prefix "$work/prefix" >/dev/null
cd "$work"

for page in "$root"/docs/*.md; do
  # The tutorial is a whole program, which tests/package/readme_test.sh runs.
  [[ $page != */getting-started.md ]] || continue
  mapfile -t files < <(snippets_of "$page" cpp)
  ((${#files[@]} > 0)) || continue
  grep -h '^#include' "${files[@]}" >>includes.h || true
  {
    echo "namespace $(name_of "$page")_page { absl::Status Snippets() {"
    for file in "${files[@]}"; do
      echo "{"$'\n'"#line 1 \"$(basename "$file")\""
      sed 's/^#include.*//' "$file"
    done
    printf '}%.0s' "${files[@]}"
    echo " return absl::OkStatus(); } }"
  } >>functions.h
done

cat >main.cc <<END
#include "$root/tests/docs/given.h"
#include "includes.h"
#include "functions.h"
int main() {
  const absl::Status status = data_model_page::Snippets();
  std::cout << status << '\n';
  return status.ok() ? 0 : 1;
}
END
package=$(find prefix -name widetable.pc -printf %h)
read -ra flags < <(PKG_CONFIG_PATH=$package:${PKG_CONFIG_PATH-} pkg-config --cflags --libs widetable)
# The linker drops the other functions, and so needs no definitions for given.h.
"${CXX:-c++}" -std=c++20 -Wall -Wextra -Werror -Wno-unused -Wno-unused-result main.cc "${flags[@]}" \
  -ffunction-sections -Wl,--gc-sections -o snippets
LD_LIBRARY_PATH=$package/.. ./snippets
