#include "storage/compaction/balance.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "common/model/key_range.h"
#include "common/model/schema.h"
#include "storage/compaction/policy.h"
#include "widetable/schema.h"

namespace widetable::internal {
namespace {

double BusyRate(const TableState& table) {
  return static_cast<double>(TabletRowsPerSecond(table.rules().schema()));
}

bool IsBusy(const TableState& table, const Tablet& tablet, const LoadWindow& window) {
  const size_t sampled = window.In(table.id(), tablet.range()).size();
  return sampled >= kTellingSamples && window.UsesPerSecond(sampled) > BusyRate(table) &&
         sampled * kLoadParts > window.In(table.id(), {}).size();
}

// The samples on the lighter side of `cut`.
size_t LighterSide(std::span<const LoadSample> samples, const std::string& cut) {
  const size_t before =
      std::ranges::lower_bound(samples, cut, {}, &LoadSample::key) - samples.begin();
  return std::min(before, samples.size() - before);
}

}  // namespace

std::optional<std::string> FindBusyCut(const TableState& table, const Tablet& tablet,
                                       const LoadWindows& ended) {
  const auto busy = [&](const auto& window) { return IsBusy(table, tablet, *window); };
  if (ended.size() < 2 || !std::ranges::all_of(ended, busy)) return std::nullopt;

  // The median row goes to whichever side evens the load more.
  const std::span<const LoadSample> newest = ended.front()->In(table.id(), tablet.range());
  std::string cut = newest[newest.size() / 2].key;
  if (LighterSide(newest, Successor(cut)) > LighterSide(newest, cut)) cut = Successor(cut);
  for (const std::shared_ptr<const LoadWindow>& window : ended) {
    const std::span<const LoadSample> samples = window->In(table.id(), tablet.range());
    if (LighterSide(samples, cut) * kLoadParts < samples.size()) return std::nullopt;
  }
  return cut;
}

bool IsCold(const TableState& table, const Tablet& tablet, const LoadWindows& ended) {
  if (ended.empty()) return true;
  const LoadWindow& window = *ended.front();
  const double rate = window.UsesPerSecond(window.In(table.id(), tablet.range()).size());
  return rate * kLoadParts < BusyRate(table);
}

bool MayMerge(const TableState& table, const Tablet& left, const Tablet& right) {
  const TableSchema& schema = table.rules().schema();
  // Tablets are not merged while there are retired rules, because those may apply to the runs of
  // one tablet and not to those of the other.
  return table.definition.retired.empty() &&
         left.bytes() + right.bytes() <= TabletBytes(schema) / 3 &&
         !std::ranges::binary_search(schema.split_keys, right.rows.start(), std::less<>()) &&
         Merge(left, right).runs.size() <= kMaxRuns;
}

Tablet Merge(const Tablet& left, const Tablet& right) {
  std::vector<Run> all;
  std::ranges::merge(left.runs, right.runs, std::back_inserter(all), std::greater<>(), &Run::order,
                     &Run::order);
  Tablet merged{KeyRange{left.rows.start(), right.rows.end()}.ToOwned()};
  for (Run& run : all) {
    if (!merged.runs.empty()) {
      Run& newer = merged.runs.back();
      if (newer.order == run.order) {
        newer.Join(run);
        continue;
      }
      // An older run must not have a later epoch or oldest_write than a newer run. Lowering either
      // value is always safe.
      run.epoch = std::min(run.epoch, newer.epoch);
      run.oldest_write = std::min(run.oldest_write, newer.oldest_write);
    }
    merged.runs.push_back(std::move(run));
  }
  return merged;
}

}  // namespace widetable::internal
