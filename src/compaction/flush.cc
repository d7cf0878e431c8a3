#include "compaction/flush.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "base/ids.h"
#include "base/status.h"
#include "compaction/core.h"
#include "compaction/run_writer.h"
#include "memtable/memtable.h"
#include "model/key_range.h"
#include "tablet/tablet.h"
#include "tablet/view.h"
#include "widetable/statistics.h"

namespace widetable::internal {
namespace {

// What a memtable does to a table.
struct TableFlush {
  TableId table{};
  Run run = {};  // For all of its tablets.
  std::vector<KeyRange> drops = {};
  std::vector<std::shared_ptr<const Tablet>> tablets = {};  // With those applied.
};

absl::StatusOr<TableFlush> WriteTable(Core& core, const Reading& reading, const TableState& table) {
  const auto& memtables = reading.view->memtables;
  const Memtable& memtable = *memtables.back();
  const Memtable& next = *memtables[memtables.size() - 2];
  RunWriter writer(
      core, table.definition,
      {.output = {{}, memtable.first(), memtable.first(), memtable.first_time(), reading.trusted},
       .includes_oldest = std::ranges::all_of(
           table.tablets, [](const auto& tablet) { return tablet->runs.empty(); }),
       .next_epoch = next.first(),
       .next_oldest_write = next.first_time()});
  writer.inputs().Add(memtable, table.id(), reading.moment.sequence);

  // A file that tablets share stays on disk until the last of them has merged its part. So a file
  // ends with a tablet, unless it is too small to be worth a sync of its own.
  constexpr uint64_t kLeastFileBytes = 1 << 20;
  size_t tablet = 0;
  const auto ends_file = [&](uint64_t bytes, std::string_view last, std::string_view key) {
    if (table.tablets[tablet]->range().EndsAfter(key)) return false;
    tablet = table.TabletOf(key);
    return bytes >= kLeastFileBytes && table.TabletOf(last) != tablet;
  };
  TableFlush flush{table.id()};
  WT_ASSIGN_OR_RETURN(flush.run, writer.Write(ends_file, /*stop=*/false));
  memtable.ForEachDrop(table.id(), reading.moment.sequence,
                       [&](const KeyRange& range) { flush.drops.push_back(range); });
  return flush;
}

absl::StatusOr<std::shared_ptr<const Tablet>> ApplyTo(std::shared_ptr<const Tablet> before,
                                                      const TableFlush& flush) {
  const KeyRange range = before->range();
  WT_ASSIGN_OR_RETURN(Run added, flush.run.Clip(range));
  const auto overlaps = [&](const KeyRange& drop) { return drop.Overlaps(range); };
  if (added.slices.empty() && std::ranges::none_of(flush.drops, overlaps)) return before;

  // The rows that go may be the damaged ones.
  if (std::ranges::any_of(flush.drops, overlaps)) before->activity->damaged = {};
  Tablet after = *before;
  for (Run& run : after.runs) {
    for (const KeyRange& drop : flush.drops) run.Trim(drop);
  }
  after.runs.insert(after.runs.begin(), std::move(added));
  std::erase_if(after.runs, [](const Run& run) { return run.slices.empty(); });
  return std::make_shared<const Tablet>(std::move(after));
}

// For each tablet with a running job, all the ranges that the job must take out of its output. It
// has read the rows that this flush drops.
using Trims = std::vector<std::pair<TabletActivity*, std::vector<RowRange>>>;

Trims TrimsForRunningJobs(std::span<const TableFlush> flushes) {
  Trims trims;
  for (const TableFlush& flush : flushes) {
    for (const std::shared_ptr<const Tablet>& tablet : flush.tablets) {
      if (!tablet->activity->reserved || flush.drops.empty()) continue;
      auto& ranges = trims.emplace_back(tablet->activity.get(), tablet->activity->trims).second;
      for (const KeyRange& drop : flush.drops) ranges.push_back(drop.ToOwned());
    }
  }
  return trims;
}

absl::Status Install(Core& core, std::vector<TableFlush>& flushes) {
  const std::lock_guard lock(core.tablets_mutex);
  const std::shared_ptr<const View> before = core.ledger.Current();
  for (TableFlush& flush : flushes) {
    const TableState* table = before->Find(flush.table);
    if (table == nullptr) continue;
    for (const std::shared_ptr<const Tablet>& tablet : table->tablets) {
      WT_ASSIGN_OR_RETURN(flush.tablets.emplace_back(), ApplyTo(tablet, flush));
    }
  }
  Trims trims = TrimsForRunningJobs(flushes);
  core.ledger.Edit([&](View& view) {
    view.flushed = view.memtables.back()->last();
    view.memtables.pop_back();
    if (!view.recovering) view.logs.erase(view.logs.begin());
    for (const TableFlush& flush : flushes) {
      if (TableState* table = view.Change(flush.table)) table->tablets = flush.tablets;
    }
    for (const auto& table : before->tables) view.PruneRetired(table->id());
  });
  for (auto& [activity, ranges] : trims) activity->trims = std::move(ranges);
  return absl::OkStatus();
}

}  // namespace

absl::Status FlushOldestMemtable(Core& core) {
  const Reading reading = core.ReadNow();
  std::vector<TableFlush> flushes;
  uint64_t bytes = 0;
  for (const std::shared_ptr<const TableState>& table : reading.view->tables) {
    WT_ASSIGN_OR_RETURN(TableFlush flush, WriteTable(core, reading, *table));
    bytes += flush.run.bytes();
    if (!flush.run.slices.empty() || !flush.drops.empty()) flushes.push_back(std::move(flush));
  }
  WT_RETURN_IF_ERROR(Install(core, flushes));
  if (!flushes.empty()) {
    core.monitor.flush_bytes += bytes;
    core.monitor.Report(Event::Kind::kFlush, "flushed %d bytes of %d table(s) to disk", bytes,
                        flushes.size());
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal
