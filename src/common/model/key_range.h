#ifndef WIDETABLE_COMMON_MODEL_KEY_RANGE_H_
#define WIDETABLE_COMMON_MODEL_KEY_RANGE_H_

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/coding.h"
#include "widetable/byte_range.h"
#include "widetable/limits.h"
#include "widetable/row_set.h"
#include "widetable/table.h"

namespace widetable::internal {

// The least string above `bytes`.
inline std::string Successor(std::string_view bytes) { return std::string(bytes) + '\0'; }

// The keys in [start, end), as a view of strings that others own. It may be empty.
struct KeyRange {
  std::string_view start = {};
  std::optional<std::string_view> end = std::nullopt;

  static KeyRange Of(const ByteRange& range) { return {range.start(), range.end()}; }
  ByteRange ToOwned() const;

  bool empty() const { return end && *end <= start; }
  bool EndsAfter(std::string_view key) const { return !end || key < *end; }
  bool Contains(std::string_view key) const { return start <= key && EndsAfter(key); }
  bool Covers(const KeyRange& other) const {
    return start <= other.start && (!end || (other.end && *other.end <= *end));
  }
  bool Overlaps(const KeyRange& other) const { return !Intersect(other).empty(); }
  bool IsSingleKey() const {
    return end && end->size() == start.size() + 1 && end->back() == '\0' && end->starts_with(start);
  }

  // A bound may have any length. Keys are at most kMaxRowKeyBytes long, so cutting a bound to one
  // byte more selects the same rows.
  KeyRange Shortened() const {
    constexpr size_t kLongest = kMaxRowKeyBytes + 1;
    return {start.substr(0, kLongest), end ? std::optional(end->substr(0, kLongest)) : end};
  }

  KeyRange Intersect(const KeyRange& other) const {
    return {std::max(start, other.start), other.end && EndsAfter(*other.end) ? other.end : end};
  }
};

// The union of `ranges`, as sorted ranges that neither overlap nor touch.
std::vector<KeyRange> Unite(std::vector<KeyRange> ranges);
// Those of the sorted and disjoint `ranges` that overlap `range`.
std::span<const KeyRange> Overlapping(std::span<const KeyRange> ranges, const KeyRange& range);

void AppendRange(std::string& out, const KeyRange& range);
KeyRange ReadRange(ByteReader& in);

// InvalidArgument if `key` is empty or too long.
absl::Status CheckRowKey(std::string_view key);

// The rows that a scan must visit, as disjoint ranges in the scan's direction, none of them empty.
absl::StatusOr<std::vector<RowRange>> PlanRanges(const RowSet& rows, const ScanOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_KEY_RANGE_H_
