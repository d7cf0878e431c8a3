// What to do next with a tablet, as a pure function of its metadata.

#ifndef WIDETABLE_STORAGE_COMPACTION_POLICY_H_
#define WIDETABLE_STORAGE_COMPACTION_POLICY_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/ids.h"
#include "common/model/time.h"
#include "storage/version/tablet.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// With more runs than this, some are compacted however unlike their sizes are.
inline constexpr size_t kMaxRuns = 10;

// What the policy needs to know beside the tablet.
struct PolicyInput {
  Timestamp now = kFirstTime;
  // A compaction is certain to remove the cells that had expired by this time. See GcTime::ranked.
  Timestamp horizon = kFirstTime;
  uint64_t tablet_bytes = UINT64_MAX;
  bool may_split = true;
  // The last commit that retired rules of the table, and whether all earlier commits have been
  // flushed.
  Sequence rules_changed{};
  bool rules_flushed = true;
  // Whether any retired rules cannot be applied until the clock is trusted. Until then, runs from
  // before the change of rules are not compacted.
  bool rules_in_doubt = false;
  // For each run, its share of the bytes in its files that no tablet uses. Empty stands for none.
  std::vector<uint64_t> dead_bytes = {};
  // The same for the other data files that hold its large values.
  std::vector<uint64_t> dead_linked_bytes = {};
  // Whether one of its data files also holds a sorted file that no tablet uses, however small.
  bool keeps_dead_rows = false;
  uint64_t read_debt = 0;
  // Only runs of a higher order may be merged, since a job failed on this one or a newer one.
  Sequence damaged{};
};

struct Plan {
  enum class Kind : uint8_t {
    kSplit,
    kMerge,  // With the next tablet.
    kJoin,   // Makes one run of two that do not overlap, without moving data.
    kCompact,
  };

  Kind kind = Kind::kCompact;
  // The runs to join or compact, as positions in Tablet::runs.
  size_t first = 0;
  size_t count = 0;
  size_t urgency = 0;
  std::string_view reason = {};
  // Where to split. Without it, a tablet is divided by size.
  std::optional<std::string> cut = std::nullopt;
  // Whether a compaction copies every large value, even out of a file that is mostly in use.
  bool copies_all_values = false;
};

std::optional<Plan> PlanFor(const Tablet& tablet, const PolicyInput& input);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_POLICY_H_
