// Clients that stop reading, and clients that ask for more memory than there is.

#include <list>
#include <memory>
#include <string>
#include <thread>

#include "cloud/server/server_fixture.h"
#include "gtest/gtest.h"

namespace widetable::server {
namespace {

class StallTest : public ServerTest {
 protected:
  // A scan that has begun, and whose client reads no more.
  void Stall() { ASSERT_TRUE(stalled.emplace_back(*data).Read()); }

  // Returns how many the server ended. The others must be whole.
  int FinishStalled(int rows) {
    int ended = 0;
    for (Scan& scan : stalled) {
      const absl::Status status = scan.Finish();
      if (status.ok()) {
        EXPECT_EQ(scan.rows(), rows);
      } else {
        EXPECT_STATUS(status, kUnavailable);
        ++ended;
      }
    }
    stalled.clear();
    return ended;
  }

  uint64_t PinnedBytes() const { return Must(database.GetStatistics()).pinned_memory_bytes; }

  std::list<Scan> stalled;
};

TEST_F(StallTest, AScanEndsAfterTheTimeoutAndLetsGoOfItsMemory) {
  WriteManyRows();
  Must(table.Apply("unflushed", Mutation().Set("f", "q", "v")));
  Start({.stall_timeout = 300ms});
  Stall();
  Must(database.Flush());
  EXPECT_TRUE(Eventually([&] { return PinnedBytes() == 0; }));
  // The status comes from the handler, after whole responses, and not from a reset.
  EXPECT_STATUS(stalled.front().Finish(), kUnavailable, "resume it");
}

TEST_F(StallTest, StalledScansDoNotLockOthersOut) {
  WriteManyRows();
  Start({.max_calls = 4, .stall_timeout = 1h});
  for (int i = 0; i < 4; ++i) Stall();
  EXPECT_TRUE(Eventually([&] { return Ping().ok(); }));
  EXPECT_OK(Apply("k", Mutation().DeleteRow()));
  EXPECT_EQ(FinishStalled(kManyRows), 1);
}

// The client has its next call queued behind them.
TEST_F(StallTest, EndedScansDoNotFillTheirConnection) {
  for (int i = 0; i < 100; ++i) {
    Must(table.Apply(test::NumberedKey(i), Mutation().Set("f", "q", std::string(30'000, 'v'))));
  }
  Start({.stall_timeout = 100ms});
  for (int i = 0; i < 100; ++i) stalled.emplace_back(*data);
  EXPECT_OK(Ping());
  EXPECT_GT(FinishStalled(100), 0);
}

TEST_F(StallTest, ScansThatPinTooManyMemtablesAreEnded) {
  constexpr size_t kBudget = 16 * kMebibyte;
  Open({.memory_budget = kBudget});
  WriteManyRows();
  Start({.memory_budget = kBudget, .stall_timeout = 1h});
  for (int round = 0; round < 7; ++round) {
    const Mutation mutation = Mutation().Set("g", "q", std::string(10'000, 'v'));
    for (int i = 0; i < 130; ++i) Must(table.Apply(test::NumberedKey(i), mutation));
    Stall();
    Must(database.Flush());
  }
  EXPECT_TRUE(Eventually([&] {
    Must(table.Apply(test::NumberedKey(0), Mutation().DeleteFamily("g")));
    Must(database.Flush());
    return PinnedBytes() <= kBudget / 3;
  }));
  EXPECT_GT(FinishStalled(kManyRows), 0);
}

TEST_F(StallTest, ScansTakeTurnsAtLargeValues) {
  constexpr int kRows = 3;
  for (int i = 0; i < kRows; ++i) {
    Must(table.Apply(test::NumberedKey(i), Mutation().Set("f", "q", std::string(4 << 20, 'v'))));
  }
  Must(table.Apply(test::NumberedKey(0), Mutation().Set("g", "small", "v")));
  for (const bool flushed : {false, true}) {
    if (flushed) Must(database.Flush());
    Start({.memory_budget = 8 * kMebibyte, .stall_timeout = 1h});
    Stall();
    EXPECT_OK(Scan(*data, Filter::Family("g")).Finish());
    // There is memory for one such value, so this scan can finish only if the other is ended.
    Scan second(*data);
    EXPECT_OK(second.Finish());
    EXPECT_EQ(second.rows(), kRows);
    EXPECT_EQ(FinishStalled(kRows), 1);
  }
}

TEST_F(StallTest, RequestsBeyondTheBudgetWaitAndAreAllApplied) {
  Start({.write = {}, .memory_budget = 8 * kMebibyte});
  constexpr int kWriters = 12;
  {
    std::list<std::jthread> writers;
    for (int i = 0; i < kWriters; ++i) {
      writers.emplace_back([&, i] {
        EXPECT_OK(Apply(test::NumberedKey(i), Mutation().Set("f", "q", std::string(3 << 20, 'v'))));
      });
    }
  }
  Scan scan(*data);
  EXPECT_OK(scan.Finish());
  EXPECT_EQ(scan.rows(), kWriters);
}

TEST_F(StallTest, RequestsThatNeverArriveDoNotHoldUpWrites) {
  Start({.drain_time = 0s, .memory_budget = 8 * kMebibyte});
  using Writer = grpc::ClientReaderWriter<admin::Empty, admin::Empty>;
  std::list<grpc::ClientContext> contexts;
  std::list<std::unique_ptr<Writer>> silent;
  for (int i = 0; i < 2; ++i) {
    silent.emplace_back(
        grpc::internal::ClientReaderWriterFactory<admin::Empty, admin::Empty>::Create(
            channel.get(),
            {"/google.bigtable.v2.Bigtable/MutateRow", grpc::internal::RpcMethod::BIDI_STREAMING},
            &contexts.emplace_back()));
  }
  ASSERT_OK(Ping());
  EXPECT_OK(Apply("k", Mutation().DeleteRow()));
  server->Stop();
  for (const auto& call : silent) EXPECT_STATUS(wire::FromWire(call->Finish()), kUnavailable);
}

}  // namespace
}  // namespace widetable::server
