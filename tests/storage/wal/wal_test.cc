// The log's writer and its replay, and the timeline that orders their commits.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "common/base/ids.h"
#include "gtest/gtest.h"
#include "storage/clock/commit_clock.h"
#include "storage/file/directory.h"
#include "storage/wal/log_format.h"
#include "storage/wal/replay.h"
#include "storage/wal/wal_writer.h"
#include "support/fake_clock.h"
#include "support/simulated_file_system.h"
#include "support/status_matchers.h"

namespace widetable::internal {
namespace {

using test::At;
using test::Fault;
using test::FileOperation;
using test::Must;

constexpr DatabaseId kDatabase{7};
constexpr FileId kLogs[] = {FileId{1}, FileId{2}};
constexpr size_t kPayloadBytes = 20;
constexpr size_t kRecordBytes = kRecordHeaderBytes + kPayloadBytes;

std::string PayloadOf(uint64_t commit) {
  return std::string(kPayloadBytes, static_cast<char>('a' + commit % 26));
}

// Checks each commit that is replayed, and returns their number.
absl::StatusOr<uint64_t> CountCommits(const Directory& directory, Sequence durable = {}) {
  uint64_t count = 0;
  absl::Status status = ReplayLogs(directory, kDatabase, kLogs, Sequence{0}, durable,
                                   [&](std::string_view, Moment commit, std::string_view payload) {
                                     EXPECT_EQ(Number(commit.sequence), ++count);
                                     EXPECT_EQ(commit.time, At(count * 10));
                                     EXPECT_EQ(payload, PayloadOf(count));
                                     return absl::OkStatus();
                                   })
                            .status();
  if (!status.ok()) return status;
  return count;
}

class WalTest : public testing::Test {
 protected:
  WalTest() {
    Must(directory_.Create());
    log_.emplace(Create(kLogs[0]), Sequence{0}, bytes_written_);
    spare_ = Create(kLogs[1]);
    Must(disk_->SyncDirectory(directory_.path));
  }

  std::string PathOf(FileId id) const { return directory_.PathOf(FileName{FileKind::kLog, id}); }
  LogFile Create(FileId id) { return {{kDatabase, id}, Must(disk_->Create(PathOf(id)))}; }
  std::string Contents(FileId id) const { return Must(ReadWholeFile(*disk_, PathOf(id))); }

  Sequence Append(bool sync) {
    const std::scoped_lock lock(commit_mutex_);
    std::string record = std::string(kRecordHeaderBytes, '\0') + PayloadOf(++commits_);
    Must(log_->Append({Sequence{commits_}, At(commits_ * 10)}, record, sync));
    return Sequence{commits_};
  }
  void Commit(int count, bool sync) {
    for (int i = 0; i < count; ++i) Must(log_->Await(Append(sync), sync));
  }

  void ExpectToSurvivePowerCuts(uint64_t commits) const {
    for (uint64_t seed = 0; seed < 20; ++seed) {
      EXPECT_GE(Must(CountCommits({disk_->AfterPowerCut(seed), directory_.path})), commits);
    }
  }

