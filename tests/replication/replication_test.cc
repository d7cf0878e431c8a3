#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/maintenance/maintenance.h"
#include "support/model.h"
#include "support/random.h"
#include "support/row_text.h"
#include "support/simulated_cluster.h"
#include "widetable/index.h"
#include "widetable/ingest.h"

namespace widetable::test {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using testing::HasSubstr;
using State = ReplicationStatus::State;

Mutation Value(std::string_view value) { return Mutation().Set("f", "q", value); }
std::string Keys(const SimulatedCluster& cluster) {
  return KeysText(cluster.table().ReadRows(RowRange::All()));
}

// The keys of the records after `token`, which moves on by `most` of them.
std::string Consume(const Table& table, ChangeToken& token, int most = 100) {
  std::string keys;
  for (const absl::StatusOr<ChangeRecord>& record :
       table.ReadChanges({.start = token, .follow = false})) {
    if (!record.ok()) return record.status().ToString();
    keys += record->key;
    token = Must(ChangeToken::Parse(record->token.ToString()));
    if (--most == 0) break;
  }
  return keys;
}

// The contents of its files whose names end so.
std::string Saved(const SimulatedCluster& cluster, std::string_view suffix) {
  std::string text;
  for (const std::string& name : cluster.machine.Names(suffix))
    text += cluster.machine.Files().at(name);
  return text;
}

SimulatedMachine WithSystemClockAhead(std::chrono::microseconds ahead) {
  SimulatedMachine machine;
  machine.UseSystemClock();
  machine.clock().Advance(ahead);
  return machine;
}

class ReplicationTest : public testing::Test {
 protected:
  ReplicationTest() {
    Must(a.database().CreateTable(
        "t", {.families = {{"f"}, {"last", GcRule::MaxVersions(1)}, {"brief", GcRule::MaxAge(1h)}},
              .change_stream = ChangeStream()}));
    Must(a.database().CreateTable("counts", {.families = {{"f"}, {"sum", {}, Aggregation::kSum}}}));
  }
  SimulatedCluster& Join(bool standby) {
    SimulatedCluster& cluster =
        b.emplace(internal::ReplicaOptions{.name = "b", .join = true, .standby = standby});
    Settle({&a, &cluster});
    return cluster;
  }

