// From a query's predicates to ranges of keys.
#ifndef WIDETABLE_TOOLS_SQL_PLAN_H_
#define WIDETABLE_TOOLS_SQL_PLAN_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/sql/sqlite.h"
#include "tools/sql/table_shape.h"
#include "tools/sql/virtual_table.h"
#include "widetable/row_set.h"

namespace widetable::internal::vtab {

// A comparison of a column with the argument that has the same position.
struct Term {
  size_t column = 0;
  unsigned char op = SQLITE_INDEX_CONSTRAINT_EQ;

  friend auto operator<=>(const Term&, const Term&) = default;
};

// How to find a query's rows. It may find more than the query wants, since SQLite checks each
// again. That is also the way out for an argument that has an unexpected type.
struct Plan {
  enum class Path : std::uint8_t { kScan, kKeys, kFields, kIndex };

  Path path = Path::kScan;
  std::vector<Term> terms = {};
  // Further comparisons with times, which are passed only so that CheckTimes sees them.
  std::vector<Term> checked = {};
  bool reversed = false;
  // Whether it promises the order of fields, which a key without them would break.
  bool ordered_by_fields = false;
  // As sqlite3_index_info::colUsed.
  std::uint64_t used = 0;

  bool Uses(size_t column) const { return (used >> std::min<size_t>(column, 63) & 1) != 0; }
  friend auto operator<=>(const Plan&, const Plan&) = default;
};

// Also fills in the outputs of `info`, except for idxNum.
Plan MakePlan(const TableShape& shape, sqlite3_index_info& info);

// The usable comparisons of a column that agree with its own order. `equal` chooses between "=" and
// the bounds. It gives them the next arguments, adds them to `terms`, and returns how many.
size_t TakeTerms(sqlite3_index_info& info, size_t column, ValueType type, bool equal,
                 std::vector<Term>& terms);

// InvalidArgument if a time is compared with something else, which would silently be wrong.
absl::Status CheckTime(std::string_view column, sqlite3_value* operand);
absl::Status CheckTimes(const TableShape& shape, const Plan& plan, Arguments arguments);

// The rows for terms on the key itself, or on its fields.
RowSet RowsByKey(std::span<const Term> terms, Arguments arguments);
absl::StatusOr<RowSet> RowsByFields(const TableShape& shape, std::span<const Term> terms,
                                    Arguments arguments);

}  // namespace widetable::internal::vtab

#endif  // WIDETABLE_TOOLS_SQL_PLAN_H_