  const std::shared_ptr<test::SimulatedFileSystem> disk_ = test::SimulatedFileSystem::New();
  const Directory directory_{disk_, "/db"};
  std::atomic<uint64_t> bytes_written_ = 0;
  std::optional<WalWriter> log_;
  LogFile spare_;
  std::mutex commit_mutex_;
  uint64_t commits_ = 0;
};

TEST_F(WalTest, CommitsQueuedDuringASyncShareTheNextWriteAndSync) {
  std::promise<void> syncing;
  std::promise<void> queued;
  int writes = 0;
  int syncs = 0;
  disk_->Intercept([&](const FileOperation& operation) {
    if (operation.kind == FileOperation::Kind::kAppend) ++writes;
    if (operation.Syncs() && ++syncs == 1) {
      syncing.set_value();
      queued.get_future().wait();
    }
    return Fault::kNone;
  });
  {
    std::vector<std::jthread> writers;
    writers.emplace_back([this] { Commit(1, /*sync=*/true); });
    syncing.get_future().wait();
    for (int i = 0; i < 5; ++i) {
      writers.emplace_back([this, commit = Append(true)] { EXPECT_OK(log_->Await(commit, true)); });
    }
    queued.set_value();
  }
  disk_->Intercept(nullptr);
  EXPECT_EQ(writes, 3);  // The first is the file's header.
  EXPECT_EQ(syncs, 2);
  EXPECT_EQ(bytes_written_, kLogHeaderBytes + 6 * kRecordBytes);
  ExpectToSurvivePowerCuts(6);
}

TEST_F(WalTest, ASyncCoversEarlierFiles) {
  Commit(3, /*sync=*/false);
  log_->Switch(std::move(spare_));
  Commit(1, /*sync=*/true);
  ExpectToSurvivePowerCuts(4);
}

// Otherwise its writer would publish the synced commit before that is durable.
TEST_F(WalTest, ACommitBehindASyncedOneWaitsForThatSync) {
  Append(/*sync=*/true);
  Commit(1, /*sync=*/false);
  ExpectToSurvivePowerCuts(1);
}

TEST_F(WalTest, RacingWritersLoseNothing) {
  {
    std::vector<std::jthread> writers(4);
    for (size_t i = 0; i < writers.size(); ++i) {
      writers[i] = std::jthread([this, i] { Commit(200, /*sync=*/i % 2 == 0); });
    }
  }
  EXPECT_EQ(Must(CountCommits(directory_)), 800);
}

TEST_F(WalTest, WritesNothingAfterAnError) {
  Commit(2, /*sync=*/false);
  disk_->Intercept([](const FileOperation&) { return Fault::kShortWrite; });
  EXPECT_STATUS(log_->Await(Append(false), false), kResourceExhausted);
  disk_->Intercept(nullptr);
  const std::string contents = Contents(kLogs[0]);

  EXPECT_TRUE(log_->failed());
  EXPECT_STATUS(log_->Await(Append(false), false), kResourceExhausted);
  EXPECT_OK(log_->Await(Sequence{2}, false));
  EXPECT_EQ(log_->Finish(), Sequence{2});
  EXPECT_EQ(Contents(kLogs[0]), contents);
  EXPECT_EQ(Must(CountCommits(directory_)), 2);
}

TEST_F(WalTest, RefusesAGapInTheSequence) {
  Commit(1, /*sync=*/false);
  std::string record = std::string(kRecordHeaderBytes, '\0') + PayloadOf(3);
  EXPECT_STATUS(log_->Append({Sequence{3}, At(30)}, record, /*sync=*/false), kInternal, "gap");
  Commit(1, /*sync=*/false);
  EXPECT_EQ(Must(CountCommits(directory_)), 2);
}

TEST_F(WalTest, FinishDoesTheWorkOfWritersThatHaveYetToWait) {
  const Sequence commit = Append(/*sync=*/true);
  EXPECT_EQ(log_->Finish(), commit);
  EXPECT_OK(log_->Await(commit, /*sync=*/true));
  ExpectToSurvivePowerCuts(1);
}

TEST_F(WalTest, RetiringClosesOnlyFilesThatAreWhollyFlushed) {
  Commit(2, /*sync=*/false);
  log_->Switch(std::move(spare_));
  log_->Retire(Sequence{1});
  EXPECT_EQ(disk_->OpenDescriptors(), 2);
  log_->Retire(Sequence{2});
  EXPECT_EQ(disk_->OpenDescriptors(), 1);
}

// Closing a deleted file frees its space, so a writer should do it only where it must.
class WalRetireTest : public WalTest, public testing::WithParamInterface<bool> {};
INSTANTIATE_TEST_SUITE_P(AlreadySynced, WalRetireTest, testing::Bool());

TEST_P(WalRetireTest, AFileStaysOpenOnlyWhileTheLeaderUsesIt) {
  const bool already_synced = GetParam();
  Commit(2, already_synced);
  log_->Switch(std::move(spare_));
  std::promise<void> syncing;
  std::promise<void> retired;
  int syncs = 0;
  disk_->Intercept([&](const FileOperation& operation) {
    if (operation.Syncs() && ++syncs == 1) {
      syncing.set_value();
      retired.get_future().wait();
    }
    return Fault::kNone;
  });
  {
    const std::jthread writer([&] { Commit(1, /*sync=*/true); });
    syncing.get_future().wait();
    log_->Retire(Sequence{2});
    EXPECT_EQ(disk_->OpenDescriptors(), already_synced ? 1 : 2);
    retired.set_value();
  }
  EXPECT_EQ(disk_->OpenDescriptors(), 1);
}

TEST_F(WalTest, ReplayStopsAtATornTailAndLeavesOutLaterFiles) {
  Commit(3, /*sync=*/false);
  log_->Switch(std::move(spare_));
  Commit(1, /*sync=*/false);
  EXPECT_EQ(Must(CountCommits(directory_)), 4);
  const std::string contents = Contents(kLogs[0]);
  for (size_t size = 0; size < contents.size(); ++size) {
    disk_->Replace(PathOf(kLogs[0]), contents.substr(0, size));
    const size_t whole = size < kLogHeaderBytes ? 0 : (size - kLogHeaderBytes) / kRecordBytes;
    EXPECT_EQ(Must(CountCommits(directory_)), whole) << size;
    EXPECT_STATUS(CountCommits(directory_, /*durable=*/Sequence{3}), kDataLoss) << size;
  }
}

TEST_F(WalTest, ALaterRecordTellsDamageFromATornTail) {
  Commit(3, /*sync=*/true);
  const std::string contents = Contents(kLogs[0]);
  for (size_t offset = 0; offset < contents.size(); ++offset) {
    std::string damaged = contents;
    damaged[offset] ^= 1;
    disk_->Replace(PathOf(kLogs[0]), damaged);
    if (offset < kLogHeaderBytes + 2 * kRecordBytes) {
      EXPECT_STATUS(CountCommits(directory_), kDataLoss, "000001.wal") << offset;
    } else {
      EXPECT_EQ(Must(CountCommits(directory_)), 2) << offset;
    }
  }
}

TEST_F(WalTest, AMissingOrMisnamedLogIsDamage) {
  Commit(1, /*sync=*/false);
  disk_->Replace(PathOf(kLogs[1]), Contents(kLogs[0]));
  EXPECT_STATUS(CountCommits(directory_), kDataLoss, "000002.wal");
  disk_->Replace(PathOf(kLogs[1]), std::nullopt);
  EXPECT_STATUS(CountCommits(directory_), kDataLoss, "000002.wal");
}

TEST(CommitClockTest, ReadsGetNoTimeLaterThanTheOldestUnpublishedCommit) {
  const test::FakeClock clock(At(10));
  CommitClock timeline({clock}, {}, std::nullopt);
  const Moment first = timeline.Begin().commit;
  clock.Set(At(20));
  const Moment second = timeline.Begin().commit;
  clock.Set(At(30));
  EXPECT_EQ(timeline.Now().moment.sequence, Sequence{0});
  EXPECT_EQ(timeline.Now().moment.time, At(10));

  timeline.Publish(first.sequence);
  EXPECT_EQ(timeline.Now().moment.time, At(20));

  timeline.Withdraw(second.sequence);
  EXPECT_EQ(timeline.Now().moment.sequence, first.sequence);
  EXPECT_EQ(timeline.Now().moment.time, At(30));
}

TEST(CommitClockTest, AReadDoesNotMoveTheTimeOfACommitThatHasItsStamp) {
  const test::FakeClock clock(At(10));
  CommitClock timeline({clock}, {}, std::nullopt);
  timeline.Begin();
  clock.Set(At(20));
  timeline.Now();
  EXPECT_EQ(timeline.Confirm(Duration(2)).time, At(12));
  clock.Set(At(15));
  EXPECT_EQ(timeline.Begin().commit.time, At(20));
}

TEST(CommitClockTest, CommitTimesAdvanceAtHalfSpeedFromTheLastCommitWhenTheClockStepsBack) {
  Timestamp system = At(1'000'000'000'000);
  Duration steady{0};
  CommitClock clock({[&] { return system; }, [&] { return steady; }}, {}, std::nullopt);
  const auto commit_after = [&](Duration elapsed) {
    system += elapsed;
    steady += elapsed;
    clock.Begin();
    const Moment commit = clock.Confirm(Duration::zero());
    clock.Publish(commit.sequence);
    return commit.time;
  };
  const Timestamp last = commit_after(Duration(90'000));
  EXPECT_EQ(last, system);
  system -= Duration(10'000'000);
  EXPECT_EQ(commit_after(Duration(1'000)), last + Duration(500));
}

TEST(CommitClockTest, NeitherTimeNorWhatIsPublishedRunsBackwards) {
  const test::FakeClock clock(At(10));
  CommitClock timeline({clock}, {Sequence{5}, At(50)}, std::nullopt);
  EXPECT_EQ(timeline.Begin().commit.time, At(50));
  timeline.Abandon();
  clock.Set(At(70));
  EXPECT_EQ(timeline.Now().moment.time, At(70));

  clock.Set(At(60));
  const Moment commit = timeline.Begin().commit;
  EXPECT_EQ(commit.sequence, Sequence{6});
  EXPECT_EQ(commit.time, At(70));
  timeline.Publish(Sequence{6});
  timeline.Publish(Sequence{5});
  EXPECT_EQ(timeline.published(), Sequence{6});
}

}  // namespace
}  // namespace widetable::internal
