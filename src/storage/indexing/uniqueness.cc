#include "storage/indexing/uniqueness.h"

#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/index_keys.h"

namespace widetable::internal {
namespace {

constexpr size_t kMostValuesNamed = 10;
constexpr size_t kMostRowsNamed = 3;

}  // namespace

absl::StatusOr<uint64_t> ForEachEntry(
    const TableReading& index, std::string_view code,
    absl::FunctionRef<absl::StatusOr<bool>(const EntryKey&)> visit) {
  ReadContext context;
  RowFold row(index.fold_rules(), context);
  LookUp(index, HashedKey(code), nullptr, context, row);
  if (!row.parts().empty()) {
    for (EntryCursor& cells = row.Open(); cells.valid() && context.ok(); cells.Next()) {
      WT_ASSIGN_OR_RETURN(const bool more, visit(cells.entry().key));
      if (!more) break;
    }
  }
  WT_RETURN_IF_ERROR(context.status);
  return row.TakeWaste();
}

absl::Status ValueTaken(const TableDefinition& table, const IndexedColumn& column,
                        std::string_view value, std::string_view key, std::string_view holder) {
  return AlreadyExists(
      "row %s cannot have %s in %s:%s, because row %s has that value and the index %s of table %s "
      "is unique",
      Quote(key), Quote(value), column.family, Quote(column.qualifier), Quote(holder),
      Quote(column.name), Quote(table.name));
}

absl::Status DuplicateFinder::Check(std::string_view code) {
  size_t entries = 0;
  WT_RETURN_IF_ERROR(ForEachEntry(index_, code, [&](const EntryKey& /*entry*/) {
                       return ++entries < 2;
                     }).status());
  if (entries < 2) return absl::OkStatus();

  // Different values have the same code only if their hashes collide.
  std::map<std::string, std::vector<std::string>> holders;
  WT_RETURN_IF_ERROR(ForEachEntry(index_, code, [&](const EntryKey& entry) -> absl::StatusOr<bool> {
                       const std::string_view key = entry.qualifier;
                       const HashedKey hashed(key);
                       WT_ASSIGN_OR_RETURN(std::optional<IndexedCell> cell,
                                           IndexedRow(table_, hashed, column_).Newest());
                       if (!cell || cell->code != code) return true;
                       std::vector<std::string>& rows = holders[std::move(cell->value)];
                       rows.push_back(rows.size() < kMostRowsNamed ? Quote(key) : "others");
                       return rows.size() <= kMostRowsNamed;
                     }).status());
  for (const auto& [value, rows] : holders) {
    if (rows.size() < 2 || ++count_ > kMostValuesNamed) continue;
    AppendSprintf(&examples_, "%s%s is in the rows %s", examples_.empty() ? "" : "; ", Quote(value),
                  absl::StrJoin(rows, ", "));
  }
  return absl::OkStatus();
}

absl::Status DuplicateFinder::result() const {
  if (count_ == 0) return absl::OkStatus();
  return AlreadyExists(
      "the index %s of table %s is unique, but rows share %d value(s) of %s:%s: %s%s",
      Quote(column_.name), Quote(table_.table->definition.name), count_, column_.family,
      Quote(column_.qualifier), examples_, count_ > kMostValuesNamed ? "; and more" : "");
}

}  // namespace widetable::internal
