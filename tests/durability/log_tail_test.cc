// The end of the log, where damage looks like a write that a crash cut short.

#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/maintenance/maintenance.h"
#include "support/database_fixture.h"

namespace widetable::test {
namespace {

class LogTailTest : public DatabaseFixture {
 protected:
  // Returns a machine for each byte of the last commit, on which that byte is damaged.
  std::vector<SimulatedMachine> DamageLastCommit(const WriteOptions& options) {
    Must(table.Apply("key", Mutation().Set("f", "q", "old", At(1)), {.sync = true}));
    const std::string name = machine.Names(".wal").front();
    const std::size_t start = machine.Files()[name].size();
    Must(table.Apply("key", Mutation().Set("f", "q", "new", At(1)), options));
    const std::string log = machine.Files()[name];
    std::vector<SimulatedMachine> machines;
    for (std::size_t offset = start; offset < log.size(); ++offset) {
      std::string damaged = log;
      damaged[offset] ^= 4;
      machines.push_back(machine.AfterProcessDeath());
      machines.back().disk().Replace(SimulatedMachine::PathOf(name), damaged);
    }
    EXPECT_GT(machines.size(), 40);
    return machines;
  }

  static VerifyReport Verify(const SimulatedMachine& host) {
    return Must(internal::Verify(SimulatedMachine::kDirectory, host.environment()));
  }
};

TEST_F(LogTailTest, DamageToTheLastSyncedCommitIsDataLoss) {
  for (SimulatedMachine& damaged : DamageLastCommit({.sync = true})) {
    EXPECT_EQ(Verify(damaged).problems.size(), 1);
    EXPECT_STATUS(damaged.OpenReadOnly(), kDataLoss, ".wal");
    EXPECT_STATUS(damaged.Open(), kDataLoss, ".wal");
  }
}

TEST_F(LogTailTest, ATailThatIsDroppedIsReported) {
  for (SimulatedMachine& damaged : DamageLastCommit({.sync = false})) {
    EXPECT_GT(Verify(damaged).dropped_log_bytes, 40);
    std::vector<Event::Kind> events;
    const Database opened =
        Must(damaged.Open({.on_event = [&](const Event& event) { events.push_back(event.kind); }}));
    EXPECT_THAT(events, testing::Contains(Event::Kind::kLogTailDropped));
    EXPECT_EQ(CellsText(Must(opened.OpenTable("t")).ReadRow("key")), "f:q@1=old");
  }
}

TEST_F(LogTailTest, ASoundLogHasNoTail) {
  for (int commit = 0; commit < 40; ++commit) {
    ASSERT_OK(table.Apply("key", Mutation().Set("f", "q", "v"), {.sync = true}));
  }
  EXPECT_EQ(Verify(machine.AfterProcessDeath()).dropped_log_bytes, 0);
}

}  // namespace

}  // namespace widetable::test
