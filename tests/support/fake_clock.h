#ifndef WIDETABLE_TESTS_SUPPORT_FAKE_CLOCK_H_
#define WIDETABLE_TESTS_SUPPORT_FAKE_CLOCK_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>

#include "widetable/timestamp.h"

namespace widetable::test {

// The time that is `microseconds` after 1970.
constexpr Timestamp At(std::int64_t microseconds) {
  return Timestamp(std::chrono::microseconds(microseconds));
}

// A clock for Options::clock that moves only when told. Copies share one time, and any thread may
// use them.
class FakeClock {
 public:
  static constexpr Timestamp kStart = At(1'000'000'000'000);

  explicit FakeClock(Timestamp start = kStart)
      : microseconds_(
            std::make_shared<std::atomic<std::int64_t>>(start.time_since_epoch().count())) {}

  Timestamp operator()() const { return At(*microseconds_); }
  void Set(Timestamp time) const { *microseconds_ = time.time_since_epoch().count(); }
  // `step` may be negative.
  void Advance(std::chrono::microseconds step) const { *microseconds_ += step.count(); }

 private:
  std::shared_ptr<std::atomic<std::int64_t>> microseconds_;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_FAKE_CLOCK_H_
