// Faults that other storage engines have shipped, each in its shortest form. docs/durability.md
// lists them all, with those that the sweeps cover.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <future>
#include <latch>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "durability/sample_data.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "support/environments.h"
#include "support/random.h"
#include "support/row_text.h"
#include "support/simulated_machine.h"
#include "support/status_matchers.h"

namespace widetable::test {
namespace {

using Kind = FileOperation::Kind;
using std::chrono::hours;
using std::chrono::microseconds;
using testing::AnyOf;
using testing::HasSubstr;

class KnownFaultTest : public testing::Test {
 protected:
  ~KnownFaultTest() override { Heal(); }

  // Until Heal, or only `once`.
  void Fail(Kind kind, std::string_view suffix, Fault fault, bool once = true) {
    machine_.disk().Intercept([=, failed = false](const FileOperation& operation) mutable {
      if (operation.kind != kind || !operation.path.ends_with(suffix)) return Fault::kNone;
      return std::exchange(failed, once) ? Fault::kNone : fault;
    });
  }
  void Heal() { machine_.disk().Intercept(nullptr); }

  static void ExpectAfterPowerCuts(const SimulatedMachine& machine,
                                   const testing::Matcher<std::string>& rows) {
    for (std::uint64_t seed = 0; seed < 50; ++seed) {
      ASSERT_THAT(SampleRows(Must(machine.AfterPowerCut(seed).Open())), rows) << "seed " << seed;
    }
  }

  // The answer must be the same from memory, from several files and from one.
  void ExpectRowAtEveryStage(const Table& table, const std::string& cells) {
    EXPECT_EQ(CellsText(table.ReadRow("r")), cells);
    ASSERT_OK(database_.Flush());
    EXPECT_EQ(CellsText(table.ReadRow("r")), cells);
    ASSERT_OK(table.Compact());
    EXPECT_EQ(CellsText(table.ReadRow("r")), cells);
  }

