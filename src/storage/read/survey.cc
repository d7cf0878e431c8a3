#include "storage/read/survey.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "common/base/status.h"
#include "storage/version/tablet.h"

namespace widetable::internal {
namespace {

// Visits each sample of the table, with the uses a second that it stands for.
void ForEachSample(const TableState& table, const LoadWindows& recent,
                   absl::FunctionRef<void(const LoadSample&, double)> visit) {
  // The first moments after opening would otherwise give huge rates.
  const std::chrono::duration<double> time =
      std::max<Duration>(recent.front()->end - recent.back()->start, std::chrono::seconds(1));
  for (const std::shared_ptr<const LoadWindow>& window : recent) {
    const double rate = static_cast<double>(window->weight) / time.count();
    for (const LoadSample& sample : window->In(table.id(), {})) visit(sample, rate);
  }
}

template <class Rates>
void AddRate(Rates& rates, RowUse use, double rate) {
  (use == RowUse::kRead ? rates.reads_per_second : rates.writes_per_second) += rate;
}

double LoadOf(const HotRow& row) { return row.reads_per_second + row.writes_per_second; }

}  // namespace

absl::StatusOr<std::vector<KeySample>> SampleRowKeys(const TableState& table,
                                                     const SampleOptions& options) {
  const uint64_t spacing = options.spacing_bytes;
  if (spacing == 0) return InvalidArgument("spacing_bytes must be at least 1");
  std::vector<KeySample> samples;
  uint64_t offset = 0;
  const auto offer = [&](std::string_view key, uint64_t at) {
    const uint64_t last = samples.empty() ? 0 : samples.back().offset_bytes;
    if (at - last >= spacing) samples.push_back({std::string(key), at});
  };
  for (const std::shared_ptr<const Tablet>& tablet : table.tablets) {
    if (tablet->runs.empty()) continue;
    offer(tablet->rows.start(), offset);
    WT_ASSIGN_OR_RETURN(const std::vector<Mark> marks,
                        tablet->Divide(spacing / 8, /*at_least_one=*/false));
    for (const Mark& mark : marks) offer(mark.key, offset + mark.bytes);
    offset += tablet->bytes();
  }
  samples.push_back({std::nullopt, offset});
  return samples;
}

std::vector<TabletInfo> ListTablets(const TableState& table, const LoadWindows& recent) {
  std::vector<TabletInfo> tablets;
  tablets.reserve(table.tablets.size());
  for (const std::shared_ptr<const Tablet>& tablet : table.tablets) {
    tablets.push_back({tablet->rows, tablet->bytes(), tablet->runs.size()});
  }
  ForEachSample(table, recent, [&](const LoadSample& sample, double rate) {
    AddRate(tablets[table.TabletOf(sample.key)], sample.use, rate);
  });
  return tablets;
}

std::vector<HotRow> ListHotRows(const TableState& table, const LoadWindows& recent,
                                const HotRowOptions& options) {
  struct Tally {
    HotRow row;
    size_t samples = 0;
  };
  std::map<std::string_view, Tally> tallies;
  double total = 0;
  ForEachSample(table, recent, [&](const LoadSample& sample, double rate) {
    Tally& tally = tallies[sample.key];
    AddRate(tally.row, sample.use, rate);
    ++tally.samples;
    total += rate;
  });

  std::vector<HotRow> rows;
  rows.reserve(tallies.size());
  for (auto& [key, tally] : tallies) {
    tally.row.key = key;
    tally.row.hotspot = tally.samples >= kTellingSamples && LoadOf(tally.row) * kLoadParts > total;
    rows.push_back(std::move(tally.row));
  }
  std::ranges::sort(rows, {}, [](const HotRow& row) {
    return std::pair(-LoadOf(row), std::string_view(row.key));
  });
  rows.resize(std::min(rows.size(), options.limit));
  return rows;
}

}  // namespace widetable::internal
