#include "common/model/entry.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "gtest/gtest.h"

namespace widetable::internal {
namespace {

// Of each size on both sides of each way to compare, with one byte lower or higher at each place.
// The bytes after that one lean the other way, so that reading them first gives the wrong order.
std::vector<std::string> NeighbouringNames() {
  std::vector<std::string> names;
  for (size_t size = 0; size <= 19; ++size) {
    names.emplace_back(size, '\x7f');
    names.emplace_back(size, '\0');
    for (size_t at = 0; at < size; ++at) {
      const std::string start(at, '\x7f');
      names.push_back(start + '\0' + std::string(size - at - 1, '\xff'));
      names.push_back(start + '\x80' + std::string(size - at - 1, '\0'));
    }
  }
  return names;
}

TEST(CompareNamesTest, AgreesWithTheStandardOrderOfBytes) {
  const std::vector<std::string> names = NeighbouringNames();
  for (const std::string_view a : names) {
    for (const std::string_view b : names) {
      ASSERT_EQ(CompareNames(a, b) <=> 0, a <=> b)
          << testing::PrintToString(a) << " and " << testing::PrintToString(b);
    }
  }
}

}  // namespace
}  // namespace widetable::internal
