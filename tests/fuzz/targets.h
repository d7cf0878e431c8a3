// A target for each decoder and parser.

#ifndef WIDETABLE_FUZZ_TARGETS_H_
#define WIDETABLE_FUZZ_TARGETS_H_

#include <cstddef>
#include <stdexcept>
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

using Seeds = std::vector<std::string>;

inline void Require(bool condition, const char* promise) {
  if (!condition) throw std::runtime_error(promise);
}

std::vector<FuzzTarget> StorageTargets();
std::vector<FuzzTarget> PeerTargets();
std::vector<FuzzTarget> TextTargets();
std::vector<FuzzTarget> ToolTargets();
std::vector<FuzzTarget> CloudTargets();

// Those of the components that are built.
const std::vector<FuzzTarget>& FuzzTargets();

}  // namespace widetable::test

#endif  // WIDETABLE_FUZZ_TARGETS_H_
