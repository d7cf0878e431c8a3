// Runs the fuzz targets on seeded mutations of their seeds, in any build and without libFuzzer.
//
//   WIDETABLE_FUZZ_INPUTS=1000000 WIDETABLE_FUZZ_SEED=7 build/release/tests/fuzz/fuzz_test
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <new>
#include <string>
#include <vector>

#include "absl/base/config.h"
#include "absl/strings/str_format.h"
#include "common/base/coding.h"
#include "fuzz/targets.h"
#include "gtest/gtest.h"
#include "support/environments.h"
#include "support/random.h"
#include "support/row_text.h"

// The sanitizers bring allocators of their own.
#if !defined(ABSL_HAVE_ADDRESS_SANITIZER) && !defined(ABSL_HAVE_THREAD_SANITIZER)
[[gnu::noinline]] void* operator new(std::size_t size) {
  void* memory = size <= widetable::test::kMaxAllocationBytes ? std::malloc(size) : nullptr;
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}
#endif

namespace widetable::test {
namespace {

void Mutate(std::string& bytes, Random& random) {
  if (bytes.empty()) bytes = "x";
  const std::size_t at = random.Below(bytes.size());
  const std::size_t span = 1 + random.Below(8);
  std::string patch;
  switch (random.Below(8)) {
    case 0:
      bytes.erase(at, span);
      return;
    case 1:
      bytes.insert(at, random.Bytes(span));
      return;
    case 2:  // A length or a count at the edge of its type.
      internal::AppendVarint(patch, UINT64_MAX >> random.Pick({0, 1, 2, 31, 32, 33, 34, 36, 48}));
      if (random.OneIn(2)) bytes.insert(at, patch.size() - 1, '\0');
      break;
    case 3:
      patch = bytes.substr(random.Below(bytes.size()), span);
      break;
    case 4:
      patch.assign(span, random.Pick({'\0', '\x7f', '\xff'}));
      break;
    case 5:
      patch = {static_cast<char>(bytes[at] + random.Between(-4, 4))};
      break;
    default:
      patch = {static_cast<char>(bytes[at] ^ 1 << random.Below(8))};
  }
  bytes.replace(at, patch.size(), patch);
}

class MutationTest : public testing::TestWithParam<FuzzTarget> {};

TEST_P(MutationTest, KeepsItsPromisesOnAnyInput) {
  const FuzzTarget& target = GetParam();
  const std::vector<std::string> seeds = target.seeds();
  for (const std::string& seed : seeds) ASSERT_TRUE(target.run(seed)) << Escape(seed);

  const std::uint64_t inputs =
      NumberFromEnvironment("WIDETABLE_FUZZ_INPUTS").value_or(kSanitized ? 500 : 4000);
  Random random(NumberFromEnvironment("WIDETABLE_FUZZ_SEED").value_or(1));
  std::uint64_t sound = 0;
  for (std::uint64_t count = 0; count < inputs; ++count) {
    std::string input = random.PickFrom(seeds);
    for (int changes = random.Pick({1, 1, 2, 4}); changes > 0; --changes) Mutate(input, random);
    try {
      sound += target.run(input) ? 1 : 0;
    } catch (const std::exception& error) {
      FAIL() << "Input " << count << ": " << error.what() << "\n" << Escape(input);
    }
  }
  absl::PrintF("%d of %d inputs passed for sound\n", sound, inputs);
  // Otherwise the checksums are not being repaired, or nothing is being checked.
  EXPECT_GT(sound, inputs / 200);
  EXPECT_LT(sound, inputs);
}

INSTANTIATE_TEST_SUITE_P(Each, MutationTest,
                         testing::ValuesIn(FuzzTargets().begin(), FuzzTargets().end()),
                         [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace widetable::test