  SimulatedCluster a{{.name = "a"}};
  std::optional<SimulatedCluster> b;
};

TEST_F(ReplicationTest, SeedingResumesAfterAPowerCutAndCountsNothingTwice) {
  Mutation wide;
  for (int i = 0; i < 300; ++i) wide.AddToCell("sum", std::to_string(i), i, At(0));
  for (const char* key : {"r1", "r2", "r3"}) Must(a.table("counts").Apply(key, wide));
  SimulatedCluster joiner({.name = "b", .join = true, .standby = true, .answer_bytes = 500});
  int rounds = 0;
  for (; !joiner.active(); ++rounds) {
    EXPECT_STATUS(joiner.database().OpenTable("t"), kUnavailable, "seeded");
    EXPECT_STATUS(joiner.database().ListTables(), kUnavailable);
    ASSERT_LT(rounds, 200);
    joiner.PullOnce(a);
    joiner.PullOnce(a);
    Must(a.table("counts").Apply("r1", Mutation().AddToCell("sum", "0", 1, At(0))));
    if (rounds % 3 != 0) Must(joiner.database().Flush());
    joiner.Restart(joiner.machine.AfterPowerCut(rounds));
  }
  EXPECT_GT(rounds, 5);
  joiner.PullAll(a);
  EXPECT_EQ(FirstDifference(Must(ReadTables(a.database())), Must(ReadTables(joiner.database()))),
            "");
}

TEST_F(ReplicationTest, ALeaderThatIsDeposedStopsSeeding) {
  SimulatedCluster& standby = Join(true);
  SimulatedCluster joiner({.name = "c", .join = true, .standby = true, .answer_bytes = 1});
  for (int i = 0; i < 2; ++i) joiner.PullOnce(a);
  standby.PullAll(a);
  Must(PromoteCluster(standby.database()));
  Settle({&a, &standby});
  EXPECT_TRUE(joiner.PullOnce(standby));
  EXPECT_FALSE(joiner.PullOnce(a));
  joiner.PullAll(standby);
  EXPECT_TRUE(joiner.active());
}

TEST_F(ReplicationTest, AMessageThatIsCutShortChangesNothing) {
  const SimulatedCluster& standby = Join(true);
  Must(a.table().Apply("r", Value("v")));
  const std::string request = Must(standby.replica().MakeRequest());
  const std::string answer = a.Answer(request);
  for (size_t size = 0; size < request.size(); ++size)
    EXPECT_FALSE(a.replica().Answer(request.substr(0, size), {}, {}).ok());
  for (size_t size = 0; size < answer.size(); ++size)
    EXPECT_FALSE(standby.replica().Accept(answer.substr(0, size)).ok());
  EXPECT_EQ(Keys(standby), "");
  EXPECT_TRUE(Must(standby.replica().Accept(answer)));
  EXPECT_EQ(Keys(standby), "r");
}

TEST_F(ReplicationTest, ADatabaseWithOtherDataIsRefused) {
  SimulatedMachine machine;
  const Database other = Must(machine.Open());
  Must(other.CreateTable("own", {}));
  internal::Replica& replica = *internal::Access::BackendOf(other).replica();
  EXPECT_STATUS(replica.Start({.name = "b", .join = true}), kFailedPrecondition, "\"own\"");
  Must(replica.Start({.name = "b"}));
  EXPECT_STATUS(a.replica().Answer(Must(replica.MakeRequest()), {}, {}), kFailedPrecondition,
                "--join");
  EXPECT_STATUS(replica.Start({.name = "c"}), kFailedPrecondition, "is cluster \"b\"");
}

TEST_F(ReplicationTest, AStandbyHasEveryFeatureAndRefusesEveryWrite) {
  Must(Index::Create(a.database(), {"t", "i", "f", "q", /*unique=*/true}));
  Must(a.table().Apply("x", Value("1")));
  Must(a.table().Apply("y", Value("2")));
  SimulatedCluster& standby = Join(true);
  Must(a.database().RunTransaction([&](Transaction& transaction) {
    Must(transaction.Apply(a.table(), "x", Value("2")));
    return transaction.Apply(a.table(), "y", Value("1"));
  }));
  standby.PullAll(a);
  const Index index = Must(Index::Ensure(standby.database(), {"t", "i", "f", "q", true}));
  EXPECT_EQ(KeysText(index.Query(ByteRange::All())), "y x");

  const Table table = standby.table();
  const auto in_transaction = [&table](Transaction& transaction) {
    return transaction.Apply(table, "z", Value("3"));
  };
  for (const absl::Status& status :
       {table.Apply("z", Value("3")), table.DropRows(RowRange::All()),
        table.Increment("z", "f", "n", 1).status(),
        table.CheckAndMutate("x", {}, {.if_false = Value("3")}).status(),
        standby.database().RunTransaction(in_transaction),
        table.Alter(SchemaChange().DropFamily("f")), standby.database().DropTable("t"),
        standby.database().CreateTable("u", {}).status(),
        Index::Drop(standby.database(), "t", "i")}) {
    EXPECT_STATUS(status, kFailedPrecondition, "is a standby; write to cluster \"a\"");
  }
  EXPECT_STATUS(a.table().BeginIngest(), kUnimplemented, "BulkApply");

  Must(PromoteCluster(standby.database()));
  EXPECT_STATUS(table.Apply("z", Value("1")), kAlreadyExists);
  EXPECT_OK(standby.database().RunTransaction(in_transaction));
}

TEST_F(ReplicationTest, AStandbyTakesItsTimeFromThePrimaryAlone) {
  SimulatedMachine machine;
  machine.UseSystemClock();
  SimulatedCluster standby({.name = "b", .join = true, .standby = true}, machine);
  Must(a.table().Apply("r", Mutation().Set("brief", "q", "v")));
  standby.PullAll(a);
  standby.machine.Pass(24h);
  standby.Restart(standby.machine.AfterProcessDeath());
  Must(standby.table().Compact());
  EXPECT_EQ(Keys(standby), "r");
  a.machine.Pass(2h);
  Must(a.replica().Beat());
  standby.PullAll(a);
  EXPECT_EQ(Keys(standby), "");

  // A primary whose clock leaps must not take its standby along.
  a.machine.Pass(24h * 365);
  Must(a.table().Apply("late", Value("v")));
  EXPECT_STATUS(standby.replica().Accept(a.Answer(Must(standby.replica().MakeRequest()))),
                kFailedPrecondition, "ahead");
  EXPECT_EQ(Keys(standby), "");
}

TEST_F(ReplicationTest, AConsumerGoesOnFromItsTokenAfterAPromotion) {
  SimulatedCluster& standby = Join(true);
  a.machine.Pass(1s);
  ChangeToken start = Must(a.table().CurrentChangeToken());
  Must(a.table().Apply("1", Value("v")));
  const std::vector<RowMutation> together = {{"2", Value("v")}, {"3", Value("v")}};
  for (const absl::Status& status : a.table().BulkApply(together)) Must(status);
  ChangeToken within = start;
  EXPECT_EQ(Consume(a.table(), within, 2), "12");
  ChangeToken lagging = within;
  EXPECT_THAT(Consume(standby.table(), lagging), HasSubstr("UNAVAILABLE"));
  standby.PullAll(a);
  // Neither time that passes nor the lost commits of another table concern this consumer.
  a.machine.Pass(1min);
  Must(a.table("counts").Apply("lost", Value("v")));
  ChangeToken idle = Must(a.table().CurrentChangeToken());
  Must(a.table().Apply("lost", Value("v")));
  ChangeToken beyond = Must(a.table().CurrentChangeToken());

  Must(PromoteCluster(standby.database()));
  Must(standby.table().Apply("4", Value("v")));
  EXPECT_EQ(Consume(standby.table(), start), "1234");
  EXPECT_EQ(Consume(standby.table(), within), "34");
  EXPECT_EQ(Consume(standby.table(), idle), "4");
  EXPECT_THAT(Consume(standby.table(), beyond), HasSubstr("lost in a failover"));
  EXPECT_EQ(Consume(standby.table(), within), "");
}

TEST_F(ReplicationTest, ATokenOfAnEmptyStreamRepeatsNothingAndARivalsIsRefused) {
  Must(a.table().Apply("before", Value("v")));
  SimulatedCluster& standby = Join(true);
  SimulatedCluster third({.name = "c", .join = true, .standby = true});
  Settle({&a, &standby, &third});
  ChangeToken token = Must(standby.table().CurrentChangeToken());
  EXPECT_EQ(Consume(a.table(), token), "");

  std::vector<ChangeToken> tokens;
  for (const SimulatedCluster* rival : {&standby, &third}) {
    Must(PromoteCluster(rival->database()));
    Must(rival->table().Apply("own", Value("v")));
    tokens.push_back(Must(rival->table().CurrentChangeToken()));
  }
  Settle({&standby, &third});
  const bool first_won = standby.status().leader == "b";
  EXPECT_THAT(Consume((first_won ? standby : third).table(), tokens[first_won ? 1 : 0]),
              HasSubstr("lost in a failover"));
}

TEST_F(ReplicationTest, SystemClocksThatDifferOrLeapDoNoHarm) {
  const SimulatedMachine slow = WithSystemClockAhead(0s);
  const SimulatedMachine fast = WithSystemClockAhead(20s);
  SimulatedCluster leader({.name = "a"}, slow);
  const Table table =
      Must(leader.database().CreateTable("t", {.families = {{"f", GcRule::MaxAge(1min)}}}));
  Must(table.Apply("old", Mutation().Set("f", "q", "v", slow.clock()() - 50s)));
  SimulatedCluster standby({.name = "b", .join = true, .standby = true}, fast);
  standby.PullAll(leader);
  // The leader's commits now have the times of the faster clock.
  Must(table.Apply("r", Value("v")));
  EXPECT_OK(table.Apply("r", Mutation().Set("f", "q", "v", slow.clock()())));
  Must(table.Alter(SchemaChange().SetGcRule("f", GcRule::Never())));

  slow.clock().Advance(24h);
  Must(leader.replica().Beat());
  Must(leader.replica().Trim());
  slow.clock().Advance(-24h);
  Must(table.Apply("s", Value("v")));
  standby.PullAll(leader);
  EXPECT_EQ(Keys(leader), "r s");
  EXPECT_EQ(Keys(standby), "r s");
}

TEST_F(ReplicationTest, ADeleteUncoversTheSameVersionsWhereverItIsApplied) {
  const SimulatedMachine slow = WithSystemClockAhead(0s);
  const SimulatedMachine fast = WithSystemClockAhead(900ms);
  SimulatedCluster leader({.name = "a"}, slow);
  const GcRule rule = GcRule::Intersection({GcRule::MaxVersions(1), GcRule::MaxAge(1h)});
  const Table table = Must(leader.database().CreateTable("t", {.families = {{"f", rule}}}));
  const Timestamp now = slow.clock()();
  Must(table.Apply("r",
                   Mutation().Set("f", "q", "old", now - 1h + 500ms).Set("f", "q", "new", now)));
  SimulatedCluster standby({.name = "b", .join = true, .standby = true}, fast);
  standby.PullAll(leader);
  Must(table.Apply("r", Mutation().DeleteColumn("f", "q", {.start = now})));
  standby.PullAll(leader);
  EXPECT_EQ(Keys(leader), Keys(standby));
}

TEST_F(ReplicationTest, AStandbyKeepsThePrimarysTimesAcrossAPowerCut) {
  const auto times = [](const SimulatedCluster& cluster) {
    std::vector<Timestamp> all;
    for (const absl::StatusOr<ChangeRecord>& record :
         cluster.table().ReadChanges({.start = ChangeStart::kOldest, .follow = false})) {
      if (Must(record).kind == ChangeRecord::Kind::kMutation) all.push_back(record->time);
    }
    return all;
  };
  SimulatedCluster& standby = Join(true);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    for (int row = 0; row < 5; ++row) {
      a.machine.Pass(1s);
      Must(a.table().Apply(std::to_string(row), Value("v")));
    }
    ASSERT_TRUE(standby.PullOnce(a));
    Must(standby.table().Compact());
    a.machine.Pass(1s);
    for (int row = 0; row < 40; ++row)
      Must(a.table().Apply(std::to_string(row), Value(std::string(500, 'v'))));
    ASSERT_TRUE(standby.PullOnce(a));
    standby.machine.executor().Step(0);
    standby.Restart(standby.machine.AfterPowerCut(seed));
    standby.PullAll(a);
    ASSERT_EQ(times(standby).size(), 45 * (seed + 1));
    ASSERT_EQ(times(standby), times(a)) << seed;
  }
}

