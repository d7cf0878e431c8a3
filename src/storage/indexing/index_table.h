// The tables that hold synchronous indexes. docs/file-formats.md describes their rows.
#ifndef WIDETABLE_STORAGE_INDEXING_INDEX_TABLE_H_
#define WIDETABLE_STORAGE_INDEXING_INDEX_TABLE_H_

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/model/indexed_column.h"
#include "common/model/table_rules.h"
#include "storage/version/view.h"
#include "widetable/maintenance.h"

namespace widetable::internal {

// Beside its entries, the table has one row that says what upkeep is left to do.
inline constexpr std::string_view kUpkeepRow = "upkeep";
// A column for each pass in progress, with the key at which that pass goes on.
inline constexpr std::string_view kPassFamily = "pass";
// A column for each commit that has left stale entries behind, until they are removed. The
// qualifier is the commit's sequence.
inline constexpr std::string_view kStaleFamily = "stale";

// The rules of the table that holds an index on `column` of a table with the rules `owner`. They
// make an entry expire together with its cell.
std::shared_ptr<const TableRules> IndexRules(const TableRules& owner, const IndexedColumn& column);

// For a salvage. Empties each synchronous index that is `damaged`, or whose table is, because the
// two may no longer agree. It must then be filled again. Returns SalvageReport::emptied_indexes.
std::vector<IndexName> EmptyBrokenIndexes(View& view, absl::FunctionRef<bool(TableId)> damaged);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_INDEXING_INDEX_TABLE_H_
