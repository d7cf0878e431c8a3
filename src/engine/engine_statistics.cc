#include "engine/engine_statistics.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/directory.h"
#include "base/ids.h"
#include "base/status.h"
#include "tablet/slice.h"
#include "tablet/tablet.h"
#include "tablet/view.h"

namespace widetable::internal {
namespace {

TableStatistics StatisticsOf(const TableState& table) {
  TableStatistics statistics{.name = table.definition.name, .tablets = table.tablets.size()};
  std::set<FileId> files;
  table.ForEachSlice([&](const Slice& slice) {
    if (files.insert(slice.file->id()).second) statistics.disk_bytes += slice.file->summary().size;
  });
  statistics.files = files.size();
  for (const std::shared_ptr<const Tablet>& tablet : table.tablets) {
    statistics.runs += tablet->runs.size();
    statistics.max_runs = std::max<uint64_t>(statistics.max_runs, tablet->runs.size());
  }
  return statistics;
}

uint64_t Excess(uint64_t all, uint64_t part) { return all - std::min(all, part); }

// Sorts every file of the directory into one of the figures. A file that is deleted meanwhile is
// left out. `table_bytes` is the size of the view's sorted files.
absl::Status MeasureDirectory(Core& core, const View& view, uint64_t table_bytes,
                              Statistics& statistics) {
  const Directory& directory = core.store->directory();
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                      directory.file_system->List(directory.path));
  const FileMap in_use = view.Files();
  std::vector<FileName> waiting = core.reaper->Waiting();
  std::ranges::sort(waiting);

  uint64_t unused_rows_bytes = 0;
  for (const std::string& text : names) {
    const std::optional<FileName> name = FileName::Parse(text);
    if (name && name->kind == FileKind::kRows && in_use.contains(name->id)) continue;
    const uint64_t size = directory.SizeOf(text).value_or(0);
    if (!name) {
      (text == kReserveName ? statistics.reserve_disk_bytes : statistics.other_disk_bytes) += size;
    } else if (std::ranges::binary_search(waiting, *name)) {
      statistics.pinned_disk_bytes += size;
    } else {
      (name->kind == FileKind::kLog ? statistics.log_disk_bytes : unused_rows_bytes) += size;
    }
  }
  // The sorted files that are open but not in the view belong to snapshots and readers. The rest
  // are being written.
  const uint64_t kept = std::min(unused_rows_bytes, Excess(core.store->live_bytes(), table_bytes));
  statistics.pinned_disk_bytes += kept;
  statistics.other_disk_bytes += unused_rows_bytes - kept;
  statistics.directory_bytes = table_bytes + statistics.pinned_disk_bytes +
                               statistics.log_disk_bytes + statistics.reserve_disk_bytes +
                               statistics.other_disk_bytes;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Statistics> CollectStatistics(Core& core, const MemtableMaker& memtables) {
  const std::shared_ptr<const View> view = core.ledger.Current();
  if (view == nullptr) return DatabaseClosed();

  Statistics statistics;
  uint64_t table_bytes = 0;
  for (const std::shared_ptr<const TableState>& table : view->tables) {
    if (table->definition.is_stream()) continue;
    TableStatistics& figures = statistics.tables.emplace_back(StatisticsOf(*table));
    const auto& link = table->definition.stream;
    if (const TableState* stream = link ? view->Find(link->table) : nullptr) {
      figures.change_stream_bytes = StatisticsOf(*stream).disk_bytes;
    }
    table_bytes += figures.disk_bytes + figures.change_stream_bytes;
  }
  std::ranges::sort(statistics.tables, {}, &TableStatistics::name);
  WT_RETURN_IF_ERROR(MeasureDirectory(core, *view, table_bytes, statistics));

  for (const auto& memtable : view->memtables) statistics.memtable_bytes += memtable->bytes_held();
  statistics.cache_bytes = core.store->cache().usage();
  statistics.pinned_memory_bytes = Excess(memtables.bytes_held(), statistics.memtable_bytes);
  core.monitor.Fill(statistics);

  const ClockStatus clock = core.timeline.CheckClock();
  statistics.clock_ahead = clock.ahead;
  statistics.clock_behind = clock.behind;
  statistics.clock_leaps = clock.leaps;
  return statistics;
}

}  // namespace widetable::internal