TEST_F(ReplicationTest, AClusterThatLeavesHasItsUniqueIndexesFilled) {
  Must(a.table().Apply("z", Value("x")));
  Must(Index::Create(a.database(), {"t", "i", "f", "q", /*unique=*/true}));
  const SimulatedCluster& standby = Join(true);
  Must(LeaveReplication(standby.database()));
  EXPECT_STATUS(standby.table().Apply("y", Value("x")), kAlreadyExists);
}

TEST_F(ReplicationTest, ANewLeaderDropsAUniqueIndexThatTheOldOneWouldHaveRefused) {
  const IndexSchema unique = {"t", "i", "f", "q", /*unique=*/true};
  Must(a.table().Apply("z", Value("x")));
  const SimulatedCluster& standby = Join(true);
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_STATUS(Index::Create(a.database(), unique, {.stop = stop.get_token()}), kCancelled);
  standby.PullAll(a);
  Must(Index::Ensure(standby.database(), unique));
  Must(a.table().Apply("y", Value("x")));
  standby.PullAll(a);
  Must(PromoteCluster(standby.database()));
  EXPECT_STATUS(Index::Ensure(standby.database(), unique), kAlreadyExists);
}

TEST_F(ReplicationTest, WhatAnotherPrimaryWillBringIsNotSavedAsUnshipped) {
  SimulatedCluster& second = Join(false);
  SimulatedCluster third({.name = "c", .join = true});
  Settle({&a, &second, &third});
  Must(third.replica().Beat());
  Settle({&a, &second, &third});
  Must(third.table("counts").Apply("r", Mutation().AddToCell("sum", "n", 5, At(0))));
  a.PullAll(third);
  Must(a.table("counts").Apply("r", Mutation().AddToCell("sum", "n", 2, At(0))));
  third.PullAll(a);
  Must(PromoteCluster(second.database()));
  Settle({&a, &second});
  EXPECT_FALSE(a.active());
  EXPECT_THAT(second.said, HasSubstr("once cluster \"c\" has been heard from"));

  Settle({&a, &second, &third});
  Must(third.replica().Beat());
  Settle({&a, &second, &third});
  EXPECT_EQ(Must(Must(a.table("counts").ReadRow("r")).FindInt64("sum", "n")), 7);
  EXPECT_EQ(Saved(a, "-counts.jsonl"), "");
}

