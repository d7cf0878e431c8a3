#include "common/model/column_set.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace widetable::internal {

ColumnSet::Range ColumnSet::Range::Of(std::string_view family, const KeyRange& qualifiers) {
  return {std::string(family), std::string(qualifiers.start),
          std::optional<std::string>(qualifiers.end), qualifiers.IsSingleKey()};
}

ColumnSet::ColumnSet(std::vector<Range> ranges) {
  std::ranges::sort(ranges, {},
                    [](const Range& range) { return std::tie(range.family, range.start); });
  for (Range& range : ranges) {
    if (range.qualifiers().empty()) continue;
    Range* last = ranges_.empty() ? nullptr : &ranges_.back();
    if (last == nullptr || last->family != range.family ||
        !last->qualifiers().EndsAfter(range.start)) {
      ranges_.push_back(std::move(range));
      continue;
    }
    had_overlaps_ = true;
    if (!last->qualifiers().Covers(range.qualifiers())) last->end = std::move(range.end);
    last->single = last->qualifiers().IsSingleKey();
  }
  most_columns_ = std::ranges::all_of(ranges_, &Range::single) ? ranges_.size() : UINT64_MAX;
}

bool ColumnSet::HasFamily(std::string_view family) const {
  const Range* range = RangeFrom(family, "");
  return range != nullptr && range->family == family;
}

const ColumnSet::Range* ColumnSet::RangeFrom(std::string_view family,
                                             std::string_view qualifier) const {
  const auto found = std::ranges::partition_point(ranges_, [&](const Range& range) {
    const int order = CompareNames(range.family, family);
    return order != 0 ? order < 0 : range.end && CompareNames(*range.end, qualifier) <= 0;
  });
  return found != ranges_.end() ? &*found : nullptr;
}

ColumnSet ColumnSet::Intersect(const ColumnSet& other) const {
  std::vector<Range> common;
  const Range* const end = other.ranges_.data() + other.ranges_.size();
  for (const Range& range : ranges_) {
    for (const Range* theirs = other.RangeFrom(range.family, range.start);
         theirs != nullptr && theirs != end && theirs->family == range.family &&
         range.qualifiers().EndsAfter(theirs->start);
         ++theirs) {
      common.push_back(Range::Of(range.family, range.qualifiers().Intersect(theirs->qualifiers())));
    }
  }
  return ColumnSet(std::move(common));
}

}  // namespace widetable::internal
