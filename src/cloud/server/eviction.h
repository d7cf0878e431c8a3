// Which calls to end when their clients stop reading. It only decides, and so is tested alone.
#ifndef WIDETABLE_CLOUD_SERVER_EVICTION_H_
#define WIDETABLE_CLOUD_SERVER_EVICTION_H_

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cloud/server/clock.h"
#include "cloud/server/memory_limits.h"

namespace widetable::server {

// What is known of one call.
struct CallState {
  using Duration = Clock::duration;

  // Whether its handler is waiting for the client, and how long it has done so in all.
  bool waits_for_client = false;
  Duration total_wait = {};
  // Whether it is a read, which its client can resume.
  bool resumable = true;
  // Whether a memtable was flushed after it was first seen waiting, so that it may be pinning one.
  bool outlived_flush = false;
  // Whether its handler has returned.
  bool finished = false;
  // The responses that the client has yet to take, and for how long it has taken none.
  size_t backlog_bytes = 0;
  Duration stalled_for = {};
  // Whether it has memory reserved for a large value, and for how long it has been waiting for any.
  bool holds_value_memory = false;
  Duration memory_wait = {};
  // Names its connection. It may be left empty if there are too few calls to fill one.
  std::string peer = {};
};

struct MemoryPressure {
  size_t pinned_bytes = 0;
  bool value_memory_wanted = false;
};

// Each function takes the calls oldest first, and returns positions among them.

// The scans whose handlers are to return. The clients resume them.
std::vector<size_t> ScansToStop(std::span<const CallState> calls, const MemoryPressure& pressure,
                                const MemoryLimits& limits,
                                std::chrono::milliseconds stall_timeout);

// The scan that is to give its thread to a new call, when there is no other.
std::optional<size_t> ScanToDisplace(std::span<const CallState> calls);

// The finished calls whose responses are to be dropped, because they take too much memory or fill
// their connection. It is the last resort, because not every client retries after half a message.
std::vector<size_t> CallsToAbort(std::span<const CallState> calls, const MemoryLimits& limits);

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_EVICTION_H_
