#ifndef WIDETABLE_CLOUD_REMOTE_ATTEMPTS_H_
#define WIDETABLE_CLOUD_REMOTE_ATTEMPTS_H_

#include <chrono>
#include <stop_token>

#include "absl/status/status.h"
#include "cloud/remote/channel.h"

namespace widetable::remote {

// Whether the same request might succeed a moment later.
bool IsTransient(const absl::Status& status);

// The server's `answer` to a write, marked if its code leaves open whether the write took effect.
absl::Status WithOutcome(const absl::Status& answer);
// The same for the status of a whole call, which may come from gRPC and not from the server.
absl::Status WithOutcomeOfCall(const absl::Status& status);

// Spaces out the attempts at one thing, until its time is up.
class Attempts {
 public:
  explicit Attempts(std::chrono::milliseconds timeout) : deadline_(Clock::now() + timeout) {}

  Deadline deadline() const { return deadline_; }

  // Sleeps until the next attempt is due, or returns false at once if that would be too late. A
  // stop request cuts the sleep short.
  bool AwaitNext(const std::stop_token& stop = {});

 private:
  Deadline deadline_;
  std::chrono::microseconds longest_pause_ = std::chrono::milliseconds(10);
};

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_ATTEMPTS_H_
