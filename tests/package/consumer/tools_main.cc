// Checks a file with widetable::tools, which calls on every library that the tools depend on.
#include <widetable/import.h>

#include <cstdlib>
#include <sstream>
#include <utility>

int main() {
  std::istringstream file(",a\nrow,\"1\"\n");
  auto importer = widetable::Importer::Open(file, {});
  if (!importer.ok()) return EXIT_FAILURE;
  const auto report = (*std::move(importer)).DryRun({.families = {{.name = "f"}}});
  return report.cells == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
