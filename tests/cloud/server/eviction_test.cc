#include "cloud/server/eviction.h"

#include <chrono>
#include <cstddef>
#include <optional>
#include <stop_token>
#include <vector>

#include "cloud/server/memory_pool.h"
#include "gtest/gtest.h"

namespace widetable::server {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using Positions = std::vector<size_t>;

constexpr MemoryLimits kRoomy = {.pinned_bytes = 100, .backlog_bytes = 100, .waiting_scans = 3};
const CallState kBusy = {.total_wait = 1h};
const CallState kSlow = {.waits_for_client = true, .total_wait = 5s, .stalled_for = 10ms};
const CallState kSlowWithValue = {
    .waits_for_client = true, .total_wait = 5s, .stalled_for = 10ms, .holds_value_memory = true};
const CallState kStalledWithValue = {
    .waits_for_client = true, .total_wait = 5s, .stalled_for = 5s, .holds_value_memory = true};

TEST(EvictionTest, SlowScansGoOnUnlessSomethingIsShort) {
  const std::vector calls = {kBusy, kSlowWithValue, kSlow, kSlow, kStalledWithValue};
  EXPECT_EQ(ScansToStop(calls, {}, kRoomy, 30s), Positions{});
  EXPECT_EQ(ScansToStop(calls, {}, kRoomy, 5s), Positions{4});
  EXPECT_EQ(ScansToStop(calls, {.value_memory_wanted = true}, kRoomy, 30s), Positions{4});
  EXPECT_EQ(ScansToStop(std::vector(4, kSlow), {}, kRoomy, 30s), Positions{0});
}

TEST(EvictionTest, TheOlderHalfOfTheScansThatMayPinMemtablesGo) {
  const CallState pinning = {.waits_for_client = true, .outlived_flush = true};
  const CallState write = {.waits_for_client = true, .resumable = false, .outlived_flush = true};
  const std::vector calls = {write, kSlow, pinning, pinning, pinning};
  EXPECT_EQ(ScansToStop(calls, {.pinned_bytes = 100}, kRoomy, 30s), Positions{});
  EXPECT_EQ(ScansToStop(calls, {.pinned_bytes = 101}, kRoomy, 30s), (Positions{2, 3}));
}

TEST(EvictionTest, OnlyAWaitingScanGivesUpItsThread) {
  const CallState queued = {.memory_wait = 1s};
  EXPECT_EQ(ScanToDisplace(std::vector{kBusy, kSlowWithValue}), std::nullopt);
  EXPECT_EQ(ScanToDisplace(std::vector{queued, kSlow, kSlow}), 1U);
  EXPECT_EQ(ScanToDisplace(std::vector{queued, queued, kBusy}), 1U);
}

TEST(EvictionTest, TheOldestBacklogsAreDroppedBeyondTheLimit) {
  const CallState left = {.finished = true, .backlog_bytes = 40, .stalled_for = 5s};
  const CallState fresh = {.finished = true, .backlog_bytes = 500};
  const CallState huge = {.finished = true, .backlog_bytes = 500, .stalled_for = 5s};
  EXPECT_EQ(CallsToAbort(std::vector{left, left, left, fresh}, kRoomy), Positions{0});
  EXPECT_EQ(CallsToAbort(std::vector{huge}, kRoomy), Positions{});
}

// With a stop already requested, GrowTo says whether it would have had to wait.
TEST(MemoryPoolTest, OnlyTheOldestReservationMayExceedTheCapacity) {
  std::stop_source no_waiting;
  no_waiting.request_stop();
  MemoryPool pool(100);
  MemoryPool::Reservation first(pool);
  MemoryPool::Reservation second(pool);
  EXPECT_TRUE(first.GrowTo(60, no_waiting.get_token()));
  EXPECT_TRUE(second.GrowTo(40, no_waiting.get_token()));
  EXPECT_FALSE(second.GrowTo(41, no_waiting.get_token()));
  EXPECT_EQ(second.bytes(), 40U);
  EXPECT_TRUE(first.GrowTo(500, no_waiting.get_token()));
  first.Release();
  EXPECT_TRUE(second.GrowTo(500, no_waiting.get_token()));
  EXPECT_FALSE(first.GrowTo(1, no_waiting.get_token()));
}

}  // namespace
}  // namespace widetable::server
