#ifndef WIDETABLE_CLOUD_SERVER_MEMORY_LIMITS_H_
#define WIDETABLE_CLOUD_SERVER_MEMORY_LIMITS_H_

#include <algorithm>
#include <cstddef>

namespace widetable::server {

// As at Google's front ends. A client queues the calls beyond it, and so is not refused.
inline constexpr int kCallsPerConnection = 100;

// How ServerOptions::memory_budget is divided. Scans and writes have shares of their own, so that
// no write waits for a client that has stopped reading.
struct MemoryLimits {
  // The memtables that only scans and snapshots still keep. One scan can keep 30% of a database's
  // budget, and must not be ended for that alone.
  size_t pinned_bytes = 0;
  // The copies of large values in scans, and of large requests.
  size_t value_bytes = 0;
  size_t request_bytes = 0;
  // Responses that wait for their clients after their handlers have returned.
  size_t backlog_bytes = 0;
  // Scans that wait for their clients. Each has about half a MiB of small buffers.
  size_t waiting_scans = 0;
  // Requests that arrive at once.
  size_t uploads = 0;

  static MemoryLimits Divide(size_t budget) {
    constexpr size_t kMiB = size_t{1} << 20;
    return {.pinned_bytes = budget / 3,
            .value_bytes = budget / 4,
            .request_bytes = budget / 4,
            .backlog_bytes = budget / 4,
            .waiting_scans = budget / (2 * kMiB),
            .uploads = std::clamp<size_t>(budget / (64 * kMiB), 2, 16)};
  }
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_MEMORY_LIMITS_H_
