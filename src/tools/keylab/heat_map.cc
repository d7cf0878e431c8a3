#include "tools/keylab/heat_map.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "common/base/status.h"
#include "widetable/keylab.h"

namespace widetable::internal {

std::vector<std::string> ChooseBands(std::vector<std::string_view> sorted_keys) {
  constexpr std::size_t kMaxBands = 64;
  sorted_keys.erase(std::ranges::unique(sorted_keys).begin(), sorted_keys.end());
  std::vector<std::string> bands(std::min(kMaxBands, sorted_keys.size()));
  for (std::size_t i = 0; i < bands.size(); ++i) {
    bands[i] = sorted_keys[i * sorted_keys.size() / bands.size()];
  }
  return bands;
}

std::size_t RangeOf(std::span<const std::string> starts, std::string_view key) {
  return std::ranges::upper_bound(starts, key, std::less<>()) - starts.begin() - 1;
}

}  // namespace widetable::internal

namespace widetable {

LoadRecorder::LoadRecorder(Table table, const LoadRecorderOptions& options)
    : table_(std::move(table)), options_(options) {}

absl::Status LoadRecorder::Sample(Timestamp time) {
  WT_ASSIGN_OR_RETURN(std::vector<HotRow> rows, table_.ListHotRows({.limit = SIZE_MAX}));
  windows_.push_back({time, std::move(rows)});
  if (windows_.size() > options_.max_samples) windows_.pop_front();
  return absl::OkStatus();
}

HeatMap LoadRecorder::Map(double HotRow::* rate) const {
  std::vector<std::string_view> keys;
  for (const Window& window : windows_) {
    for (const HotRow& row : window.rows) keys.push_back(row.key);
  }
  std::ranges::sort(keys);
  HeatMap map = {.bands = internal::ChooseBands(std::move(keys))};
  for (const Window& window : windows_) {
    std::vector<double> load(map.bands.size());
    for (const HotRow& row : window.rows) load[internal::RangeOf(map.bands, row.key)] += row.*rate;
    map.windows.push_back({.time = window.time, .load = std::move(load)});
  }
  return map;
}

}  // namespace widetable
