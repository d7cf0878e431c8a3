#include "storage/compaction/policy.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/model/time.h"
#include "storage/sstable/file_summary.h"
#include "storage/version/slice.h"
#include "storage/version/tablet.h"

namespace widetable::internal {
namespace {

// Fewer runs than this are not worth merging for their number alone.
constexpr size_t kMinMerged = 4;
// Once a run is this old, its tablet is compacted if it has any garbage at all.
constexpr Duration kMaxGarbageAge = std::chrono::hours(24);

// What merging all of a tablet's runs would free, as far as its files' summaries tell.
struct Garbage {
  double bytes = 0;
  bool any = false;
};

double Ratio(uint64_t part, uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
}

uint64_t OfRun(const std::vector<uint64_t>& figures, size_t run) {
  return run < figures.size() ? figures[run] : 0;
}

// What a file's tombstones hide, and take themselves.
double DeletedBytes(const FileSummary& file, const FileSummary& typical) {
  const uint64_t tombstones = file.row_tombstones + file.cell_tombstones;
  const double own = static_cast<double>(tombstones) *
                     Ratio(file.size - file.value_bytes, file.cells + tombstones);
  if (file.hidden_bytes) return own + static_cast<double>(*file.hidden_bytes);
  // Without a measurement, a tombstone is taken to hide a row or a cell like those of `typical`.
  return own +
         static_cast<double>(file.row_tombstones) * Ratio(typical.total_bytes(), typical.rows) +
         static_cast<double>(file.cell_tombstones) *
             Ratio(typical.total_bytes(), std::max(typical.cells, typical.rows));
}

Garbage EstimateGarbage(const Tablet& tablet, const PolicyInput& input) {
  const FileSummary& typical = tablet.runs.back().slices.front().file->summary();
  Garbage garbage{.any = tablet.runs.size() > 1 || input.keeps_dead_rows};
  for (size_t i = 0; i < tablet.runs.size(); ++i) {
    const Run& run = tablet.runs[i];
    const uint64_t dead = OfRun(input.dead_bytes, i) + OfRun(input.dead_linked_bytes, i);
    if (run.trimmed) garbage.bytes += static_cast<double>(dead);
    garbage.any |= dead > run.bytes() / 16;
    garbage.any |= run.trimmed;
    for (const Slice& slice : run.slices) {
      const FileSummary& file = slice.file->summary();
      const double deleted = DeletedBytes(file, typical);
      garbage.bytes += deleted * Ratio(slice.bytes, file.total_bytes()) +
                       static_cast<double>(slice.bytes) * file.ExpiredShare(input.horizon);
      garbage.any |= deleted > 0 || (!file.expiries.empty() && file.expiries[0] < input.horizon);
    }
  }
  return garbage;
}

// Each slice takes memory, and room in the manifest.
bool IsInShreds(const Run& run) {
  constexpr size_t kFewSlices = 1024;
  constexpr uint64_t kBytesForEachMore = 8 << 10;
  return run.trimmed && run.slices.size() > kFewSlices + run.bytes() / kBytesForEachMore;
}

// Keys that are written in order produce runs that do not overlap, which can be joined without
// rewriting them. Runs with small slices are compacted instead, to keep the number of files low.
bool CanJoin(const Run& newer, const Run& older, uint64_t tablet_bytes) {
  const uint64_t small = std::max<uint64_t>(tablet_bytes / 64, 64 << 10);
  return newer.bytes() / newer.slices.size() >= small &&
         older.bytes() / older.slices.size() >= small &&
         std::ranges::all_of(newer.slices, [&](const Slice& slice) {
           return older.Overlapping(slice.range()).empty();
         });
}

// Size-tiered compaction: picks the longest sequence of adjacent runs in which no run is more than
// a third of the total. So a byte is rewritten only when its run at least triples in size. If there
// is no such sequence and there are too many runs, picks the smallest kMinMerged adjacent runs.
std::optional<Plan> PlanTier(std::span<const uint64_t> sizes) {
  std::optional<Plan> best;
  for (size_t first = 0; first < sizes.size(); ++first) {
    uint64_t total = 0;
    uint64_t largest = 0;
    for (size_t count = 1; first + count <= sizes.size(); ++count) {
      total += sizes[first + count - 1];
      largest = std::max(largest, sizes[first + count - 1]);
      if (count >= kMinMerged && 3 * largest <= total && (!best || count > best->count)) {
        best = {Plan::Kind::kCompact, first, count, sizes.size(), "they were of like size"};
      }
    }
  }
  if (best || sizes.size() <= kMaxRuns) return best;

  uint64_t least = UINT64_MAX;
  for (size_t first = 0; first + kMinMerged <= sizes.size(); ++first) {
    const std::span<const uint64_t> window = sizes.subspan(first, kMinMerged);
    const uint64_t total = std::accumulate(window.begin(), window.end(), uint64_t{0});
    if (total >= least) continue;
    least = total;
    best = {Plan::Kind::kCompact, first, kMinMerged, sizes.size(), "there were too many"};
  }
  return best;
}

// Only a compaction finds out which large values have been overwritten. Where those are nearly all
// of a tablet, it has little to copy, so it comes as soon as the newer runs could have replaced
// half of the oldest.
bool IsCheapToMerge(const Tablet& tablet) {
  constexpr double kMostCopied = 1.0 / 16;
  double copied = 0;
  for (const Run& run : tablet.runs) {
    for (const Slice& slice : run.slices) {
      const FileSummary& file = slice.file->summary();
      copied += static_cast<double>(slice.bytes) *
                Ratio(file.size - file.value_bytes, file.total_bytes());
    }
  }
  const uint64_t bytes = tablet.bytes();
  return 2 * bytes >= 3 * tablet.runs.back().bytes() &&
         copied <= kMostCopied * static_cast<double>(bytes);
}

// After a flush or a split, several tablets may share a file, and the whole file stays on disk
// while any of them uses it. Ordinary compactions usually free such files, so this plans one only
// when the tablet keeps as many dead bytes as live ones. Files of large values are seldom freed in
// passing, so for those it takes a third as many. The compaction then copies the values out of each
// file that is more than a quarter dead.
std::optional<Plan> PlanRelease(const Tablet& tablet, const PolicyInput& input) {
  const uint64_t bytes = tablet.bytes();
  uint64_t dead = 0;
  for (size_t i = 0; i < tablet.runs.size(); ++i) {
    dead += OfRun(input.dead_bytes, i) + 3 * OfRun(input.dead_linked_bytes, i);
    if (dead >= bytes)
      return Plan{Plan::Kind::kCompact, 0, i + 1, 0, "their files were mostly unused"};
  }
  return std::nullopt;
}

// Plans a compaction of only the runs that are newer than both the damaged run and the last change
// of rules, so that new runs do not pile up while the older ones cannot be compacted.
std::optional<Plan> PlanNewerRuns(const Tablet& tablet, const PolicyInput& input) {
  std::vector<uint64_t> sizes;
  for (const Run& run : tablet.runs) {
    if (run.order <= input.damaged || run.epoch < input.rules_changed) break;
    sizes.push_back(run.bytes());
  }
  return PlanTier(sizes);
}

}  // namespace

std::optional<Plan> PlanFor(const Tablet& tablet, const PolicyInput& input) {
  const std::vector<Run>& runs = tablet.runs;
  if (runs.empty()) return std::nullopt;
  if (runs.back().order <= input.damaged) return PlanNewerRuns(tablet, input);
  const uint64_t bytes = tablet.bytes();
  const auto merge_all = [&](std::string_view reason) {
    return Plan{Plan::Kind::kCompact, 0, runs.size(), runs.size(), reason};
  };

  const auto rewrite_all = [&](std::string_view reason) {
    Plan plan = merge_all(reason);
    plan.copies_all_values = true;
    return plan;
  };
  if (bytes > input.tablet_bytes && input.may_split) {
    return Plan{.kind = Plan::Kind::kSplit, .urgency = SIZE_MAX};
  }
  // Runs from before and after a change of rules can be merged only in a compaction of all runs,
  // and only once the memtables from before the change have been flushed.
  if (!input.rules_flushed) return std::nullopt;
  if (input.rules_in_doubt && runs.back().epoch < input.rules_changed) {
    return PlanNewerRuns(tablet, input);
  }
  if (runs.back().epoch < input.rules_changed) return rewrite_all("the rules had changed");

  const Garbage garbage = EstimateGarbage(tablet, input);
  if (garbage.any && 4 * garbage.bytes >= static_cast<double>(bytes)) {
    return merge_all("a quarter was garbage");
  }

  if (std::ranges::any_of(runs, IsInShreds))
    return merge_all("deletes had cut it into many pieces");
  std::vector<uint64_t> sizes;
  for (size_t i = 0; i < runs.size(); ++i) {
    if (i > 0 && CanJoin(runs[i - 1], runs[i], input.tablet_bytes)) {
      return Plan{Plan::Kind::kJoin, i - 1, 2, SIZE_MAX};
    }
    sizes.push_back(runs[i].bytes());
  }
  if (IsCheapToMerge(tablet)) return merge_all("large values may have been replaced");
  if (std::optional<Plan> plan = PlanTier(sizes)) return plan;
  if (std::optional<Plan> plan = PlanRelease(tablet, input)) return plan;

  if (!garbage.any) return std::nullopt;
  if (input.read_debt >= std::max(bytes, kMinReadDebt)) return merge_all("reads were slowed");
  const Timestamp earliest = std::ranges::min_element(runs, {}, &Run::written)->written;
  if (SaturatingAdd(earliest, kMaxGarbageAge) <= input.now) return rewrite_all("a day had passed");
  return std::nullopt;
}

}  // namespace widetable::internal
