#include "common/model/key_range.h"

#include <algorithm>
#include <utility>

#include "common/base/status.h"
#include "widetable/limits.h"

namespace widetable::internal {

ByteRange KeyRange::ToOwned() const {
  return end ? ByteRange::RightOpen(start, *end) : ByteRange::StartingAt(start);
}

std::vector<KeyRange> Unite(std::vector<KeyRange> ranges) {
  std::ranges::sort(ranges, {}, &KeyRange::start);
  std::vector<KeyRange> united;
  for (const KeyRange& range : ranges) {
    if (united.empty() || (united.back().end && *united.back().end < range.start)) {
      united.push_back(range);
    } else if (!united.back().Covers(range)) {
      united.back().end = range.end;
    }
  }
  return united;
}

std::span<const KeyRange> Overlapping(std::span<const KeyRange> ranges, const KeyRange& range) {
  const auto first = std::ranges::partition_point(
      ranges, [&](const KeyRange& other) { return !other.EndsAfter(range.start); });
  return {first, std::partition_point(first, ranges.end(), [&](const KeyRange& other) {
            return range.EndsAfter(other.start);
          })};
}

void AppendRange(std::string& out, const KeyRange& range) {
  AppendSized(out, range.start);
  AppendSized(out, range.end.value_or(""));  // No stored range is empty, so none ends at "".
}

KeyRange ReadRange(ByteReader& in) {
  KeyRange range{.start = in.Sized()};
  if (const std::string_view end = in.Sized(); !end.empty()) range.end = end;
  if (range.empty()) in.Fail();
  return range;
}

absl::Status CheckRowKey(std::string_view key) {
  if (key.empty()) return InvalidArgument("a row key may not be empty");
  if (key.size() > kMaxRowKeyBytes) {
    return InvalidArgument("the row key %s is %d bytes long, and the limit is %d (kMaxRowKeyBytes)",
                           Quote(key), key.size(), kMaxRowKeyBytes);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<RowRange>> PlanRanges(const RowSet& rows, const ScanOptions& options) {
  std::vector<RowRange> of_keys;
  of_keys.reserve(rows.keys().size());
  for (const std::string& key : rows.keys()) {
    WT_RETURN_IF_ERROR(CheckRowKey(key));
    of_keys.push_back(RowRange::Closed(key, key));
  }
  std::vector<KeyRange> wanted;
  wanted.reserve(of_keys.size() + rows.ranges().size());
  for (const RowRange& range : of_keys) wanted.push_back(KeyRange::Of(range));
  for (const RowRange& range : rows.ranges()) {
    WT_RETURN_IF_ERROR(range.status());
    wanted.push_back(KeyRange::Of(range));
  }
  std::ranges::sort(wanted, {}, &KeyRange::start);

  RowRange remaining = RowRange::All();
  if (const auto& key = options.resume_after) {
    remaining = options.reversed ? RowRange::Before(*key) : RowRange::After(*key);
  }
  std::vector<RowRange> ranges;
  for (size_t i = 0; i < wanted.size();) {
    KeyRange merged = wanted[i];
    for (++i; i < wanted.size() && merged.EndsAfter(wanted[i].start); ++i) {
      if (!merged.Covers(wanted[i])) merged.end = wanted[i].end;
    }
    merged = merged.Intersect(KeyRange::Of(remaining));
    if (!merged.empty()) ranges.push_back(merged.ToOwned());
  }
  if (options.reversed) std::ranges::reverse(ranges);
  return ranges;
}

}  // namespace widetable::internal