TEST_F(ReplicationTest, AnOldLeaderThatCannotBeAPrimaryAgainCanBeAStandby) {
  SimulatedCluster& second = Join(false);
  Must(a.table().Apply("unshipped", Value("v")));
  Must(PromoteCluster(second.database()));
  Must(Index::Create(second.database(), {"t", "i", "f", "q", /*unique=*/true}));
  second.PullOnce(a);
  EXPECT_STATUS(second.replica().Answer(Must(a.replica().MakeRequest()), {}, {}),
                kFailedPrecondition, "join as a standby");
  a.options.standby = true;
  a.Restart(a.machine.AfterProcessDeath());
  Settle({&a, &second});
  EXPECT_TRUE(a.active());
  EXPECT_THAT(Saved(a, "-t.jsonl"), HasSubstr("unshipped"));
}

TEST_F(ReplicationTest, ARemovedClusterComesBackInItsRole) {
  SimulatedCluster& standby = Join(true);
  Must(PromoteCluster(standby.database()));
  Settle({&a, &standby});
  Must(RemoveCluster(standby.database(), "a"));
  Settle({&a, &standby});
  a.options.join = true;
  a.Restart(a.machine.AfterProcessDeath());
  Settle({&a, &standby});
  EXPECT_STATUS(a.table().Apply("r", Value("v")), kFailedPrecondition, "is a standby");
}

