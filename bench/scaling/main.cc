// Prints how the cost of a step grows with the size of the work, for shapes of data that an engine
// can easily get wrong.
//
//   bench_scaling DIRECTORY [SHAPE...]

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/data/fail.h"
#include "bench/scaling/shapes.h"

namespace widetable::bench {
namespace {

// Each run has a process of its own, so that it starts with no memory in use.
void Run(const Shape& shape, std::size_t size, const std::filesystem::path& directory) {
  std::filesystem::remove_all(directory);
  const pid_t child = fork();
  if (child == 0) {
    const Cost cost = shape.run(directory, size);
    std::cout << absl::StrFormat("| %s | %d %s | %.2f | %s |\n", shape.name, size, shape.size_is,
                                 cost.step_us,
                                 shape.other_is.empty()
                                     ? ""
                                     : absl::StrFormat("%.1f %s", cost.other, shape.other_is))
              << std::flush;
    _exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
    Fail(std::string(shape.name) + " failed");
  std::filesystem::remove_all(directory);
}

}  // namespace
}  // namespace widetable::bench

int main(int argc, char** argv) {
  namespace bench = widetable::bench;
  if (argc < 2) bench::Fail("give a directory, and any shapes");
  const std::vector<std::string_view> names(argv + 2, argv + argc);
  for (const std::string_view name : names) {
    if (std::ranges::count(bench::Shapes(), name, &bench::Shape::name) == 0)
      bench::Fail("there is no shape " + std::string(name));
  }
  std::cout << "| Shape | Size | Microseconds a step | Also |\n|---|---|--:|---|\n" << std::flush;
  for (const bench::Shape& shape : bench::Shapes()) {
    if (!names.empty() && std::ranges::count(names, shape.name) == 0) continue;
    for (const std::size_t divisor : {100, 10, 1})
      bench::Run(shape, shape.size / divisor, std::filesystem::path(argv[1]) / "scaling");
  }
}
