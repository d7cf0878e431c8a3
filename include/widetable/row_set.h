#ifndef WIDETABLE_ROW_SET_H_
#define WIDETABLE_ROW_SET_H_

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/attributes.h"
#include "widetable/byte_range.h"

namespace widetable {

// The rows to read: a union of keys and ranges, in any order, which may overlap. It owns its bytes.
// An empty set selects nothing; every row is RowRange::All().
//
//   table.ReadRows(RowSet().AddKey("dev-1").AddRange(RowRange::Prefix("dev-7#")));
class RowSet {
 public:
  RowSet() = default;
  RowSet(RowRange range);  // NOLINT(google-explicit-constructor): a range is a set of rows.
  static RowSet Keys(std::vector<std::string> keys);

  RowSet& AddKey(std::string_view key) &;
  RowSet AddKey(std::string_view key) && { return std::move(AddKey(key)); }

  RowSet& AddRange(RowRange range) &;
  RowSet AddRange(RowRange range) && { return std::move(AddRange(std::move(range))); }

  // As they were added.
  std::span<const std::string> keys() const ABSL_ATTRIBUTE_LIFETIME_BOUND { return keys_; }
  std::span<const RowRange> ranges() const ABSL_ATTRIBUTE_LIFETIME_BOUND { return ranges_; }

 private:
  std::vector<std::string> keys_;
  std::vector<RowRange> ranges_;
};

}  // namespace widetable

#endif  // WIDETABLE_ROW_SET_H_
