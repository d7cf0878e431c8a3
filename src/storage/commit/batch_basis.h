#ifndef WIDETABLE_STORAGE_COMMIT_BATCH_BASIS_H_
#define WIDETABLE_STORAGE_COMMIT_BATCH_BASIS_H_

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "common/base/hash.h"
#include "common/base/ids.h"
#include "storage/clock/commit_clock.h"
#include "storage/commit/pending_rows.h"
#include "storage/commit/write_batch.h"
#include "storage/read/table_reading.h"
#include "storage/version/view.h"

namespace widetable::internal {

// The state of the database on which a batch is built, and what the batch assumes about it.
//
// A batch that is built without its stamp may read rows too. Those are noted, and checked once the
// commit lock is held. So other writers seldom wait for its reads.
class BatchBasis {
 public:
  explicit BatchBasis(const WriteBatch& batch) : batch_(batch) {}

  // Reads see the commits through `visible`, which must all be in `view`.
  void Start(std::shared_ptr<const View> view, Sequence visible, const std::optional<Stamp>& stamp);
  // Gives up the view, so that it does not keep memory and files while the commit waits.
  std::shared_ptr<const View> TakeView() {
    pending_.Clear();
    return std::move(view_);
  }

  const View& view() const { return *view_; }
  const std::optional<Stamp>& stamp() const { return stamp_; }
  size_t capacity() const { return rows_read_.capacity(); }

  // Says that the batch can only be built with its stamp. Until then, nothing more need be added.
  void RequireStamp() { needs_stamp_ = true; }
  bool needs_stamp() const { return needs_stamp_; }
  // Says that the batch is right only if the commit's time is not before `time`.
  void RequireTimeFrom(Timestamp time) { earliest_time_ = std::max(earliest_time_, time); }
  // For the holder of the commit lock: whether all that the batch assumes is true.
  bool Holds(const View& current, const Stamp& stamp) const {
    return !needs_stamp_ && catalog_changed_ == current.catalog_changed &&
           earliest_time_ <= stamp.commit.time && (rows_read_.empty() || RowsAreUnchanged(current));
  }

  // A reading in which the row is as the batch so far would leave it. Cells are judged at `time`.
  // Without the stamp there may be no such reading, and needs_stamp() is then true.
  std::optional<TableReading> ReadRow(const TableState& table, const HashedKey& key,
                                      Timestamp time);
  // The same for all rows, at the stamp's time. It requires the stamp.
  TableReading ReadTable(const TableState& table) {
    return {
        .view = view_, .table = &table, .moment = {visible_, stamp_->now}, .pending = pending()};
  }
  // The changes that the batch has so far. It requires the stamp.
  PendingWrites pending() { return pending_.Get(batch_.payload(), stamp_->commit.time); }

 private:
  bool RowsAreUnchanged(const View& current) const;

  const WriteBatch& batch_;
  std::shared_ptr<const View> view_;
  Sequence visible_{};
  std::optional<Stamp> stamp_;
  PendingRows pending_;

  // What Holds checks.
  Sequence catalog_changed_{};
  bool needs_stamp_ = false;
  Timestamp earliest_time_ = kFirstTime;
  std::string rows_read_;  // For each, its table and its key.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_BATCH_BASIS_H_
