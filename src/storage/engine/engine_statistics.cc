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

// For each data file, the bytes that one table has in it.
using TableBytes = std::map<const DataFile*, uint64_t>;

TableBytes BytesOf(const TableState& table) {
  TableBytes bytes;
  std::set<const SortedFile*> seen;
  table.ForEachSlice([&](const Slice& slice) {
    const SortedFile& file = *slice.file;
    if (!seen.insert(&file).second) return;
    bytes[file.data().get()] += file.summary().size;
    for (size_t i = 0; i < file.linked().size(); ++i)
      bytes[file.linked()[i].get()] += file.summary().links[i].bytes;
  });
  return bytes;
}

// A data file that tables share is divided in proportion to their bytes in it.
std::vector<uint64_t> DiskBytesOf(std::span<const TableBytes> tables) {
  struct Rest {
    uint64_t used = 0;
    uint64_t size = 0;
  };
  std::map<const DataFile*, Rest> rests;
  for (const TableBytes& table : tables) {
    for (const auto& [file, bytes] : table)
      rests.try_emplace(file, Rest{0, file->size()}).first->second.used += bytes;
  }
  std::vector<uint64_t> totals;
  for (const TableBytes& table : tables) {
    uint64_t& total = totals.emplace_back(0);
    for (const auto& [file, bytes] : table) {
      Rest& rest = rests[file];
      const uint64_t share =
          bytes == rest.used
              ? rest.size
              : static_cast<uint64_t>(static_cast<double>(rest.size) * static_cast<double>(bytes) /
                                      static_cast<double>(rest.used));
      total += share;
      rest = {rest.used - bytes, rest.size - share};
    }
  }
  return totals;
}

TableStatistics StatisticsOf(const TableState& table, size_t files, uint64_t disk_bytes) {
  TableStatistics statistics{.name = table.definition.name, .tablets = table.tablets.size()};
  statistics.files = files;
  statistics.disk_bytes = disk_bytes;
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
  uint64_t server_bytes = 0;
  std::vector<TableBytes> bytes;
  bytes.reserve(view.tables.size());
  for (const std::shared_ptr<const TableState>& table : view.tables)
    bytes.push_back(BytesOf(*table));
  const std::vector<uint64_t> disk_bytes = DiskBytesOf(bytes);
  for (size_t i = 0; i < view.tables.size(); ++i) {
    const TableState* table = view.tables[i].get();
    TableStatistics own = StatisticsOf(*table, bytes[i].size(), disk_bytes[i]);
    table_bytes += own.disk_bytes;
    const TableDefinition& definition = table->definition;
    if (!IsPublic(definition.role) && !HasOwner(definition.role)) server_bytes += own.disk_bytes;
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
  statistics.other_disk_bytes += server_bytes;

  for (const auto& memtable : view.memtables) statistics.memtable_bytes += memtable->bytes_held();
  statistics.cache_bytes = files.store()->cache().usage();
  statistics.pinned_memory_bytes = Excess(memtables.bytes_held(), statistics.memtable_bytes);
  return statistics;
}

}  // namespace widetable::internal
