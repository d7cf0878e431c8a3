// A directory that a writer shares with readers, and that a second writer may try to open.

#include <string>
#include <vector>

#include "durability/sample_data.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"

namespace widetable::test {
namespace {

class SharingTest : public testing::Test {
 protected:
  void RewriteTable() {
    const Table table = EnsureSampleTable(database_, GcRule::MaxVersions(1));
    WriteSampleRows(table, 0, 300);
    Must(table.Compact());
  }

  std::uint64_t BytesOfSortedFiles() const {
    std::uint64_t bytes = 0;
    for (const auto& [name, contents] : machine_.Files()) {
      if (name.ends_with(".rows")) bytes += contents.size();
    }
    return bytes;
  }

  SimulatedMachine machine_;
  std::vector<Event> events_;
  Database database_ =
      Must(machine_.Open({.on_event = [this](const Event& event) { events_.push_back(event); }}));
};

TEST_F(SharingTest, AReadOnlyOpenPinsOnlyItsOwnFiles) {
  RewriteTable();
  const std::uint64_t table_bytes = BytesOfSortedFiles();
  const Database reader = Must(machine_.OpenReadOnly());
  for (int round = 0; round < 10; ++round) RewriteTable();
  EXPECT_LE(BytesOfSortedFiles(), table_bytes * 21 / 10);
  EXPECT_EQ(Must(database_.GetStatistics()).pinned_disk_bytes, table_bytes);
  EXPECT_EQ(SampleRows(reader), FirstRows(300));

  ASSERT_OK(reader.Close());
  machine_.executor().RunUntilIdle();
  EXPECT_EQ(Must(database_.GetStatistics()).pinned_disk_bytes, 0);
  EXPECT_LE(BytesOfSortedFiles(), table_bytes * 11 / 10);
}

TEST_F(SharingTest, TheStatisticsAccountForTheWholeDirectory) {
  RewriteTable();
  const Database reader = Must(machine_.OpenReadOnly());
  RewriteTable();
  const Snapshot snapshot = Must(database_.TakeSnapshot());
  RewriteTable();
  WriteSampleRows(Must(database_.OpenTable("t")), 0, 10);
  machine_.disk().Replace(SimulatedMachine::PathOf("notes.txt"), "a stranger's file");

  const Statistics figures = Must(database_.GetStatistics());
  EXPECT_EQ(figures.directory_bytes, machine_.disk().UsedBytes());
  EXPECT_EQ(figures.tables[0].disk_bytes + figures.pinned_disk_bytes, BytesOfSortedFiles());
  EXPECT_GT(figures.log_disk_bytes, 10 * kSampleValueBytes);
  EXPECT_EQ(figures.directory_bytes, BytesOfSortedFiles() + figures.log_disk_bytes +
                                         figures.reserve_disk_bytes + figures.other_disk_bytes);
}

TEST_F(SharingTest, AWriterOnAnotherHostIsKeptOut) {
  machine_.disk().IgnoreDirectoryLocks();
  EXPECT_STATUS(machine_.OpenAt(SimulatedMachine::kDirectory), kFailedPrecondition,
                "another writer");
  ASSERT_OK(database_.Close());
  EXPECT_OK(machine_.OpenAt(SimulatedMachine::kDirectory));
}

TEST_F(SharingTest, ALockThatFailsIsReportedAndTriedAgain) {
  RewriteTable();
  const std::uint64_t table_bytes = BytesOfSortedFiles();
  machine_.disk().Intercept([](const FileOperation& operation) {
    return operation.kind == FileOperation::Kind::kLock ? Fault::kIoError : Fault::kNone;
  });
  RewriteTable();
  machine_.executor().RunUntilIdle();
  ASSERT_EQ(events_.back().kind, Event::Kind::kBackgroundError);
  EXPECT_THAT(events_.back().message, testing::HasSubstr("widetable.readers"));

  machine_.disk().Intercept(nullptr);
  machine_.executor().RunUntilIdle();
  EXPECT_LE(BytesOfSortedFiles(), table_bytes * 11 / 10);
}

}  // namespace

}  // namespace widetable::test
