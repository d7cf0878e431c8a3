// Chooses how to find a query's rows, before its arguments are known.
#ifndef WIDETABLE_TOOLS_SQL_PLAN_H_
#define WIDETABLE_TOOLS_SQL_PLAN_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "tools/sql/sqlite.h"
#include "tools/sql/table_shape.h"
#include "tools/sql/virtual_table.h"

namespace widetable::internal::vtab {

// A comparison of a column with the argument that has the same position.
struct Term {
  size_t column = 0;
  unsigned char op = SQLITE_INDEX_CONSTRAINT_EQ;
  // Whether it compares the spellings of times, and not the times.
  bool binary = false;

  bool is_lower_bound() const {
    return op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE;
  }
  bool is_upper_bound() const {
    return op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
  }
  friend auto operator<=>(const Term&, const Term&) = default;
};

// How to find a query's rows. It may find more than the query wants, since SQLite checks each
// again. That is also the way out for an argument that has an unexpected type. The exceptions are
// the terms on fields that are integers or times, which FieldSearch checks much more quickly.
struct Plan {
  enum class Path : std::uint8_t { kScan, kKeys, kFields, kIndex };

  Path path = Path::kScan;
  std::vector<Term> terms = {};
  // Further comparisons with times, which are passed only so that CheckTimes sees them.
  std::vector<Term> checked = {};
  bool reversed = false;
  // Whether it promises the order of fields, which a key without them would break.
  bool ordered_by_fields = false;
  // Whether that order needs the buckets of a salt to be merged.
  bool merges = false;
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

}  // namespace widetable::internal::vtab

#endif  // WIDETABLE_TOOLS_SQL_PLAN_H_
