#ifndef WIDETABLE_STORAGE_INGEST_INDEX_RUNS_H_
#define WIDETABLE_STORAGE_INGEST_INDEX_RUNS_H_

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/conflict/range_lock.h"
#include "storage/ingest/ingest_context.h"
#include "storage/version/tablet_edits.h"
#include "storage/version/view.h"

namespace widetable::internal {

// What an ingest does to the synchronous indexes of its table: a run for each, which removes the
// entries of the values that it replaces, and adds those of the new ones.
//
// That depends on the rows as they are. So from Build until it is destroyed, this holds a range
// lock on the ingest's keys and on the table's unique indexes, for which other writers wait.
class IndexRuns {
 public:
  IndexRuns(const IngestContext& context, TableId table) : context_(context), table_(table) {}
  IndexRuns(const IndexRuns&) = delete;
  IndexRuns& operator=(const IndexRuns&) = delete;
  ~IndexRuns() { Unlock(); }

  // Writes and syncs the runs that go with `rows`. AlreadyExists if a unique index would have a
  // value twice.
  absl::Status Build(const Run& rows);
  // For the holder of the commit lock. If it is false, Build must be called again.
  bool IsRightFor(const View& view) const;

  const std::vector<TableFlush>& runs() const { return runs_; }
  const RangeLock* lock() const { return lock_.get(); }

 private:
  // The table and its indexes, each with the revision of its definition.
  using Definitions = std::vector<std::pair<TableId, uint64_t>>;

  Definitions DefinitionsIn(const View& view) const;
  absl::Status Lock(const View& view, const Run& rows);
  void Unlock();
  absl::StatusOr<Run> WriteEntries(const TableState& index, const Run& rows,
                                   const TableReading& before, const TableReading& after) const;

  const IngestContext& context_;
  const TableId table_;
  Definitions definitions_;  // When the lock was taken.
  std::shared_ptr<RangeLock> lock_;
  std::vector<TableFlush> runs_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_INGEST_INDEX_RUNS_H_