  SimulatedMachine machine_;
  Database database_ = Must(machine_.Open());
};

TEST_F(KnownFaultTest, SyncedWriteVouchesForOlderLogs) {
  const Table table = EnsureSampleTable(database_);
  for (int number = 0; number < 400; number += 40) {
    WriteSampleRows(table, number, number + 39);
    ASSERT_OK(WriteSampleRow(table, number + 39, {.sync = true}));
    ExpectAfterPowerCuts(machine_, FirstRows(number + 40));
  }
}

TEST_F(KnownFaultTest, NothingIsAppendedBehindAFailedAppend) {
  const Table table = EnsureSampleTable(database_);
  WriteSampleRows(table, 0, 3);
  Fail(Kind::kAppend, ".wal", Fault::kShortWrite);
  EXPECT_STATUS(WriteSampleRow(table, 3), kResourceExhausted, "unknown");
  ASSERT_OK(WriteSampleRow(table, 4, {.sync = true}));
  ExpectAfterPowerCuts(machine_, AnyOf("0-2 4-4", "0-4"));
}

TEST_F(KnownFaultTest, FailedSyncIsNotRetried) {
  const Table table = EnsureSampleTable(database_);
  WriteSampleRows(table, 0, 3);
  Fail(Kind::kSync, ".wal", Fault::kIoError);
  EXPECT_STATUS(WriteSampleRow(table, 3, {.sync = true}), kUnavailable, "unknown");
  ASSERT_OK(WriteSampleRow(table, 4, {.sync = true}));
  ExpectAfterPowerCuts(machine_, AnyOf("0-2 4-4", "0-4"));
}

TEST_F(KnownFaultTest, WriteInDoubtIsUnseenAndIsGoneOnceAnotherSucceeds) {
  Fail(Kind::kSync, ".wal", Fault::kIoError);
  EXPECT_STATUS(database_.CreateTable("doubt", {}), kUnavailable, "unknown");
  EXPECT_STATUS(database_.OpenTable("doubt"), kNotFound);
  EXPECT_OK(Must(machine_.AfterProcessDeath().Open()).OpenTable("doubt"));

  ASSERT_OK(database_.CreateTable("later", {}));
  for (SimulatedMachine machine : {machine_.AfterProcessDeath(), machine_.AfterPowerCut(1)}) {
    EXPECT_THAT(Must(Must(machine.Open()).ListTables()), testing::ElementsAre("later"));
  }
}

TEST_F(KnownFaultTest, RecoveryRewritesBytesThatAreOnlyInTheCache) {
  const Table table = EnsureSampleTable(database_);
  WriteSampleRows(table, 0, 3);
  Fail(Kind::kSync, ".wal", Fault::kIoError);
  EXPECT_STATUS(WriteSampleRow(table, 3, {.sync = true}), kUnavailable);

  SimulatedMachine restarted = machine_.AfterProcessDeath();
  const Database recovered = Must(restarted.Open());
  ASSERT_OK(WriteSampleRow(EnsureSampleTable(recovered), 4, {.sync = true}));
  ExpectAfterPowerCuts(restarted, SampleRows(recovered));
}

TEST_F(KnownFaultTest, DoubtfulManifestKeepsTheFilesOfBothVersions) {
  WriteSampleRuns(database_, 3, 10);
  for (const Kind kind : {Kind::kRename, Kind::kSyncDirectory}) {
    for (const Fault fault : {Fault::kIoError, Fault::kLateIoError}) {
      Fail(kind, "", fault, /*once=*/false);
      EXPECT_STATUS(EnsureSampleTable(database_).Compact(), kUnavailable);
      machine_.executor().RunUntilIdle();
      ExpectAfterPowerCuts(machine_, FirstRows(30));
      EXPECT_EQ(SampleRows(Must(machine_.AfterProcessDeath().Open())), FirstRows(30));
    }
  }
}

TEST_F(KnownFaultTest, FullDiskIsLeftNoFullerByAFailedCompaction) {
  // The table is larger than the reserve, so that does not help.
  WriteSampleRuns(database_, 3, 1500);
  const Table table = EnsureSampleTable(database_);
  const std::vector<std::string> files = machine_.Names(".rows");
  machine_.disk().SetCapacity(machine_.disk().UsedBytes() + 500 * kSampleValueBytes);
  EXPECT_STATUS(table.Compact(), kResourceExhausted);
  EXPECT_EQ(machine_.Names(".rows"), files);
  EXPECT_OK(WriteSampleRow(table, 4500));
  machine_.disk().SetCapacity(std::nullopt);
  EXPECT_OK(table.Compact());
  EXPECT_EQ(SampleRows(table), FirstRows(4501));
}

TEST_F(KnownFaultTest, OpensOnAFullDiskAndWritesOnceThereIsRoom) {
  WriteSampleRuns(database_, 1, 10);
  WriteSampleRows(EnsureSampleTable(database_), 10, 20);
  SimulatedMachine restarted = machine_.AfterProcessDeath();
  restarted.disk().SetCapacity(0);
  const Table table = EnsureSampleTable(Must(restarted.Open()));
  EXPECT_STATUS(WriteSampleRow(table, 30), kResourceExhausted);
  EXPECT_EQ(SampleRows(table), FirstRows(20));
  restarted.disk().SetCapacity(std::nullopt);
  ASSERT_OK(WriteSampleRow(table, 20, {.sync = true}));
  ExpectAfterPowerCuts(restarted, FirstRows(21));
}

TEST_F(KnownFaultTest, CompactionWithoutDescriptorsIsNotDamage) {
  WriteSampleRuns(database_, 3, 10);
  const Table table = EnsureSampleTable(database_);
  machine_.disk().SetDescriptorLimit(0);
  EXPECT_STATUS(table.Compact(), kResourceExhausted);
  machine_.disk().SetDescriptorLimit(256);
  EXPECT_OK(table.Compact());
  EXPECT_EQ(SampleRows(table), FirstRows(30));
}

TEST_F(KnownFaultTest, ReadErrorIsNotTheEndOfACompactionsInput) {
  WriteSampleRuns(database_, 3, 30);
  ASSERT_OK(database_.Close());
  int failures = 0;
  for (int reads = 0;; ++failures) {
    SimulatedMachine machine = machine_.AfterProcessDeath();
    const Table table = EnsureSampleTable(Must(machine.Open()));
    reads = 0;
    machine.disk().Intercept([&](const FileOperation& operation) {
      if (operation.kind != Kind::kRead) return Fault::kNone;
      // A read that went ahead of its block is tried again for the block alone, so both fail.
      const int read = reads++;
      return read == failures || read == failures + 1 ? Fault::kIoError : Fault::kNone;
    });
    const absl::Status status = table.Compact();
    machine.disk().Intercept(nullptr);
    ASSERT_EQ(SampleRows(table), FirstRows(90)) << "read " << failures;
    if (reads <= failures) break;
    EXPECT_STATUS(status, kUnavailable, ".rows");
  }
  EXPECT_GE(failures, 3);
}

TEST_F(KnownFaultTest, CleanupSparesTheOutputOfARunningCompaction) {
  WriteSampleRuns(database_, 3, 10);
  const Table table = EnsureSampleTable(database_);
  std::latch writing(1);
  std::latch cleaned(1);
  std::atomic<bool> held = false;
  machine_.disk().Intercept([&](const FileOperation& operation) {
    if (operation.kind == Kind::kSync && operation.path.ends_with(".rows") &&
        !held.exchange(true)) {
      writing.count_down();
      cleaned.wait();
    }
    return Fault::kNone;
  });
  std::future<absl::Status> compaction =
      std::async(std::launch::async, [&] { return table.Compact(); });
  writing.wait();
  EXPECT_OK(table.DropRows(RowRange::Before(SampleKey(15))));
  EXPECT_OK(database_.Flush());
  cleaned.count_down();
  EXPECT_OK(compaction.get());
  Heal();
  EXPECT_EQ(SampleRows(table), "15-29");
  ExpectAfterPowerCuts(machine_, "15-29");
}

TEST_F(KnownFaultTest, VersionsOfARowNeverPartAtAFileBoundary) {
  const Table table = Must(database_.CreateTable(
      "t", {.families = {{.name = "f", .gc = GcRule::MaxVersions(200)}}, .tablet_bytes = 512}));
  Random random(1);
  for (int version = 0; version < 200; ++version) {
    for (const char* key : {"q", "r", "s"}) {
      ASSERT_OK(table.Apply(key, Mutation().Set("f", "q", random.Bytes(50), At(version))));
    }
    machine_.executor().Step();
  }
  ASSERT_OK(table.Compact());
  ASSERT_OK(database_.WaitForCompaction());
  ASSERT_GT(Must(table.ListTablets()).size(), 1);
  EXPECT_EQ(Must(table.ReadRow("r")).cells().size(), 200);
  ASSERT_OK(table.Apply("r", Mutation().DeleteRow().Set("f", "q", "only", At(5))));
  ExpectRowAtEveryStage(table, "f:q@5=only");
}

TEST_F(KnownFaultTest, ParallelCompactionsReviveNothing) {
  const Table table = EnsureSampleTable(database_);
  std::atomic<bool> done = false;
  const auto compact = [&] {
    while (!done) {
      EXPECT_OK(table.Compact());
      EXPECT_OK(database_.WaitForCompaction());
    }
  };
  const std::jthread first(compact);
  const std::jthread second(compact);
  for (int round = 0; round < 40; ++round) {
    WriteSampleRows(table, round * 10, round * 10 + 10);
    EXPECT_OK(database_.Flush());
    for (int number = round * 10; number < round * 10 + 10; ++number) {
      EXPECT_OK(table.Apply(SampleKey(number), Mutation().DeleteRow()));
    }
    EXPECT_OK(database_.Flush());
    EXPECT_EQ(SampleRows(table), "");
  }
  done = true;
}

TEST_F(KnownFaultTest, CompactionKeepsWhatASnapshotNeeds) {
  const Table table = EnsureSampleTable(database_, GcRule::MaxAge(hours(1)));
  WriteSampleRows(table, 0, 500);
  const Snapshot snapshot = Must(database_.TakeSnapshot());
  ASSERT_OK(table.Apply(SampleKey(3), Mutation().DeleteRow()));
  ASSERT_OK(table.DropRows(RowRange::StartingAt(SampleKey(400))));
  machine_.clock().Advance(hours(2));
  ASSERT_OK(table.Compact());
  machine_.executor().RunUntilIdle();
  EXPECT_EQ(SampleRows(table), "");
  EXPECT_EQ(SampleRows(Must(snapshot.OpenTable("t"))), FirstRows(500));
}

TEST_F(KnownFaultTest, DeletesNeitherUncoverOldVersionsNorHideLaterWrites) {
  const Table table = EnsureSampleTable(database_, GcRule::MaxVersions(2));
  for (const int time : {1, 2, 3}) {
    ASSERT_OK(table.Apply("r", Mutation().Set("f", "q", "v", At(time))));
    ASSERT_OK(database_.Flush());
  }
  ASSERT_OK(table.Apply("r", Mutation().DeleteColumn("f", "q", {.start = At(3)})));
  ExpectRowAtEveryStage(table, "f:q@2=v");
  ASSERT_OK(table.Apply("r", Mutation().DeleteRow()));
  ASSERT_OK(database_.Flush());
  ASSERT_OK(table.Apply("r", Mutation().Set("f", "q", "late", At(0))));
  ExpectRowAtEveryStage(table, "f:q@0=late");
}

TEST_F(KnownFaultTest, TimeDoesNotRunBackAcrossACrash) {
  const Table table = EnsureSampleTable(database_, GcRule::MaxAge(hours(1)));
  WriteSampleRows(table, 0, 1);
  machine_.clock().Advance(hours(2));
  const Timestamp floor = machine_.clock()();
  WriteSampleRows(table, 1, 2, {.sync = true});
  machine_.clock().Advance(-hours(2));

  SimulatedMachine from_log = machine_.AfterPowerCut(1);
  ASSERT_OK(database_.Close());
  SimulatedMachine from_manifest = machine_.AfterPowerCut(1);
  for (SimulatedMachine* machine : {&from_log, &from_manifest}) {
    const Table recovered = Must(Must(machine->Open()).OpenTable("t"));
    WriteSampleRows(recovered, 2, 3);
    ASSERT_EQ(SampleRows(recovered), "1-2");
    EXPECT_GE(Must(recovered.ReadRow(SampleKey(2))).cells().front().timestamp(), floor);
  }
}

TEST_F(KnownFaultTest, AgesDoNotOverflow) {
  const Table table = EnsureSampleTable(database_, GcRule::MaxAge(microseconds::max()));
  ASSERT_OK(table.Apply(
      "r", Mutation().Set("f", "q", "first", At(0)).Set("f", "q", "last", Timestamp::max())));
  const std::string cells = "f:q@9223372036854775807=last f:q@0=first";
  ExpectRowAtEveryStage(table, cells);
  machine_.clock().Advance(hours(24 * 365));
  machine_.executor().RunUntilIdle();
  ExpectRowAtEveryStage(table, cells);
}

TEST_F(KnownFaultTest, WritersNeedNoBackgroundWork) {
  const Table table = EnsureSampleTable(database_);
  WriteSampleRows(table, 0, 20'000);
  EXPECT_EQ(SampleRows(table), FirstRows(20'000));
  const Statistics statistics = Must(database_.GetStatistics());
  EXPECT_LT(statistics.tables.at(0).max_runs, statistics.flushes / 2);
}

TEST(StalledWriterTest, IsWokenByAnErrorAndByClose) {
  for (const Fault fault : {Fault::kIoError, Fault::kNone}) {
    const std::shared_ptr<SimulatedFileSystem> disk = SimulatedFileSystem::New();
    std::latch stalled(1);
    std::latch released(1);
    std::atomic<bool> first = true;
    disk->Intercept([&](const FileOperation& operation) {
      if (operation.kind != Kind::kCreate || !operation.path.ends_with(".rows"))
        return Fault::kNone;
      if (first.exchange(false)) stalled.count_down();
      released.wait();
      return fault;
    });
    internal::Environment environment = TinyEnvironment();
    environment.file_system = disk;
    const Database database = Must(internal::OpenDatabase("/db", {}, environment));
    const Table table = EnsureSampleTable(database);
    const auto write_until_refused = [&] {
      absl::Status status;
      for (int number = 0; status.ok(); ++number) status = WriteSampleRow(table, number);
      return status;
    };
    std::future<absl::Status> one = std::async(std::launch::async, write_until_refused);
    std::future<absl::Status> other = std::async(std::launch::async, write_until_refused);
    stalled.wait();
    EXPECT_EQ(one.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
    released.count_down();
    if (fault == Fault::kNone) {
      EXPECT_OK(database.Close());
    }
    const absl::StatusCode code = fault == Fault::kNone ? absl::StatusCode::kFailedPrecondition
                                                        : absl::StatusCode::kUnavailable;
    EXPECT_TRUE(HasCode(one.get(), code));
    EXPECT_TRUE(HasCode(other.get(), code));
  }
}

}  // namespace
}  // namespace widetable::test
