#ifndef WIDETABLE_STORAGE_INDEXING_INDEXED_ROW_H_
#define WIDETABLE_STORAGE_INDEXING_INDEXED_ROW_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/hash.h"
#include "common/model/indexed_column.h"
#include "common/model/mutation_packer.h"
#include "storage/read/row_fold.h"
#include "storage/read/table_reading.h"

namespace widetable::internal {

// The newest cell of an indexed column. A null counts as no cell.
struct IndexedCell {
  std::string code = {};   // See ValueCode.
  std::string value = {};  // Only for a unique index.
  Timestamp time = kFirstTime;

  friend bool operator==(const IndexedCell&, const IndexedCell&) = default;
};

// The time at which an index's upkeep reads rows. Nothing has expired by then. An entry expires
// together with its cell, so the upkeep need not know the time.
inline constexpr Timestamp kBeforeAllExpiry = kFirstTime;

// Reads the indexed column of one row.
class IndexedRow {
 public:
  // The arguments must outlast it.
  IndexedRow(const TableReading& reading, const HashedKey& key, const IndexedColumn& column);

  // Makes it read the row as it would be after `mutation`, which must outlast it.
  void Apply(const PackedMutation& mutation) { row_.AddNewest(mutation); }
  absl::StatusOr<std::optional<IndexedCell>> Newest();
  // The time of the cell that Newest last found, even if that was a null. Otherwise kFirstTime.
  Timestamp newest_time() const { return newest_time_; }

 private:
  const IndexedColumn& column_;
  ReadContext context_;
  RowFold row_;
  Timestamp newest_time_ = kFirstTime;
};

// Whether the mutation sets or deletes anything in the column.
bool Touches(const PackedMutation& mutation, const IndexedColumn& column);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_INDEXING_INDEXED_ROW_H_
