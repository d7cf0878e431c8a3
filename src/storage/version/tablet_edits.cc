#include "storage/version/tablet_edits.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "common/base/status.h"

namespace widetable::internal {

absl::StatusOr<std::shared_ptr<const Tablet>> WithFlush(std::shared_ptr<const Tablet> before,
                                                        const TableFlush& flush) {
  const KeyRange range = before->range();
  WT_ASSIGN_OR_RETURN(Run added, flush.run.Clip(range));
  const std::span<const KeyRange> drops = Overlapping(flush.drops, range);
  const bool drops_rows = !drops.empty();
  if (added.slices.empty() && !drops_rows) return before;
  // The dropped rows may include the damaged ones, so let compactions try those runs again.
  if (drops_rows) before->activity->damaged = {};

  Tablet after = *before;
  for (Run& run : after.runs) run.Trim(drops);
  after.runs.insert(after.runs.begin(), std::move(added));
  std::erase_if(after.runs, [](const Run& run) { return run.slices.empty(); });
  return std::make_shared<const Tablet>(std::move(after));
}

std::shared_ptr<const Tablet> WithCompaction(Tablet tablet, std::span<const Run> inputs,
                                             Run output) {
  std::vector<KeyRange> trims;
  for (const RowRange& trim : tablet.activity->trims) trims.push_back(KeyRange::Of(trim));
  output.Trim(Unite(std::move(trims)));
  std::erase_if(tablet.runs, [&](const Run& run) {
    return run.order <= inputs.front().order && run.order >= inputs.back().order;
  });
  const auto place =
      std::ranges::find_if(tablet.runs, [&](const Run& run) { return run.order < output.order; });
  if (!output.slices.empty()) tablet.runs.insert(place, std::move(output));
  return std::make_shared<const Tablet>(std::move(tablet));
}

absl::StatusOr<Tablets> SplitAt(const Tablet& tablet, std::span<const Mark> cuts) {
  Tablets tablets;
  for (size_t i = 0; i <= cuts.size(); ++i) {
    KeyRange range = tablet.range();
    if (i > 0) range.start = cuts[i - 1].key;
    if (i < cuts.size()) range.end = cuts[i].key;
    Tablet part{range.ToOwned()};
    for (const Run& run : tablet.runs) {
      WT_ASSIGN_OR_RETURN(Run clipped, run.Clip(range));
      if (!clipped.slices.empty()) part.runs.push_back(std::move(clipped));
    }
    tablets.push_back(std::make_shared<const Tablet>(std::move(part)));
  }
  return tablets;
}

}  // namespace widetable::internal
