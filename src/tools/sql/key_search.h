// From the terms of a plan, and their arguments, to ranges of keys.
#ifndef WIDETABLE_TOOLS_SQL_KEY_SEARCH_H_
#define WIDETABLE_TOOLS_SQL_KEY_SEARCH_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/key_templates/key_coding.h"
#include "features/keys/cover.h"
#include "tools/sql/plan.h"
#include "tools/sql/table_shape.h"
#include "tools/sql/virtual_table.h"
#include "widetable/key_format.h"
#include "widetable/row_set.h"

namespace widetable::internal::vtab {

// The rows for terms on the key itself.
RowSet RowsByKey(std::span<const Term> terms, Arguments arguments);

// The keys that satisfy terms on their fields: "=" on the first few, and bounds on the next.
class FieldSearch {
 public:
  explicit FieldSearch(const TableShape& shape) : shape_(shape) {}

  // InvalidArgument if a time is compared with something else.
  absl::Status Start(std::span<const Term> terms, Arguments arguments);

  // The key, if the terms give all of it. Otherwise call Rows or SplitBySalt.
  std::optional<std::string> WholeKey() const;
  // A superset of the keys.
  RowSet Rows(NextSalt next_salt = NextSalt::kSpan) const;
  // The same, in ranges within which keys are in the order of what follows their salt.
  struct Buckets {
    std::vector<RowRange> ranges;
    size_t end_of_salt = 0;
  };
  absl::StatusOr<Buckets> SplitBySalt() const;

  // Whether a key's fields satisfy the terms on integers and times.
  bool Accepts(std::span<const KeyValue> fields) const;
  bool has_checks() const { return !intervals_.empty(); }

 private:
  // The numbers, or microseconds, that a field may have. Both ends are included.
  struct Interval {
    size_t field = 0;
    std::int64_t least = INT64_MIN;
    std::int64_t most = INT64_MAX;
  };

  absl::Status AddNumericTerm(const Term& term, sqlite3_value* operand);
  void Confine(const Term& term, std::int64_t operand);
  void NarrowKeys(const Term& term, KeyValue value);
  BoundValues Leading() const;

  const TableShape& shape_;
  bool impossible_ = false;
  std::vector<Interval> intervals_;
  // The values of the first fields, as far as the arguments can be spelled in a key.
  std::vector<KeyValue> leading_;
  // For the field after those.
  std::optional<KeyValue> start_;
  std::optional<KeyValue> end_;
};

}  // namespace widetable::internal::vtab

#endif  // WIDETABLE_TOOLS_SQL_KEY_SEARCH_H_