TEST_F(ReplicationTest, WhatWentWithItsTableOrItsFamilyIsNotSaved) {
  SimulatedCluster& standby = Join(true);
  Must(a.table("counts").Apply("r", Value("v")));
  Must(a.database().DropTable("counts"));
  Must(a.database().CreateTable("counts", {.families = {{"f"}}}));
  Must(a.table().Apply("r", Value("gone").Set("last", "q", "kept")));
  Must(a.table().Alter(SchemaChange().DropFamily("f").AddFamily({"f"})));
  Must(PromoteCluster(standby.database()));
  Settle({&a, &standby});
  EXPECT_THAT(Saved(a, ".jsonl"),
              testing::AllOf(HasSubstr("kept"), testing::Not(HasSubstr(R"("family":"f")"))));
}

TEST_F(ReplicationTest, ABusyRowThatIsNotDeletedFromIsNotRepeated) {
  SimulatedCluster& other = Join(false);
  Must(other.table().Apply("r", Value("late")));
  a.machine.Pass(1s);
  for (int i = 0; i < 5; ++i) Must(a.table().Apply("r", Value("later")));
  ChangeToken token = Must(a.table().CurrentChangeToken());
  a.PullAll(other);
  EXPECT_EQ(Consume(a.table(), token), "r");
}

TEST_F(ReplicationTest, AnOldPrimarySavesWhatItNeverShippedAndFollows) {
  SimulatedCluster& standby = Join(true);
  Must(a.table().Apply("shipped", Value("v")));
  standby.PullAll(a);
  Must(a.table().Apply(
      "late\xff", Mutation().Set("f", "q", "\"", At(7)).DeleteColumn("f", "old", {.end = At(5)})));
  Must(PromoteCluster(standby.database()));
  Must(standby.table().Apply("new", Value("v")));

  standby.PullOnce(a);
  EXPECT_STATUS(a.table().Apply("r", Value("v")), kFailedPrecondition);
  Settle({&a, &standby});
  EXPECT_EQ(Keys(a), "new shipped");
  EXPECT_STATUS(a.table().Apply("r", Value("v")), kFailedPrecondition, "standby");
  a.Restart(a.machine.AfterPowerCut(1));
  EXPECT_EQ(
      Saved(a, "-t.jsonl"),
      R"({"key_base64":"bGF0Zf8=","cells":[{"family":"f","qualifier":"q","timestamp":7,"value_base64":"Ig=="}]})"
      "\n");
  EXPECT_THAT(Saved(a, "-t.deletes.jsonl"),
              HasSubstr(R"("family":"f","qualifier":"old","until":5})"));
  EXPECT_THAT(a.said, HasSubstr("/unshipped-"));
}

