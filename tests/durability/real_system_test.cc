// What only the operating system can show: locks, descriptors, processes and a full disk.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "durability/sample_data.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/engine/environment.h"
#include "support/child_process.h"
#include "support/environments.h"
#include "support/eventually.h"
#include "support/simulated_machine.h"
#include "support/small_disk.h"
#include "support/status_matchers.h"
#include "support/temp_directory.h"

namespace widetable::test {
namespace {

namespace fs = std::filesystem;
using testing::AnyOf;
using testing::HasSubstr;

// A one-time signal from one process to another.
class Signal {
 public:
  void Send() const { fs::create_directory(directory_.path() / "sent"); }
  void Await() const {
    while (fs::is_empty(directory_.path())) usleep(1000);
  }

 private:
  TempDirectory directory_;
};

std::vector<fs::path> FilesIn(const fs::path& directory, std::string_view suffix = "") {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    if (entry.path().native().ends_with(suffix)) files.push_back(entry.path());
  }
  return files;
}

class RealSystemTest : public testing::Test {
 protected:
  const fs::path& directory() const { return directory_.path(); }
  absl::StatusOr<Database> Open(const Options& options = {}) const {
    return internal::OpenDatabase(directory(), options, TinyEnvironment());
  }

 private:
  TempDirectory directory_;
};

TEST_F(RealSystemTest, LockHoldsAgainstThisProcessAndOthers) {
  const Signal locked;
  ChildProcess other([&] {
    locked.Await();
    EXPECT_STATUS(Open(), kFailedPrecondition);
  });
  const Database database = Must(Open());
  // Each of these closes a descriptor of the locked file, which would release an fcntl lock.
  EXPECT_STATUS(Open(), kFailedPrecondition);
  EXPECT_OK(Open({.read_only = true}));
  for (const fs::path& file : FilesIn(directory())) std::ifstream(file).get();
  locked.Send();
  EXPECT_EQ(other.Wait(), ChildProcess::kSucceeded);

  ASSERT_OK(database.Close());
  EXPECT_OK(Open());
}

TEST_F(RealSystemTest, NoDescriptorIsInheritedAcrossExec) {
  const Database database = Must(Open());
  WriteSampleRuns(database, 2, 10);
  const Database reader = Must(Open({.read_only = true}));
  ASSERT_EQ(SampleRows(reader), FirstRows(20));
  ASSERT_OK(database.WaitForCompaction());

  int checked = 0;
  for (const fs::path& descriptor : FilesIn("/proc/self/fd")) {
    std::error_code closed_since;
    const fs::path file = fs::read_symlink(descriptor, closed_since);
    if (!file.native().starts_with(fs::canonical(directory()).native())) continue;
    EXPECT_NE(fcntl(std::stoi(descriptor.filename()), F_GETFD) & FD_CLOEXEC, 0) << file;
    ++checked;
  }
  EXPECT_GE(checked, 4);  // Two locks, a log and a file of rows.
}

// A mapped file would raise SIGBUS here, as it does on a bad sector.
TEST_F(RealSystemTest, FileThatShrinksWhileOpenIsAnErrorAndNoSignal) {
  WriteSampleRuns(Must(Open()), 1, 50);
  const Database database = Must(Open({.read_only = true}));
  ASSERT_OK(Must(database.OpenTable("t")).ReadRow(SampleKey(0)));
  for (const fs::path& file : FilesIn(directory(), ".rows")) fs::resize_file(file, 0);
  EXPECT_THAT(SampleRows(database), testing::AllOf(HasSubstr("DATA_LOSS"), HasSubstr(".rows")));
}

TEST_F(RealSystemTest, CloseJoinsItsThreads) {
  std::jthread([] {}).join();  // A sanitizer may start a thread of its own with the first.
  const auto threads = [] { return FilesIn("/proc/self/task").size(); };
  const std::size_t before = threads();
  const Database database = Must(Open());
  WriteSampleRuns(database, 8, 100);
  EXPECT_GT(threads(), before);
  ASSERT_OK(database.Close());
  // The kernel lists a thread for a moment after it has been joined.
  for (int tries = 0; tries < 1000 && threads() > before; ++tries) usleep(1000);
  EXPECT_LE(threads(), before);
}

TEST_F(RealSystemTest, ExitUnderABusyDatabaseIsClean) {
  ChildProcess child([&] {
    static const Database* const kNeverClosed = new Database(Must(Open()));
    const Table table = EnsureSampleTable(*kNeverClosed);
    WriteSampleRows(table, 0, 2000);
    std::thread([table] {
      while (SampleRows(table) == FirstRows(2000)) WriteSampleRows(table, 0, 2000);
      std::abort();
    }).detach();
  });
  EXPECT_EQ(child.Wait(), ChildProcess::kSucceeded);
  EXPECT_EQ(SampleRows(Must(Open())), FirstRows(2000));
}

TEST_F(RealSystemTest, ReaderKeepsItsMomentWhileAnotherProcessCompacts) {
  const Signal written;
  const Signal opened;
  ChildProcess writer([&] {
    const Database database = Must(Open());
    WriteSampleRuns(database, 3, 100);
    const Table table = EnsureSampleTable(database);
    WriteSampleRows(table, 300, 310);
    written.Send();
    opened.Await();
    Must(table.DropRows(RowRange::Before(SampleKey(200))));
    Must(table.Compact());
    Must(database.Close());
  });
  written.Await();
  const Database reader = Must(Open({.read_only = true}));
  opened.Send();
  ASSERT_EQ(writer.Wait(), ChildProcess::kSucceeded);
  EXPECT_EQ(SampleRows(reader), FirstRows(310));
  EXPECT_EQ(SampleRows(Must(Open({.read_only = true}))), "200-309");
}

TEST_F(RealSystemTest, FiveThousandFilesWorkWith256Descriptors) {
  constexpr int kFiles = kSanitized ? 1000 : 5000;
  {
    // Made in memory, where a sync is free.
    SimulatedMachine machine;
    const Database database = Must(machine.Open());
    const Table table =
        Must(database.CreateTable("t", {.families = {{.name = "f"}}, .tablet_bytes = 1}));
    WriteSampleRows(table, 0, kFiles);
    Must(table.Compact());
    Must(database.Close());
    for (const auto& [name, contents] : machine.Files()) {
      std::ofstream(directory() / name, std::ios::binary) << contents;
    }
  }
  ASSERT_GE(FilesIn(directory(), ".rows").size(), kFiles);

  ChildProcess child([&] {
    const rlimit limit = {.rlim_cur = 256, .rlim_max = 256};
    ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
    const Database database = Must(Database::Open(directory()));
    const Database reader = Must(Database::Open(directory(), {.read_only = true}));
    EXPECT_EQ(SampleRows(database), FirstRows(kFiles));
    EXPECT_EQ(SampleRows(reader), FirstRows(kFiles));
    const Table table = Must(database.OpenTable("t"));
    for (int number = 0; number < kFiles; number += 250) Must(WriteSampleRow(table, number));
    Must(WriteSampleRow(table, kFiles));
    Must(database.Flush());
    Must(database.WaitForCompaction());
    EXPECT_EQ(SampleRows(database), FirstRows(kFiles + 1));
    EXPECT_EQ(SampleRows(reader), FirstRows(kFiles));
    EXPECT_EQ(Must(database.GetStatistics()).background_errors, 0);
    Must(database.Close());
  });
  EXPECT_EQ(child.Wait(), ChildProcess::kSucceeded);
}

void FillDiskThenMakeRoom(const fs::path& disk) {
  const fs::path directory = disk / "database";
  const auto fill = [&] { std::ofstream(disk / "ballast") << std::string(kSmallDiskBytes, 'x'); };
  std::ofstream(disk / "ballast") << std::string(3 << 20, 'x');
  Database database = Must(Database::Open(directory));
  const Table table = EnsureSampleTable(database);

  int rows = 0;
  absl::Status status;
  while ((status = WriteSampleRow(table, rows, {.sync = true})).ok()) ++rows;
  EXPECT_STATUS(status, kResourceExhausted, directory.native());
  EXPECT_GT(rows, 1000);
  EXPECT_OK(database.Flush());
  EXPECT_THAT(SampleRows(table), AnyOf(FirstRows(rows), FirstRows(rows + 1)));

  fs::remove(disk / "ballast");
  WriteSampleRows(table, rows, rows + 100);
  rows += 100;
  EXPECT_EQ(SampleRows(table), FirstRows(rows));

  fill();
  EXPECT_OK(database.Close());
  database = Must(Database::Open(directory));
  EXPECT_EQ(SampleRows(database), FirstRows(rows));
  fs::remove(disk / "ballast");
  EXPECT_OK(WriteSampleRow(EnsureSampleTable(database), rows));
  EXPECT_OK(database.Close());
  database = Must(Database::Open(directory));
  EXPECT_EQ(SampleRows(database), FirstRows(rows + 1));

  fill();
  ASSERT_EQ(fs::space(disk).available, 0);
  EXPECT_OK(EnsureSampleTable(database).DropRows(RowRange::StartingAt(SampleKey(10))));
  // The compaction that follows borrows the reserve, whose room the ballast must not snatch.
  EXPECT_OK(database.WaitForCompaction());
  fill();
  EXPECT_OK(database.DropTable("t"));
  // A background thread that is looking at the table holds on to its files.
  EXPECT_TRUE(Eventually([&] { return FilesIn(directory, ".rows").empty(); }));
}

TEST_F(RealSystemTest, FullDiskKeepsReadsUpAndWritingResumes) {
  OnSmallDisk(directory(), [&] { FillDiskThenMakeRoom(directory()); });
}

}  // namespace
}  // namespace widetable::test
