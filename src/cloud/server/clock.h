#ifndef WIDETABLE_CLOUD_SERVER_CLOCK_H_
#define WIDETABLE_CLOUD_SERVER_CLOCK_H_

#include <chrono>

namespace widetable::server {

// The server only measures how long things take, so a change of the system's time must not matter.
using Clock = std::chrono::steady_clock;

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_CLOCK_H_
