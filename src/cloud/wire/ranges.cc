#include "cloud/wire/ranges.h"

#include "common/base/status.h"
#include "common/model/time.h"

namespace widetable::wire {
namespace {

// A ByteRange turns "after k" and "up to k" into bounds at "k\0". This turns them back.
Bound Shortened(std::string_view bytes, bool closed) {
  if (bytes.size() > 1 && bytes.back() == '\0') return {bytes.substr(0, bytes.size() - 1), !closed};
  return {bytes, closed};
}

}  // namespace

Bounds BoundsOf(const ByteRange& range) {
  Bounds bounds;
  if (!range.start().empty()) bounds.start = Shortened(range.start(), /*closed=*/true);
  if (range.end()) bounds.end = Shortened(*range.end(), /*closed=*/false);
  return bounds;
}

ByteRange RangeOf(const Bounds& bounds) {
  const auto& [start, end] = bounds;
  if (!start && !end) return ByteRange::All();
  if (!end) {
    return start->closed ? ByteRange::StartingAt(start->bytes) : ByteRange::After(start->bytes);
  }
  if (!start) return end->closed ? ByteRange::EndingAt(end->bytes) : ByteRange::Before(end->bytes);
  if (start->closed) {
    return end->closed ? ByteRange::Closed(start->bytes, end->bytes)
                       : ByteRange::RightOpen(start->bytes, end->bytes);
  }
  return end->closed ? ByteRange::LeftOpen(start->bytes, end->bytes)
                     : ByteRange::Open(start->bytes, end->bytes);
}

absl::Status ToWire(const TimeRange& range, v2::TimestampRange& out) {
  WT_RETURN_IF_ERROR(internal::CheckTimeRange(range));
  if (range.start) out.set_start_timestamp_micros(internal::Micros(*range.start));
  if (range.end) out.set_end_timestamp_micros(internal::Micros(*range.end));
  return absl::OkStatus();
}

TimeRange FromWire(const v2::TimestampRange& range) {
  const auto bound = [](int64_t micros) {
    return micros == 0 ? std::nullopt : std::optional(internal::FromMicros(micros));
  };
  return {bound(range.start_timestamp_micros()), bound(range.end_timestamp_micros())};
}

}  // namespace widetable::wire
