#include "storage/engine/engine_statistics.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/base/ids.h"
#include "common/base/status.h"
#include "storage/file/directory.h"
#include "storage/version/slice.h"
#include "storage/version/tablet.h"
#include "storage/version/view.h"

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
absl::Status MeasureDirectory(const FileAllocator& files, const View& view, uint64_t table_bytes,
                              Statistics& statistics) {
  const Directory& directory = files.directory();
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                      directory.file_system->List(directory.path));
  const FileMap in_use = view.Files();
  std::vector<FileName> waiting = files.reaper().Waiting();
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
  const uint64_t kept =
      std::min(unused_rows_bytes, Excess(files.store()->live_bytes(), table_bytes));
  statistics.pinned_disk_bytes += kept;
  statistics.other_disk_bytes += unused_rows_bytes - kept;
  statistics.directory_bytes = table_bytes + statistics.pinned_disk_bytes +
                               statistics.log_disk_bytes + statistics.reserve_disk_bytes +
                               statistics.other_disk_bytes;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Statistics> MeasureStorage(const View& view, const FileAllocator& files,
                                          const MemtableMaker& memtables) {
  // An owner has a lower id than what it owns, so it comes first.
  std::map<TableId, TableStatistics> figures;
  uint64_t table_bytes = 0;
  for (const std::shared_ptr<const TableState>& table : view.tables) {
    TableStatistics own = StatisticsOf(*table);
    table_bytes += own.disk_bytes;
    const TableDefinition& definition = table->definition;
    if (IsPublic(definition.role)) {
      figures[table->id()] = std::move(own);
    } else if (const auto owner = figures.find(definition.owner); owner != figures.end()) {
      (definition.is_stream() ? owner->second.change_stream_bytes : owner->second.index_bytes) +=
          own.disk_bytes;
    }
  }

  Statistics statistics;
  for (const TableRole role : {TableRole::kUser, TableRole::kGuest}) {
    const size_t first = statistics.tables.size();
    for (auto& [id, table] : figures) {
      if (view.Find(id)->definition.role == role) statistics.tables.push_back(std::move(table));
    }
    std::ranges::sort(std::span(statistics.tables).subspan(first), {}, &TableStatistics::name);
  }
  WT_RETURN_IF_ERROR(MeasureDirectory(files, view, table_bytes, statistics));

  for (const auto& memtable : view.memtables) statistics.memtable_bytes += memtable->bytes_held();
  statistics.cache_bytes = files.store()->cache().usage();
  statistics.pinned_memory_bytes = Excess(memtables.bytes_held(), statistics.memtable_bytes);
  return statistics;
}

}  // namespace widetable::internal
