// A target for each decoder. Each repairs the checksums of its input, so that it gets past them.

#ifndef WIDETABLE_FUZZ_TARGETS_H_
#define WIDETABLE_FUZZ_TARGETS_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "widetable/limits.h"

namespace widetable::test {

// No input may cause a larger allocation. A value of the greatest size compresses to 3 KiB.
inline constexpr size_t kMaxAllocationBytes = kMaxValueBytes + 4096;

struct FuzzTarget {
  std::string_view name;
  // Inputs that decode.
  std::vector<std::string> (*seeds)();
  // Returns whether the input passed for sound. Throws if a promise is broken.
  bool (*run)(std::string_view input);
};

std::span<const FuzzTarget> FuzzTargets();

}  // namespace widetable::test

#endif  // WIDETABLE_FUZZ_TARGETS_H_
