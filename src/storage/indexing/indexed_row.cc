#include "storage/indexing/indexed_row.h"

#include "common/base/status.h"
#include "common/model/fragment.h"
#include "common/model/index_keys.h"
#include "widetable/encoding.h"

namespace widetable::internal {

IndexedRow::IndexedRow(const TableReading& reading, const HashedKey& key,
                       const IndexedColumn& column)
    : column_(column), row_(reading.fold_rules(), context_) {
  row_.LimitTo(*column.columns);
  LookUp(
      reading, key, [&column](std::string_view family) { return family == column.family; },
      context_, row_);
}

absl::StatusOr<std::optional<IndexedCell>> IndexedRow::Newest() {
  std::optional<IndexedCell> newest;
  newest_time_ = kFirstTime;
  if (!row_.parts().empty() && context_.ok()) {
    if (EntryCursor& cells = row_.Open(); SeekColumn(cells, column_.family, column_.qualifier)) {
      Cached<LargeValue> buffer;
      const std::string_view value = cells.entry().Value(context_, buffer);
      newest_time_ = cells.entry().key.time;
      if (value != kNullValue)
        newest = {ValueCode(value), std::string(column_.unique ? value : ""),
                  cells.entry().key.time};
    }
  }
  WT_RETURN_IF_ERROR(context_.status);
  return newest;
}

bool Touches(const PackedMutation& mutation, const IndexedColumn& column) {
  if (mutation.deletes_row) return true;
  ReadContext context;
  FragmentCursor entries(mutation.fragment, nullptr, context);
  if (entries.valid()) entries.Seek(EntryKey::FamilyStart(column.family));
  if (!entries.valid() || entries.entry().key.family != column.family) return false;
  if (entries.entry().key.kind == EntryKind::kDeleteFamily) return true;
  const EntryKey start = EntryKey::ColumnStart(column.family, column.qualifier);
  entries.Seek(start);
  return entries.valid() && entries.entry().key.SameColumn(start);
}

}  // namespace widetable::internal
