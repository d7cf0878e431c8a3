#include "storage/compaction/flush.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/model/key_range.h"
#include "storage/compaction/run_writer.h"
#include "storage/memtable/memtable.h"
#include "storage/version/tablet.h"
#include "storage/version/version_set.h"
#include "storage/version/view.h"
#include "widetable/statistics.h"

namespace widetable::internal {
namespace {

absl::StatusOr<TableFlush> WriteTable(FileAllocator& files, const Reading& reading,
                                      const TableState& table) {
  const auto& memtables = reading.view->memtables;
  const Memtable& memtable = *memtables.back();
  const Memtable& next = *memtables[memtables.size() - 2];
  RunWriter writer(
      files, table.definition,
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

}  // namespace

absl::Status FlushOldestMemtable(VersionSet& versions, FileAllocator& files, Monitor& monitor) {
  const Reading reading = versions.ReadNow();
  std::vector<TableFlush> flushes;
  uint64_t bytes = 0;
  for (const std::shared_ptr<const TableState>& table : reading.view->tables) {
    WT_ASSIGN_OR_RETURN(TableFlush flush, WriteTable(files, reading, *table));
    bytes += flush.run.bytes();
    if (!flush.run.slices.empty() || !flush.drops.empty()) flushes.push_back(std::move(flush));
  }
  WT_RETURN_IF_ERROR(versions.InstallFlush(flushes));
  if (!flushes.empty()) {
    monitor.flush_bytes += bytes;
    monitor.Report(Event::Kind::kFlush, "flushed %d bytes of %d table(s) to disk", bytes,
                   flushes.size());
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal
