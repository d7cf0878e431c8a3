#include "cloud/wire/times.h"

#include <cstdint>

#include "common/base/status.h"

namespace widetable::wire {
namespace {

constexpr int64_t kMaxSeconds = 315'576'000'000;

template <class Message>
void WriteMicros(std::chrono::microseconds micros, Message& out) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(micros);
  out.set_seconds(seconds.count());
  out.set_nanos(static_cast<int32_t>(std::chrono::nanoseconds(micros - seconds).count()));
}

template <class Message>
absl::StatusOr<std::chrono::microseconds> ReadMicros(const Message& message, int64_t least_seconds,
                                                     const char* what) {
  if (message.seconds() < least_seconds || message.seconds() > kMaxSeconds || message.nanos() < 0 ||
      message.nanos() >= 1'000'000'000) {
    return internal::InvalidArgument("%d s and %d ns is not %s", message.seconds(), message.nanos(),
                                     what);
  }
  return std::chrono::seconds(message.seconds()) +
         std::chrono::microseconds(message.nanos() / 1000);
}

}  // namespace

void ToWire(std::chrono::microseconds duration, v2::Duration& out) { WriteMicros(duration, out); }

absl::StatusOr<std::chrono::microseconds> FromWire(const v2::Duration& duration) {
  return ReadMicros(duration, 0, "a duration from 0 to 10,000 years");
}

void ToWire(Timestamp time, v2::Timestamp& out) { WriteMicros(time.time_since_epoch(), out); }

absl::StatusOr<Timestamp> FromWire(const v2::Timestamp& time) {
  WT_ASSIGN_OR_RETURN(const std::chrono::microseconds micros,
                      ReadMicros(time, -kMaxSeconds, "a time"));
  return Timestamp(micros);
}

}  // namespace widetable::wire
