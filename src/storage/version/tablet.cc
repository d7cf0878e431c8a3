#include "storage/version/tablet.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "common/model/key_range.h"
#include "storage/version/slice.h"

namespace widetable::internal {

uint64_t Run::bytes() const {
  uint64_t total = 0;
  for (const Slice& slice : slices) total += slice.bytes;
  return total;
}

std::span<const Slice> Run::Overlapping(const KeyRange& range) const {
  const auto first = std::ranges::partition_point(
      slices, [&](const Slice& slice) { return std::string_view(slice.end) <= range.start; });
  return {first, std::partition_point(first, slices.end(), [&](const Slice& slice) {
            return range.EndsAfter(slice.start);
          })};
}

absl::StatusOr<Run> Run::Clip(const KeyRange& range) const {
  Run part{{}, order, epoch, oldest_write, written, trimmed, loose};
  for (const Slice& slice : Overlapping(range)) {
    WT_ASSIGN_OR_RETURN(std::optional<Slice> clipped, internal::Clip(slice, range));
    if (clipped) part.slices.push_back(*std::move(clipped));
  }
  return part;
}

void Run::Trim(std::span<const KeyRange> ranges) {
  const auto touched = [&](const Slice& slice) {
    return !internal::Overlapping(ranges, slice.range()).empty();
  };
  if (std::ranges::none_of(slices, touched)) return;
  std::vector<Slice> kept;
  for (const Slice& slice : slices) {
    const std::span<const KeyRange> cuts = internal::Overlapping(ranges, slice.range());
    const auto keep = [&](const KeyRange& gap) {
      if (absl::StatusOr<std::optional<Slice>> part = internal::Clip(slice, gap); part.ok()) {
        if (*part) kept.push_back(**std::move(part));
        return;
      }
      const KeyRange bounds = slice.range().Intersect(gap);
      kept.push_back({slice.file, std::string(bounds.start), std::string(*bounds.end),
                      slice.bytes / (cuts.size() + 1) + 1});
      loose = true;
    };
    std::optional<std::string_view> start = "";
    for (const KeyRange& cut : cuts) {
      keep({*start, cut.start});
      start = cut.end;
    }
    if (start) keep({*start});
  }
  slices = std::move(kept);
  trimmed = true;
}

void Run::Join(const Run& other) {
  slices.insert(slices.end(), other.slices.begin(), other.slices.end());
  std::ranges::sort(slices, {}, &Slice::start);
  epoch = std::min(epoch, other.epoch);
  oldest_write = std::min(oldest_write, other.oldest_write);
  written = std::min(written, other.written);
  trimmed |= other.trimmed;
  loose |= other.loose;
}

uint64_t Tablet::bytes() const {
  uint64_t total = 0;
  for (const Run& run : runs) total += run.bytes();
  return total;
}

absl::StatusOr<std::vector<Mark>> Tablet::Divide(uint64_t spacing, bool at_least_one) const {
  std::vector<Mark> marks;
  for (const Run& run : runs) {
    for (const Slice& slice : run.slices) {
      WT_RETURN_IF_ERROR(AddMarks(slice, spacing / (16 * runs.size()), marks));
    }
  }
  std::ranges::sort(marks, {}, [](const Mark& mark) { return std::tie(mark.key, mark.is_row); });

  std::vector<Mark> cuts;
  std::optional<Mark> last_possible;
  uint64_t before = 0;
  for (size_t i = 0; i < marks.size(); ++i) {
    const Mark& mark = marks[i];
    before += mark.bytes;
    const bool repeats = i + 1 < marks.size() && marks[i + 1].key == mark.key;
    if (repeats || !mark.is_row || mark.key == marks.front().key) continue;
    last_possible = {mark.key, before};
    if (before - (cuts.empty() ? 0 : cuts.back().bytes) >= spacing) cuts.push_back(*last_possible);
  }
  if (cuts.empty() && at_least_one && last_possible) cuts.push_back(*last_possible);
  return cuts;
}

absl::StatusOr<std::vector<std::string>> DivideRuns(std::span<const Run> runs,
                                                    uint64_t part_bytes) {
  const Tablet all{.runs = {runs.begin(), runs.end()}};
  std::vector<std::string> cuts;
  if (all.bytes() < 2 * part_bytes) return cuts;
  WT_ASSIGN_OR_RETURN(std::vector<Mark> marks, all.Divide(part_bytes, /*at_least_one=*/false));
  for (Mark& mark : marks) {
    if (all.bytes() - mark.bytes >= part_bytes / 2) cuts.push_back(std::move(mark.key));
  }
  return cuts;
}

}  // namespace widetable::internal
