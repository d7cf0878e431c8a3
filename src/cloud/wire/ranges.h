// What the mappings of mutations, filters and row sets share.
#ifndef WIDETABLE_CLOUD_WIRE_RANGES_H_
#define WIDETABLE_CLOUD_WIRE_RANGES_H_

#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "cloud/wire/messages.h"
#include "widetable/byte_range.h"
#include "widetable/timestamp.h"

namespace widetable::wire {

// One end of a range of keys, qualifiers or values. Each has a message of its own.
struct Bound {
  std::string_view bytes = {};
  bool closed = false;
};

struct Bounds {
  std::optional<Bound> start = std::nullopt;
  std::optional<Bound> end = std::nullopt;
};

// Views of `range`, which is not empty. A bound is never longer than the one it was built from, and
// never the empty string, to which the protocol gives other meanings.
Bounds BoundsOf(const ByteRange& range);
ByteRange RangeOf(const Bounds& bounds);

absl::Status ToWire(const TimeRange& range, v2::TimestampRange& out);
TimeRange FromWire(const v2::TimestampRange& range);

}  // namespace widetable::wire

#endif  // WIDETABLE_CLOUD_WIRE_RANGES_H_
