#ifndef WIDETABLE_CLOUD_WIRE_TIMES_H_
#define WIDETABLE_CLOUD_WIRE_TIMES_H_

#include <chrono>

#include "absl/status/statusor.h"
#include "cloud/wire/messages.h"
#include "widetable/timestamp.h"

namespace widetable::wire {

// FromWire rounds down to a microsecond. It is InvalidArgument for a duration that is negative, and
// for anything beyond 10,000 years.
void ToWire(std::chrono::microseconds duration, v2::Duration& out);
absl::StatusOr<std::chrono::microseconds> FromWire(const v2::Duration& duration);

void ToWire(Timestamp time, v2::Timestamp& out);
absl::StatusOr<Timestamp> FromWire(const v2::Timestamp& time);

}  // namespace widetable::wire

#endif  // WIDETABLE_CLOUD_WIRE_TIMES_H_
