#include "storage/commit/batch_basis.h"

#include "common/base/coding.h"

namespace widetable::internal {

void BatchBasis::Start(std::shared_ptr<const View> view, Sequence visible,
                       const std::optional<Stamp>& stamp) {
  view_ = std::move(view);
  // Files have no sequences, so all that is in them is visible.
  visible_ = std::max({visible, view_->flushed, view_->catalog_changed});
  stamp_ = stamp;
  pending_.Clear();
  catalog_changed_ = view_->catalog_changed;
  needs_stamp_ = false;
  earliest_time_ = kFirstTime;
  rows_read_.clear();
}

std::optional<TableReading> BatchBasis::ReadRow(const TableState& table, const HashedKey& key,
                                                Timestamp time) {
  std::optional<TableReading> reading = TableReading{view_, &table, {visible_, time}};
  const bool written = pending_.MayHave(batch_.payload(), table.id(), key);
  if (stamp_) {
    if (written) reading->pending = pending();
  } else if (written) {
    // The order of the row's cells may depend on the commit's time.
    RequireStamp();
    reading.reset();
  } else {
    AppendVarint(rows_read_, Number(table.id()));
    AppendSized(rows_read_, key.bytes);
  }
  return reading;
}

bool BatchBasis::RowsAreUnchanged(const View& current) const {
  if (current.flushed > visible_) return false;
  for (const std::shared_ptr<Memtable>& memtable : current.memtables) {
    if (memtable->empty() || memtable->last() <= visible_) continue;
    for (ByteReader in(rows_read_); !in.empty();) {
      const TableId table = ReadTableId(in);
      if (memtable->ChangedAfter(table, HashedKey(in.Sized()), visible_)) return false;
    }
  }
  return true;
}

}  // namespace widetable::internal
