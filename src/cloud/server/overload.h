#ifndef WIDETABLE_CLOUD_SERVER_OVERLOAD_H_
#define WIDETABLE_CLOUD_SERVER_OVERLOAD_H_

#include <chrono>
#include <string>

#include "absl/status/status.h"
#include "cloud/wire/status.h"

namespace widetable::server {

// For a call that was refused before it did anything. Every client retries this code, and the delay
// tells it that even a write may be sent again.
inline absl::Status Overloaded(const std::string& reason) {
  return wire::WithRetryDelay(absl::UnavailableError(reason), std::chrono::milliseconds(100));
}

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_OVERLOAD_H_
