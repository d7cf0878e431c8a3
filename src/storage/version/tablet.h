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

// A sorted run: slices of sorted files, in key order and without overlap.
struct Run {
  std::vector<Slice> slices = {};
  // Orders the runs of a tablet; higher is newer. It is the sequence of the first commit in the
  // newest memtable that contributed to the run.
  Sequence order{};
  // Rules that were retired after this commit still have to be applied to the run. See
  // RetiredRules.
  Sequence epoch{};
  // No write in it was committed before this.
  Timestamp oldest_write = kFirstTime;
  // When its files were written.
  Timestamp written = kFirstTime;
  // Whether its files still hold rows that a key-range delete took from it.
  bool trimmed = false;
  // Whether a slice's bounds may be wider than its rows. That happens if the file could not be read
  // when the run was trimmed.
  bool loose = false;

  uint64_t bytes() const;
  // The slices that overlap `range`.
  std::span<const Slice> Overlapping(const KeyRange& range) const;
  // The slice whose range contains `key`, or null.
  const Slice* Find(std::string_view key) const {
    const auto found = std::ranges::partition_point(
        slices, [key](const Slice& slice) { return std::string_view(slice.end) <= key; });
    return found != slices.end() && std::string_view(found->start) <= key ? &*found : nullptr;
  }

  // Its part in `range`.
  absl::StatusOr<Run> Clip(const KeyRange& range) const;
  // Removes the run's rows in `ranges`, which are sorted and do not overlap. One unreadable file
  // must not stop all flushes, so this never fails: on a read error it keeps approximate bounds and
  // sets `loose`.
  void Trim(std::span<const KeyRange> ranges);
  // Takes in the slices of a run that it does not overlap, and that is not newer.
  void Join(const Run& other);
};

// The amounts that a read adds to a read debt (see TabletActivity::read_debt). kCostOfBloomProbe is
// charged for each extra Bloom filter checked and each deleted row skipped. kCostOfExtraSource is
// charged for each source beyond the first that the read has to seek in or merge.
inline constexpr uint64_t kCostOfBloomProbe = 4;
inline constexpr uint64_t kCostOfExtraSource = 32;
// For each block beyond the first that a point read has to find and merge.
inline constexpr uint64_t kCostOfExtraBlock = 96;
// A smaller read debt does not justify the new files and syncs of a flush or a compaction.
inline constexpr uint64_t kMinReadDebt = 256 << 10;

// The mutable, in-memory state of a tablet. All versions of the Tablet share it, until the tablet
// is split or merged.
struct TabletActivity {
  // The extra work that reads have done because the tablet was not compacted. The unit is the work
  // of compacting one byte, so the debt can be compared with the tablet's size.
  std::atomic<uint64_t> read_debt = 0;

  // The rest is guarded by the VersionSet's mutex for tablets.

  // Whether a job is running on the tablet. No other job may replace its runs meanwhile.
  bool reserved = false;
  // Key ranges deleted by flushes since the tablet was reserved. The job must remove them from its
  // output.
  std::vector<RowRange> trims;
  uint64_t unsplittable_bytes = 0;  // Its size when a split last found no place to cut.
  // When the tablet was last seen under load or, if it never was, when it was first seen.
  std::optional<Timestamp> warm;
  // `failed` is the Run::order of the oldest input of a job that failed, and `damaged` is the same
  // for a job that found a damaged file. Background jobs use only runs newer than `failed` until a
  // retry is due, and only runs newer than `damaged` for as long as that is set.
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

  // Returns row keys that are about `spacing` bytes apart, each with the number of the tablet's
  // bytes before it. The first row's key is never included. With `at_least_one`, returns one key
  // even if the tablet is smaller than `spacing`, provided that there is a candidate.
  absl::StatusOr<std::vector<Mark>> Divide(uint64_t spacing, bool at_least_one) const;
};

// Keys that divide the runs into parts of at least about `part_bytes`.
absl::StatusOr<std::vector<std::string>> DivideRuns(std::span<const Run> runs, uint64_t part_bytes);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_TABLET_H_
