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

// Whether the server has refused a call with the word that it may be sent again, whatever it does.
bool InvitesRetry(const absl::Status& status);

// Spaces out the attempts at one thing, until its time is up.
class Attempts {
 public:
  explicit Attempts(std::chrono::milliseconds timeout) : deadline_(Clock::now() + timeout) {}

  Deadline deadline() const { return deadline_; }

  // Sleeps until the next attempt is due, or returns false at once if that would be too late. The
  // server may have said in `failure` when that is. A stop request cuts the sleep short.
  bool AwaitNext(const absl::Status& failure, const std::stop_token& stop = {});

 private:
  Deadline deadline_;
  std::chrono::microseconds longest_pause_ = std::chrono::milliseconds(10);
};

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_ATTEMPTS_H_
