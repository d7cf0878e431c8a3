#ifndef WIDETABLE_STORAGE_VERSION_TABLET_H_
#define WIDETABLE_STORAGE_VERSION_TABLET_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/base/retry.h"
#include "common/model/key_range.h"
#include "common/model/time.h"
#include "storage/version/slice.h"
#include "widetable/byte_range.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// Slices in key order, which together hold each row once.
struct Run {
  std::vector<Slice> slices = {};
  // Higher is newer: the first commit of the newest memtable that went into it.
  Sequence order{};
  // It is subject to the rules that were retired after this commit.
  Sequence epoch{};
  // No write in it was committed before this.
  Timestamp oldest_write = kFirstTime;
  // When its files were written.
  Timestamp written = kFirstTime;
  // Whether its files still hold rows that a key-range delete took from it.
  bool trimmed = false;
  // Whether a slice may lack a row at a bound, since its file was unreadable when it was trimmed.
  bool loose = false;

  uint64_t bytes() const;
  // The slices that overlap `range`.
  std::span<const Slice> Overlapping(const KeyRange& range) const;
  // Null if no slice has room for `key`.
  const Slice* Find(std::string_view key) const {
    const auto found = std::ranges::partition_point(
        slices, [key](const Slice& slice) { return std::string_view(slice.end) <= key; });
    return found != slices.end() && std::string_view(found->start) <= key ? &*found : nullptr;
  }

  // Its part in `range`.
  absl::StatusOr<Run> Clip(const KeyRange& range) const;
  // Removes its rows in `range`. It cannot fail, or one bad file would stop all flushes.
  void Trim(const KeyRange& range);
  // Takes in the slices of a run that it does not overlap, and that is not newer.
  void Join(const Run& other);
};

// What a read adds to a read debt (see TabletActivity::read_debt). The first is for a Bloom filter
// or a deleted row that it looks at in vain. The second is for each source beyond the first that it
// has to seek in or fold.
inline constexpr uint64_t kCostOfBloomProbe = 4;
inline constexpr uint64_t kCostOfExtraSource = 32;
// Less than this does not pay for the files and syncs of a flush or a compaction.
inline constexpr uint64_t kMinReadDebt = 256 << 10;

// What goes on in a tablet. It is not stored, and lasts until the tablet is split or merged.
struct TabletActivity {
  // The work that reads would have been spared by a compaction, as the number of bytes that could
  // be compacted with as much work.
  std::atomic<uint64_t> read_debt = 0;

  // The rest is guarded by the VersionSet's mutex for tablets.
  bool reserved = false;            // By a job, whose inputs no other may replace.
  std::vector<RowRange> trims;      // Since it was reserved, for the job to apply to its output.
  uint64_t unsplittable_bytes = 0;  // Its size when a split last found no place to cut.
  std::optional<Timestamp> warm;    // When it was last seen with load, or else first seen.
  // The order of the oldest input of a job that failed, and of one that met damage. Jobs keep to
  // newer runs: than the first until a retry is due, and than the second for good.
  Sequence failed{};
  Sequence damaged{};
  Retry retry{/*longest=*/64};
};

// A key range of a table, with a stack of runs. Immutable once it is in a View.
struct Tablet {
  RowRange rows = RowRange::All();
  std::vector<Run> runs = {};  // Newest first. None is empty.
  std::shared_ptr<TabletActivity> activity = std::make_shared<TabletActivity>();

  KeyRange range() const { return KeyRange::Of(rows); }
  uint64_t bytes() const;
  // Whether it still has the run at which a job failed.
  bool HasFailedRun() const { return !runs.empty() && runs.back().order <= activity->failed; }

  // Keys of its rows that are about `spacing` bytes apart, each with the bytes before it. None is
  // its first row's. If there is any such key to be found, `at_least_one` gives one.
  absl::StatusOr<std::vector<Mark>> Divide(uint64_t spacing, bool at_least_one) const;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_TABLET_H_
