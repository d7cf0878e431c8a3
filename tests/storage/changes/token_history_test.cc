// A change token belongs to one history of its database.

#include <string>

#include "gtest/gtest.h"
#include "storage/maintenance/maintenance.h"
#include "support/database_fixture.h"

namespace widetable::test {
namespace {

class TokenHistoryTest : public DatabaseFixture {
 protected:
  TokenHistoryTest() : DatabaseFixture({.families = {{"f"}}, .change_stream = ChangeStream{}}) {}

  // Returns the token that follows the write.
  ChangeToken Write(const Table& target, std::string_view key,
                    const WriteOptions& options = {}) const {
    machine.clock().Advance(std::chrono::seconds(1));
    Must(target.Apply(key, Mutation().Set("f", "q", "v"), options));
    return Must(ChangeToken::Parse(Must(target.CurrentChangeToken()).ToString()));
  }

  static absl::StatusOr<std::string> KeysAfter(const Table& source, const ChangeToken& token) {
    std::string keys;
    for (const absl::StatusOr<ChangeRecord>& record :
         source.ReadChanges({.start = token, .follow = false})) {
      if (!record.ok()) return record.status();
      if (record->kind == ChangeRecord::Kind::kMutation) keys += record->key;
    }
    return keys;
  }
};

TEST_F(TokenHistoryTest, ATokenWorksInACopyUpToWhereTheHistoriesPart) {
  const ChangeToken early = Write(table, "a");
  const ChangeToken last_shared = Write(table, "b");
  ASSERT_OK(internal::Backup(SimulatedMachine::kDirectory, "/backup", {}, machine.environment()));
  ASSERT_OK(internal::Restore("/backup", "/restored", machine.environment()));
  const ChangeToken of_original = Write(table, "c");
  for (const char* directory : {"/backup", "/restored"}) {
    const Table copy = Must(Must(machine.OpenAt(directory)).OpenTable("t"));
    EXPECT_STATUS(KeysAfter(copy, of_original), kOutOfRange);
    const ChangeToken of_copy = Write(copy, "x");
    Write(copy, "y");
    EXPECT_EQ(Must(KeysAfter(copy, early)), "bxy");
    EXPECT_EQ(Must(KeysAfter(copy, last_shared)), "xy");
    EXPECT_EQ(Must(KeysAfter(copy, of_copy)), "y");
    EXPECT_STATUS(KeysAfter(copy, of_original), kOutOfRange, "another copy");
    EXPECT_STATUS(KeysAfter(table, of_copy), kOutOfRange, "another copy");
  }
}

TEST_F(TokenHistoryTest, ATokenIsRefusedOnceAPowerCutHasTakenItsCommitBack) {
  const ChangeToken synced = Write(table, "a", {.sync = true});
  const ChangeToken unsynced = Write(table, "b");
  int losses = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Table recovered = Must(Must(machine.AfterPowerCut(seed).Open()).OpenTable("t"));
    const bool lost = Must(recovered.ReadRow("b")).empty();
    Write(recovered, "x");
    Write(recovered, "y");
    EXPECT_EQ(Must(KeysAfter(recovered, synced)), lost ? "xy" : "bxy");
    if (lost) {
      ++losses;
      EXPECT_STATUS(KeysAfter(recovered, unsynced), kOutOfRange);
    } else {
      EXPECT_EQ(Must(KeysAfter(recovered, unsynced)), "xy");
    }
  }
  EXPECT_GT(losses, 0);
  EXPECT_LT(losses, 20);
}

TEST_F(TokenHistoryTest, AFreshTokenOfAnIdleOriginalSkipsNothingThatExpiredInACopy) {
  Write(table, "a");
  ASSERT_OK(internal::Backup(SimulatedMachine::kDirectory, "/backup", {}, machine.environment()));
  const Table copy = Must(Must(machine.OpenAt("/backup")).OpenTable("t"));
  Write(copy, "x");
  machine.clock().Advance(2 * ChangeStream().retention);
  EXPECT_STATUS(KeysAfter(copy, Must(table.CurrentChangeToken())), kOutOfRange);
}

TEST_F(TokenHistoryTest, ATokenOutlastsManyRestarts) {
  const ChangeToken token = Write(table, "a");
  for (int restart = 0; restart < 50; ++restart) {
    restart % 2 == 0 ? Reopen() : ReopenAfterDeath();
    Write(table, "b");
  }
  EXPECT_EQ(Must(KeysAfter(table, token)), std::string(50, 'b'));
}

}  // namespace

}  // namespace widetable::test
