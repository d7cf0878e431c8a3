#ifndef WIDETABLE_TIMESTAMP_H_
#define WIDETABLE_TIMESTAMP_H_

#include <chrono>
#include <optional>

namespace widetable {

// Microseconds since 1970, UTC. A cell's timestamp is never negative.
using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;

// The system clock's time.
Timestamp Now();

// The times in [start, end). An absent bound is no bound. A range that holds no time, or has a
// negative bound, is InvalidArgument where it is used.
struct TimeRange {
  std::optional<Timestamp> start = std::nullopt;
  std::optional<Timestamp> end = std::nullopt;
};

}  // namespace widetable

#endif  // WIDETABLE_TIMESTAMP_H_
