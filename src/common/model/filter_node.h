#ifndef WIDETABLE_COMMON_MODEL_FILTER_NODE_H_
#define WIDETABLE_COMMON_MODEL_FILTER_NODE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/model/selection.h"
#include "common/model/table_rules.h"
#include "common/model/time.h"
#include "widetable/byte_range.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace widetable::internal {

// How much of a row a read may skip, in increasing order.
enum class Reach : uint8_t {
  kNothing,
  kVersions,    // Some of this column.
  kColumn,      // The rest of this column.
  kQualifiers,  // Some of this family.
  kFamily,      // The rest of this family.
  kRow,         // The rest of the row.
  kUnreachable,
};

// A Filter, checked and compiled. Immutable.
struct FilterNode {
  enum class Kind : uint8_t {
    kPass,
    kBlock,
    kColumnRange,
    kTimestampRange,
    kLatest,
    kAsOf,
    kValueRange,
    kValueBitmask,
    kRowKeyRegex,
    kFamilyRegex,
    kQualifierRegex,
    kValueRegex,
    kRowSample,
    kRowLimit,
    kRowOffset,
    kStripValue,
    kLabel,
    kChain,
    kInterleave,
    kCondition,  // Its members are the predicate and the two branches.
    kSink,
  };

  Kind kind = Kind::kPass;

  // The arguments. Each kind uses a few.
  std::string text = {};  // A family, mask, pattern or label.
  ByteRange range = ByteRange::All();
  Interval interval = {};
  int64_t count = 0;
  double probability = 0;
  std::shared_ptr<const re2::RE2> regex = nullptr;
  std::vector<std::shared_ptr<const FilterNode>> members = {};

  // The remaining fields describe the whole subtree of this node.
  absl::Status status = {};
  int depth = 1;
  size_t nodes = 1;
  size_t bytes = 0;
  size_t copies = 1;  // The most copies of one input cell that the filter can output.
  bool labels = false;
  bool sinks = false;
  bool conditions = false;
  // The families that the filter names, without duplicates.
  std::vector<std::string> families = {};
  // The shortest skip that a later filter in a chain may ask for. A filter that counts cells must
  // see all of its input, or it would miscount. For example, after Latest(2) it is safe to skip the
  // rest of a column, but not just some of its versions.
  Reach least_safe_reach = Reach::kNothing;
  Selection selection = {};
  // Only in a root that StoppableFilter made.
  std::stop_token stop = {};

  bool Matches(std::string_view bytes_to_match) const;

  // Whether the result could differ if the row had no cells in `family`.
  bool Needs(std::string_view family) const;

  // The result cannot depend on a cell with an earlier timestamp than this.
  Timestamp OldestNeeded() const;

  // Returns `status` if that is an error. Otherwise checks that the table has the families that the
  // filter names.
  absl::Status CheckAgainst(const TableRules& table) const;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_FILTER_NODE_H_
