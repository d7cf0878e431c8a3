#ifndef WIDETABLE_TOOLS_KEYLAB_HEAT_MAP_H_
#define WIDETABLE_TOOLS_KEYLAB_HEAT_MAP_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace widetable::internal {

// HeatMap::bands for these keys, which ascend and may repeat.
std::vector<std::string> ChooseBands(std::vector<std::string_view> sorted_keys);

// Which of the ranges that begin at `starts` holds `key`. The first start is not above it.
std::size_t RangeOf(std::span<const std::string> starts, std::string_view key);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_KEYLAB_HEAT_MAP_H_
