// libFuzzer's entry points; see run.sh. WIDETABLE_FUZZ_TARGET names the target, and its seeds are
// written to the directory WIDETABLE_FUZZ_SEEDS, if that is set. Without a target, it lists them.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>

#include "absl/strings/str_format.h"
#include "fuzz/targets.h"

namespace widetable::test {
namespace {

const FuzzTarget& ChosenTarget() {
  static const FuzzTarget& target = []() -> const FuzzTarget& {
    const char* name = std::getenv("WIDETABLE_FUZZ_TARGET");
    for (const FuzzTarget& candidate : FuzzTargets()) {
      if (name != nullptr && candidate.name == name) return candidate;
    }
    for (const FuzzTarget& candidate : FuzzTargets()) absl::PrintF("%s\n", candidate.name);
    std::exit(name == nullptr ? EXIT_SUCCESS : EXIT_FAILURE);
  }();
  return target;
}

void WriteSeeds() {
  const char* directory = std::getenv("WIDETABLE_FUZZ_SEEDS");
  if (directory == nullptr) return;
  int number = 0;
  for (const std::string& seed : ChosenTarget().seeds()) {
    std::ofstream(absl::StrFormat("%s/seed%d", directory, ++number), std::ios::binary) << seed;
  }
}

}  // namespace
}  // namespace widetable::test

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  widetable::test::ChosenTarget();
  widetable::test::WriteSeeds();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  widetable::test::ChosenTarget().run({reinterpret_cast<const char*>(data), size});
  return 0;
}
