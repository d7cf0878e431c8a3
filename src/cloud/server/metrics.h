#ifndef WIDETABLE_CLOUD_SERVER_METRICS_H_
#define WIDETABLE_CLOUD_SERVER_METRICS_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/server/clock.h"
#include "cloud/server/methods.h"
#include "widetable/database.h"
#include "widetable/replication.h"

namespace widetable::server {

// Counts a server's calls. Thread-safe.
class CallMetrics {
 public:
  // `method` is one of AllMethods(), or null for a call of any other.
  void Count(const Method* method, absl::StatusCode code, Clock::duration time);
  // In Prometheus's text format, for the methods that have been called.
  std::string ToText() const;

 private:
  static constexpr size_t kCodes = static_cast<size_t>(absl::StatusCode::kUnauthenticated) + 1;
  static constexpr std::array<double, 11> kBoundsInSeconds = {
      0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10};

  struct Counts {
    std::array<std::atomic<std::uint64_t>, kCodes> by_code;
    // The last is for the calls beyond every bound.
    std::array<std::atomic<std::uint64_t>, kBoundsInSeconds.size() + 1> by_time;
    std::atomic<std::int64_t> nanoseconds;
  };

  std::vector<Counts> counts_ = std::vector<Counts>(AllMethods().size() + 1);
};

// The state of each index, in the same format.
absl::StatusOr<std::string> IndexMetrics(const Database& database);
std::string ReplicationMetrics(const ReplicationStatus& status);

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_METRICS_H_