TEST_F(ReplicationTest, ACellThatWasDeletedAgainIsNotSaved) {
  SimulatedCluster& standby = Join(true);
  for (const char* key : {"row", "dropped", "column", "kept"})
    Must(a.table().Apply(key, Value(key)));
  Must(a.table().Apply("row", Mutation().DeleteRow().Set("f", "q", "again")));
  Must(a.table().DropRows(RowRange::Prefix("d")));
  Must(a.table().Apply("column", Mutation().DeleteColumn("f", "q")));
  Must(a.table().Apply("kept", Mutation().DeleteColumn("f", "q", {.end = At(1)})));
  Must(PromoteCluster(standby.database()));
  Settle({&a, &standby});
  const std::string saved = Saved(a, "-t.jsonl");
  EXPECT_THAT(saved,
              testing::AllOf(HasSubstr(R"("value":"kept")"), HasSubstr(R"("value":"again")")));
  EXPECT_EQ(std::ranges::count(saved, '\n'), 2);
}

TEST_F(ReplicationTest, NoClusterJoinsInTheNameOfALiveOneOrOutOfReach) {
  Join(true);
  const auto try_to_join = [this](const SimulatedCluster& joiner) {
    joiner.replica().Accept(a.Answer(Must(joiner.replica().MakeProbe()))).IgnoreError();
    return a.replica().Answer(Must(joiner.replica().MakeRequest()), {}, {}).status();
  };
  const SimulatedCluster twin({.name = "b", .join = true, .standby = true});
  EXPECT_STATUS(try_to_join(twin), kFailedPrecondition, "running already");
  for (int second = 0; second < 5; ++second) Must(a.replica().Beat());
  EXPECT_OK(try_to_join(twin));

  a.options.peers = std::set<std::string>{"b"};
  a.Restart(a.machine.AfterProcessDeath());
  EXPECT_STATUS(try_to_join(SimulatedCluster({.name = "c", .join = true})), kFailedPrecondition,
                "--peer c=");
}

TEST_F(ReplicationTest, APrimaryThatCannotTellWhatIsUnshippedSavesEverything) {
  SimulatedCluster& standby = Join(true);
  Must(RemoveCluster(a.database(), "b"));
  for (const char* key : {"1", "2"}) Must(a.table().Apply(key, Value("v")));
  Must(a.replica().Trim());
  Must(PromoteCluster(standby.database()));
  Settle({&a, &standby});
  EXPECT_EQ(Keys(a), "");
  EXPECT_THAT(Saved(a, "-t.jsonl"),
              testing::AllOf(HasSubstr(R"("key":"1")"), HasSubstr(R"("key":"2")")));
}

TEST_F(ReplicationTest, ALateDeleteTakesEffectInItsPlace) {
  SimulatedCluster& other = Join(false);
  const auto at = [&](const SimulatedCluster& cluster, const Mutation& mutation) {
    a.machine.Pass(1s);
    other.machine.Pass(1s);
    Must(cluster.table().Apply("r", mutation));
  };
  at(a, Mutation().Set("last", "q", "before", At(9)));
  at(other, Mutation().DeleteRow());
  at(a, Mutation().Set("last", "q", "after", At(1)));
  for (const SimulatedCluster* cluster : {&a, &other})
    Must(cluster->table("counts").Apply("r", Mutation().AddToCell("sum", "n", 2, At(0))));
  Settle({&a, &other});
  for (const SimulatedCluster* cluster : {&a, &other}) {
    EXPECT_EQ(CellsText(cluster->table().ReadRow("r")), "last:q@1=after");
    EXPECT_EQ(Must(cluster->table("counts").ReadRow("r")).Find("sum", "n"), EncodeInt64(4));
  }
}

TEST_F(ReplicationTest, ALateInputToADroppedFamilyDisturbsNothing) {
  SimulatedCluster& other = Join(false);
  Must(other.table("counts").Apply("r", Mutation().AddToCell("sum", "n", 1, At(0))));
  a.machine.Pass(1s);
  const Table counts = a.table("counts");
  Must(counts.Alter(SchemaChange().DropFamily("sum")));
  Must(counts.DropRows(RowRange::All()));
  Must(counts.Apply("r", Mutation().Set("f", "q", "v", At(1))));
  Settle({&a, &other});
  for (const SimulatedCluster* cluster : {&a, &other})
    EXPECT_EQ(CellsText(cluster->table("counts").ReadRow("r")), "f:q@1=v");
}

