#ifndef WIDETABLE_STORAGE_TRANSACTION_OWN_WRITES_H_
#define WIDETABLE_STORAGE_TRANSACTION_OWN_WRITES_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "storage/commit/batch_builder.h"
#include "storage/read/table_reading.h"
#include "storage/transaction/read_set.h"
#include "storage/transaction/write_buffer.h"
#include "storage/version/version_set.h"

namespace widetable::internal {

// Lets a transaction read its own writes. It makes a batch of them as a commit would, with their
// index entries, but on the transaction's snapshot, and never commits that batch.
//
// A reader must see a cell's real timestamp, because that decides which version is the newest, and
// the program may use it to name the cell. So the transaction's time is fixed here, and not at its
// commit. A commit in between would then put newer cells under those of this later one, so each row
// whose cells take that time counts as read.
class OwnWrites {
 public:
  // The references must outlast it.
  OwnWrites(const Reading& snapshot, WriteBuffer& buffer, ReadSet& reads, Timestamp time)
      : snapshot_(snapshot), buffer_(buffer), reads_(reads), time_(time) {}

  Timestamp time() const { return time_; }
  // All the writes so far, as a source for reads.
  absl::StatusOr<PendingWrites> GetAll();
  // The same, for a read that keeps to these rows of the table.
  absl::StatusOr<PendingWrites> Get(TableId table, std::span<const RowRange> rows);
  // Call it when the buffer has been rolled back.
  void ForgetUndone();

  // For the commit: counts the rows that take the time as read.
  void CountTimedRows();
  // For a query of an index. The entries of a row that was written depend on what it held before,
  // so this counts such rows as read.
  void CountIndexedRows();

 private:
  std::unique_ptr<BatchBuilder> NewBuilder() const;
  absl::Status Add(const BufferedWrite& write, BatchBuilder& builder);
  absl::Status WatchVersions(const BufferedWrite& write, BatchBuilder& builder);

  const Reading& snapshot_;
  WriteBuffer& buffer_;
  ReadSet& reads_;
  const Timestamp time_;

  std::unique_ptr<BatchBuilder> builder_;
  // How many of the buffer's writes GetAll and CountIndexedRows have gone through.
  size_t built_ = 0;
  size_t counted_for_indexes_ = 0;
  // A rollback loses the builder, and the next may come soon. So Get then builds only the writes
  // that it needs, until that has cost as much as building them all. This is what is left of that.
  size_t credit_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_TRANSACTION_OWN_WRITES_H_
