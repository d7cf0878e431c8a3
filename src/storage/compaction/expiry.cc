#include "storage/compaction/expiry.h"

#include <algorithm>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace widetable::internal {
namespace {

// Whether the rules keep no cell of the family that has this timestamp or an earlier one.
bool Collects(const TableRules& rules, std::string_view name, Timestamp newest, Timestamp time) {
  const FamilyRules* family = rules.Find(name);
  return family == nullptr || !family->retention.Keeps(/*rank=*/0, newest, GcTime::At(time));
}

bool HasExpired(const FileSummary& file, const TableDefinition& table, Sequence epoch,
                Timestamp trusted) {
  if (!file.newest_cells) return false;
  return std::ranges::all_of(*file.newest_cells, [&](const auto& cells) {
    const std::string_view family = cells.first;
    const Timestamp newest = cells.second;
    return Collects(*table.rules, family, newest, trusted) ||
           std::ranges::any_of(table.retired, [&](const RetiredRules& retired) {
             return retired.Binds(epoch) && Collects(*retired.rules, family, newest,
                                                     std::min(trusted, retired.change.time));
           });
  });
}

// Dropping an expired cell cannot uncover anything, because the versions below it are older and
// have expired too. But a slice with tombstones is needed while an older run overlaps its range.
bool IsNeeded(const Slice& slice, const Run& run, std::span<const Run> older,
              const TableDefinition& table, Timestamp trusted) {
  const FileSummary& file = slice.file->summary();
  if (!HasExpired(file, table, run.epoch, trusted)) return true;
  return file.row_tombstones + file.cell_tombstones > 0 &&
         std::ranges::any_of(
             older, [&](const Run& other) { return !other.Overlapping(slice.range()).empty(); });
}

// Returns a copy of the tablet without its expired slices, or null if there are none to drop.
std::shared_ptr<const Tablet> WithoutExpired(const Tablet& tablet, const TableDefinition& table,
                                             Timestamp trusted) {
  std::shared_ptr<Tablet> changed;
  for (size_t i = tablet.runs.size(); i-- > 0;) {
    const Run& run = tablet.runs[i];
    const auto can_go = [&](const Slice& slice) {
      const std::span<const Run> runs = changed != nullptr ? changed->runs : tablet.runs;
      return !IsNeeded(slice, run, runs.subspan(i + 1), table, trusted);
    };
    if (std::ranges::none_of(run.slices, can_go)) continue;
    if (changed == nullptr) changed = std::make_shared<Tablet>(tablet);
    std::erase_if(changed->runs[i].slices, can_go);
  }
  if (changed != nullptr) {
    std::erase_if(changed->runs, [](const Run& run) { return run.slices.empty(); });
  }
  return changed;
}

}  // namespace

bool DropExpiredFiles(VersionSet& versions, Monitor& monitor) {
  const size_t tablets = versions.InstallExpiry(WithoutExpired);
  if (tablets == 0) return false;
  monitor.Report(Event::Kind::kCompaction,
                 "dropped files of %d tablet(s), because all their cells had expired", tablets);
  return true;
}

}  // namespace widetable::internal