TEST_F(ReplicationTest, WhatCannotConvergeIsRefusedByName) {
  Must(Index::Create(a.database(), {"t", "i", "f", "q", /*unique=*/true}));
  const SimulatedCluster second({.name = "b", .join = true});
  second.PullOnce(a);
  EXPECT_STATUS(a.replica().Answer(Must(second.replica().MakeRequest()), {}, {}),
                kFailedPrecondition, "unique");
  Must(Index::Drop(a.database(), "t", "i"));
  second.PullAll(a);

  const Table table = a.table();
  const Table counts = a.table("counts");
  EXPECT_STATUS(Index::Create(a.database(), {"t", "i", "f", "q", true}), kFailedPrecondition,
                "a unique index");
  EXPECT_STATUS(table.Apply("r", Mutation().DeleteColumn("last", "q", {.start = At(1)})),
                kFailedPrecondition, "with a start");
  EXPECT_STATUS(counts.Apply("r", Mutation().DeleteFamily("sum")), kFailedPrecondition,
                "aggregate family");
  EXPECT_STATUS(counts.Apply("r", Mutation().DeleteRow()), kFailedPrecondition, "whole rows");
  EXPECT_STATUS(counts.DropRows(RowRange::All()), kFailedPrecondition, "whole rows");
  EXPECT_STATUS(table.Alter(SchemaChange().AddFamily({"sum", {}, Aggregation::kSum})),
                kFailedPrecondition, "first aggregate");
  EXPECT_STATUS(table.Alter(SchemaChange().SetGcRule("brief", GcRule::MaxAge(2h))),
                kFailedPrecondition, "keeps more");
  EXPECT_STATUS(table.Alter(SchemaChange().SetGcRule("f", GcRule::MaxVersions(1))),
                kFailedPrecondition, "begins to count");
  EXPECT_OK(table.Alter(SchemaChange().SetGcRule("brief", GcRule::MaxAge(1min))));

  const Table there = second.table();
  EXPECT_OK(table.Increment("r", "f", "n", 1));
  EXPECT_STATUS(there.Increment("r", "f", "n", 1), kFailedPrecondition,
                "increments and appends go to the leader");
  EXPECT_STATUS(there.CheckAndMutate("r", {}, {.if_true = Value("v")}), kFailedPrecondition,
                "conditional writes");
  EXPECT_STATUS(second.database().DropTable("t"), kFailedPrecondition, "changes of schema");
  EXPECT_STATUS(second.database().RunTransaction([&](Transaction& transaction) {
    return transaction.Apply(there, "r", Value("v"));
  }),
                kFailedPrecondition, "transactions");
}

