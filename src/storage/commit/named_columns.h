#ifndef WIDETABLE_STORAGE_COMMIT_NAMED_COLUMNS_H_
#define WIDETABLE_STORAGE_COMMIT_NAMED_COLUMNS_H_

#include <optional>
#include <span>
#include <string_view>

#include "common/base/hash.h"
#include "common/model/column_set.h"
#include "common/model/entry.h"
#include "common/model/operation.h"
#include "storage/read/row_fold.h"
#include "storage/read/table_reading.h"

namespace widetable::internal {

// Reads the columns of one row that a write names, in order.
class NamedColumns {
 public:
  // `operations` are sorted by column. The arguments must outlast this.
  NamedColumns(const TableReading& reading, const HashedKey& key,
               std::span<const Operation> operations);

  // Moves to the newest cell of a column that is named, and returns whether there is one.
  bool Seek(const Operation& column) {
    return SeekColumn(*cells_, column.family, column.qualifier);
  }
  // Moves to the next older cell of that column, and returns whether there is one.
  bool NextVersion() {
    cells_->Next();
    return cells_->valid() && cell().rank > 0;
  }
  const Entry& cell() const { return cells_->entry(); }
  // Check its status before using anything that was read.
  ReadContext& context() { return context_; }

 private:
  ReadContext context_;
  std::optional<ColumnSet> columns_;
  RowFold row_;
  EntryCursor* cells_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_NAMED_COLUMNS_H_
