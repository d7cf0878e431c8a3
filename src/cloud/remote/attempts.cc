#include "cloud/remote/attempts.h"

#include <algorithm>
#include <cstdint>
#include <random>

#include "absl/strings/match.h"
#include "common/base/mutex.h"
#include "common/base/status.h"

namespace widetable::remote {

bool IsTransient(const absl::Status& status) {
  // The client cancels only what it no longer reads, so Cancelled is from a server that is
  // stopping. A proxy that drops a stream shows as Internal.
  return absl::IsUnavailable(status) || absl::IsAborted(status) ||
         absl::IsDeadlineExceeded(status) || absl::IsCancelled(status) ||
         (absl::IsInternal(status) && absl::StrContains(status.message(), "RST_STREAM"));
}

absl::Status WithOutcome(const absl::Status& answer) {
  const bool open = IsTransient(answer) || absl::IsInternal(answer) || absl::IsUnknown(answer);
  return open ? internal::OutcomeUnknown(answer) : answer;
}

absl::Status WithOutcomeOfCall(const absl::Status& status) {
  // gRPC also gives this code when a response is too large, or a busy peer resets the stream.
  return absl::IsResourceExhausted(status) ? internal::OutcomeUnknown(status) : WithOutcome(status);
}

bool Attempts::AwaitNext(const std::stop_token& stop) {
  constexpr std::chrono::microseconds kLongestPause = std::chrono::seconds(5);
  // Clients that failed together must not come back together.
  std::random_device random;
  std::uniform_int_distribution<int64_t> micros(longest_pause_.count() / 2, longest_pause_.count());
  const Deadline due = Clock::now() + std::chrono::microseconds(micros(random));
  if (due >= deadline_) return false;
  internal::SleepUntil(due, stop);
  longest_pause_ = std::min(2 * longest_pause_, kLongestPause);
  return true;
}

}  // namespace widetable::remote
