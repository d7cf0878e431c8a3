#include "cloud/remote/attempts.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "cloud/wire/status.h"
#include "common/base/mutex.h"
#include "common/base/status.h"

namespace widetable::remote {

bool InvitesRetry(const absl::Status& status) { return wire::RetryDelayOf(status).has_value(); }

bool IsTransient(const absl::Status& status) {
  // The client cancels only what it no longer reads, so Cancelled is from a server that is
  // stopping.
  if (absl::IsUnavailable(status) || absl::IsAborted(status) || absl::IsDeadlineExceeded(status) ||
      absl::IsCancelled(status) || InvitesRetry(status)) {
    return true;
  }
  // A proxy that drops a stream shows as Internal, and so does a passing fault of Google's own.
  if (!absl::IsInternal(status)) return false;
  const std::string message = absl::AsciiStrToLower(status.message());
  return std::ranges::any_of(
      std::array{"rst_stream", "rst stream", "unexpected eos on data frame",
                 "authentication backend"},
      [&message](const char* words) { return absl::StrContains(message, words); });
}

absl::Status WithOutcome(const absl::Status& answer) {
  const bool open = IsTransient(answer) || absl::IsInternal(answer) || absl::IsUnknown(answer);
  return open ? internal::OutcomeUnknown(answer) : answer;
}

absl::Status WithOutcomeOfCall(const absl::Status& status) {
  // gRPC also gives this code when a response is too large, or a busy peer resets the stream.
  return absl::IsResourceExhausted(status) ? internal::OutcomeUnknown(status) : WithOutcome(status);
}

bool Attempts::AwaitNext(const absl::Status& failure, const std::stop_token& stop) {
  constexpr std::chrono::microseconds kLongestPause = std::chrono::seconds(5);
  // Clients that failed together must not come back together.
  std::random_device random;
  std::uniform_int_distribution<int64_t> micros(longest_pause_.count() / 2, longest_pause_.count());
  const std::chrono::microseconds pause =
      wire::RetryDelayOf(failure).value_or(std::chrono::microseconds(micros(random)));
  // That is checked first, since so long a pause might not fit in a deadline.
  if (pause >= std::chrono::years(10)) return false;
  const Deadline due = Clock::now() + pause;
  if (due >= deadline_) return false;
  internal::SleepUntil(due, stop);
  longest_pause_ = std::min(2 * longest_pause_, kLongestPause);
  return true;
}

}  // namespace widetable::remote
