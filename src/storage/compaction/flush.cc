#include "storage/compaction/flush.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "storage/compaction/dead_rows.h"
#include "storage/compaction/output_files.h"
#include "storage/compaction/run_writer.h"

namespace widetable::internal {
namespace {

// Whether new rows lie among older ones, to judge by a sample of their keys. Compactions merge such
// rows, while rows that are only appended may stay for good in the file of their flush.
bool OverlapsRuns(const TableState& table, const std::vector<std::string>& sample) {
  return !sample.empty() && std::ranges::all_of(sample, [&](const std::string& key) {
    return std::ranges::any_of(table.tablets[table.TabletOf(key)]->runs,
                               [&](const Run& run) { return run.Find(key) != nullptr; });
  });
}

class Flush {
 public:
  Flush(const Reading& reading, FileAllocator& files, TaskPool& helpers)
      : reading_(reading),
        memtable_(*reading.view->memtables.back()),
        shape_(files.store()->shape()),
        helpers_(helpers),
        separate_(files),
        packed_(files, OutputFiles::Mode::kPacked) {}

  // The result points into this object and the memtable.
  absl::StatusOr<std::vector<TableFlush>> Write() {
    const auto is_small = [](const auto& table) {
      return table.second.bytes < OutputFiles::kSmallBytes;
    };
    const bool pack = std::cmp_greater_equal(std::ranges::count_if(memtable_.tables(), is_small),
                                             shape_.least_packed_files);
    std::vector<TableFlush> flushes;
    for (const auto& written : memtable_.tables()) {
      const TableState* table = reading_.view->Find(written.first);
      if (table == nullptr) continue;
      WT_ASSIGN_OR_RETURN(
          TableFlush flush,
          WriteTable(*table, written.second, pack && is_small(written) ? packed_ : separate_));
      if (!flush.run.slices.empty() || !flush.drops.empty()) flushes.push_back(std::move(flush));
    }
    WT_RETURN_IF_ERROR(separate_.Finish());
    WT_RETURN_IF_ERROR(packed_.Finish());
    return flushes;
  }

 private:
  absl::StatusOr<TableFlush> WriteTable(const TableState& table, const TableWrites& writes,
                                        OutputFiles& output) {
    const Sequence visible = reading_.moment.sequence;
    const auto& memtables = reading_.view->memtables;
    const Memtable& next = *memtables[memtables.size() - 2];
    const bool has_runs = std::ranges::any_of(
        table.tablets, [](const auto& tablet) { return !tablet->runs.empty(); });

    std::vector<KeyRange> dead;
    // Rows that were emptied a column at a time are looked for only if reads have stepped over
    // some.
    if (has_runs && (writes.row_deletes >= shape_.least_cut_rows || memtable_.read_debt() > 0)) {
      for (RowRange& range :
           FindDeadRanges(memtable_, visible, table, reading_.trusted, shape_.least_cut_rows)) {
        dead.push_back(KeyRange::Of(dead_ranges_.emplace_back(std::move(range))));
      }
    }
    memtable_.rows().Order();
    const std::vector<std::string> cuts =
        memtable_.rows().Divide(table.id(), writes.bytes / shape_.part_bytes);
    const RunPlan plan{.table = &table.definition,
                       .scope = {.output = {{},
                                            memtable_.first(),
                                            memtable_.first(),
                                            memtable_.first_time(),
                                            reading_.trusted},
                                 .includes_oldest = !has_runs,
                                 .next_epoch = next.first(),
                                 .next_oldest_write = next.first_time()},
                       .memtable = &memtable_,
                       .visible = visible,
                       .left_out = dead,
                       .onto = &table,
                       .files = {.short_lived = OverlapsRuns(table, cuts)}};
    TableFlush flush{table.id()};
    WT_ASSIGN_OR_RETURN(flush.run, WriteRun(plan, cuts, output, helpers_));
    flush.drops = memtable_.drops().Ranges(table.id(), visible);
    flush.drops.insert(flush.drops.end(), dead.begin(), dead.end());
    flush.drops = Unite(std::move(flush.drops));
    return flush;
  }

  const Reading& reading_;
  const Memtable& memtable_;
  const FileShape& shape_;
  TaskPool& helpers_;
  OutputFiles separate_;
  OutputFiles packed_;
  std::deque<RowRange> dead_ranges_;
};

}  // namespace

absl::Status FlushOldestMemtable(VersionSet& versions, FileAllocator& files, Monitor& monitor,
                                 TaskPool& helpers) {
  const Reading reading = versions.ReadNow();
  Flush flush(reading, files, helpers);
  WT_ASSIGN_OR_RETURN(const std::vector<TableFlush> tables, flush.Write());
  WT_RETURN_IF_ERROR(versions.InstallFlush(tables));
  if (tables.empty()) return absl::OkStatus();
  uint64_t bytes = 0;
  for (const TableFlush& table : tables) bytes += table.run.bytes();
  monitor.flush_bytes += bytes;
  monitor.Report(Event::Kind::kFlush, "flushed %d bytes of %d table(s) to disk", bytes,
                 tables.size());
  return absl::OkStatus();
}

}  // namespace widetable::internal