TEST_F(ReplicationTest, WhatIsKeptForAClusterThatIsAwayIsShownAndBounded) {
  SimulatedCluster& standby = Join(true);
  a.options.max_backlog_bytes = 20'000;
  a.Restart(a.machine.AfterProcessDeath());
  Random random(1);
  const auto work = [&](bool with_standby) {
    Must(a.table().Apply("r", Value(random.Bytes(1000))));
    if (with_standby) standby.PullAll(a);
    Must(a.replica().Beat());
    Must(a.replica().Trim());
    Must(a.database().Flush());
    a.machine.executor().RunUntilIdle();
    a.machine.Pass(1s);
    return a.status();
  };
  for (int i = 0; i < 50; ++i) EXPECT_LT(work(true).backlog_bytes, 8000);
  standby.PullAll(a);
  EXPECT_EQ(a.status().clusters.at(1).lag, 0s);
  for (int i = 0; i < 9; ++i) work(false);
  EXPECT_EQ(std::chrono::round<std::chrono::milliseconds>(work(false).clusters.at(1).lag), 10s);
  EXPECT_GT(a.status().backlog_bytes, 10'000);
  for (int i = 0; i < 15; ++i) work(false);
  EXPECT_EQ(a.status().clusters.size(), 1);
  EXPECT_LT(a.status().backlog_bytes, 8000);

  standby.PullAll(a);
  EXPECT_EQ(standby.status().state, State::kRemoved);
  EXPECT_THAT(standby.said, HasSubstr("--join"));
  standby.Restart(standby.machine.AfterProcessDeath());
  standby.PullAll(a);
  EXPECT_EQ(FirstDifference(Must(ReadTables(a.database())), Must(ReadTables(standby.database()))),
            "");
}

TEST_F(ReplicationTest, APrimaryWhoseLeaderIsAwayStopsWritingAtItsBound) {
  SimulatedCluster& other = Join(false);
  other.options.max_backlog_bytes = 10'000;
  other.Restart(other.machine.AfterProcessDeath());
  Random random(1);
  const auto write = [&] { return other.table().Apply("r", Value(random.Bytes(1000))); };
  const auto fill = [&] {
    for (int i = 0; i < 40 && write().ok(); ++i) {
      Must(other.database().Flush());
      Must(other.replica().Beat());
    }
    EXPECT_STATUS(write(), kFailedPrecondition, "bring cluster \"a\" back");
    EXPECT_LT(other.status().backlog_bytes, 25'000);
  };
  fill();
  for (int second = 0; second < 5; ++second) {
    Settle({&a, &other});
    for (const SimulatedCluster* cluster : {&a, &other}) {
      Must(cluster->replica().Trim());
      Must(cluster->replica().Beat());
    }
  }
  EXPECT_OK(write());
  fill();
  Must(PromoteCluster(other.database()));
  EXPECT_OK(write());
}

TEST_F(ReplicationTest, AnOldCopyOfADirectoryDoesNotWriteInItsName) {
  SimulatedCluster& other = Join(false);
  const SimulatedMachine copy = other.machine.AfterProcessDeath();
  Must(other.table().Apply("1", Value("v")));
  a.PullAll(other);
  other.Restart(copy);
  other.machine.Pass(1s);
  Must(other.table().Apply("2", Value("v")));
  Settle({&a, &other});
  EXPECT_EQ(Keys(a), "1");
  EXPECT_EQ(Keys(other), "1");
  EXPECT_THAT(Saved(other, "-t.jsonl"), HasSubstr(R"("key":"2")"));
}

TEST_F(ReplicationTest, ABackupAndAClusterThatLeavesAreDatabasesOfTheirOwn) {
  Must(a.table().Apply("1", Value("v")));
  const SimulatedCluster& standby = Join(true);
  Must(
      internal::Backup(SimulatedMachine::kDirectory, "/backup", {}, standby.machine.environment()));
  EXPECT_THAT(
      Must(internal::Verify(SimulatedMachine::kDirectory, standby.machine.environment())).problems,
      testing::IsEmpty());
  Must(LeaveReplication(standby.database()));
  for (const Database& database : {Must(standby.machine.OpenAt("/backup")), standby.database()}) {
    EXPECT_STATUS(GetReplicationStatus(database), kFailedPrecondition, "not replicated");
    const Table table = Must(database.OpenTable("t"));
    EXPECT_OK(table.Apply("2", Value("v")));
    EXPECT_EQ(KeysText(table.ReadRows(RowRange::All())), "1 2");
  }
}

TEST_F(ReplicationTest, AConsistencyTokenCoversTheWritesOfEveryCluster) {
  SimulatedCluster& other = Join(false);
  const auto answers = [&] { return std::vector{other.Answer(Must(a.replica().MakeProbe()))}; };
  Must(other.table().Apply("r", Value("v")));
  EXPECT_EQ(Must(a.replica().MakeConsistencyToken({})), "");
  const std::string token = Must(a.replica().MakeConsistencyToken(answers()));
  EXPECT_FALSE(Must(a.replica().IsConsistent(token, answers())));
  a.PullAll(other);
  Must(a.table().Apply("later", Value("v")));
  EXPECT_TRUE(Must(a.replica().IsConsistent(token, answers())));
  EXPECT_FALSE(Must(a.replica().IsConsistent(token, {})));

  Must(other.table().Apply("lost", Value("v")));
  const std::string lost = Must(a.replica().MakeConsistencyToken(answers()));
  Must(RemoveCluster(a.database(), "b"));
  EXPECT_STATUS(a.replica().IsConsistent(lost, answers()), kFailedPrecondition, "never arrive");
}

}  // namespace

}  // namespace widetable::test
