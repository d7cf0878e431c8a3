#ifndef WIDETABLE_STORAGE_INGEST_ROW_SORTER_H_
#define WIDETABLE_STORAGE_INGEST_ROW_SORTER_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/hash.h"
#include "common/base/task_pool.h"
#include "common/model/mutation_packer.h"
#include "storage/compaction/run_writer.h"
#include "storage/ingest/ingest_context.h"
#include "storage/memtable/memtable.h"

namespace widetable::internal {

// Makes one run of any number of mutations, in any order, within the memory of two memtables.
//
// It is a small log-structured merge tree of its own, which nobody reads. Mutations go to a
// memtable. A full one is spilled to a temporary run, on a background thread if one is free, while
// the next fills. Finish merges everything, and only then are blocks compressed.
class RowSorter {
 public:
  RowSorter(const IngestContext& context, TableId table);
  RowSorter(const RowSorter&) = delete;
  RowSorter& operator=(const RowSorter&) = delete;
  ~RowSorter();

  // Whether the row has a mutation that is still in memory.
  bool HasRecent(const HashedKey& key) const {
    return memtable_->Find(table_, key, kLastSequence) != nullptr;
  }
  void Prefetch(const HashedKey& key) const { memtable_->rows().Prefetch(table_, key); }
  void Add(const HashedKey& key, const PackedMutation& mutation) {
    memtable_->Apply(table_, key, mutation);
  }

  bool full() const { return memtable_->full(); }
  // Makes room. `table` must have all the families that have been added to.
  absl::Status Spill(const TableDefinition& table);

  // Writes and syncs the run, in files that fit the tablets of `table`.
  absl::StatusOr<Run> Finish(const TableState& table);

 private:
  std::shared_ptr<Memtable> NewMemtable() const;
  absl::Status AwaitSpill();
  RunPlan PlanFor(const TableDefinition& table) const;
  absl::Status WriteSpill(TableDefinition table, const Memtable& memtable);
  absl::Status AddTemporaryRun(RunPlan plan, size_t level);

  const IngestContext& context_;
  const TableId table_;
  const size_t fan_in_;
  size_t reserved_bytes_ = 0;  // Of the cache.
  std::shared_ptr<Memtable> memtable_;
  // Newest first, each with the number of merges that made it. A running spill owns these.
  std::vector<Run> runs_;
  std::vector<size_t> levels_;
  std::optional<TaskPool::Task> spill_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_INGEST_ROW_SORTER_H_
