#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/engine/environment.h"
#include "storage/maintenance/maintenance.h"
#include "storage/maintenance/specimen.h"
#include "support/environments.h"
#include "support/model.h"
#include "support/row_text.h"
#include "support/simulated_file_system.h"
#include "support/simulated_machine.h"
#include "support/small_database.h"
#include "support/status_matchers.h"
#include "support/temp_directory.h"
#include "widetable/byte_range.h"
#include "widetable/database.h"
#include "widetable/maintenance.h"
#include "widetable/mutation.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable::test {
namespace {

using testing::IsEmpty;

constexpr const char* kCopy = "/backups/one";

class BackupTest : public testing::Test {
 protected:
  ~BackupTest() override { machine_.disk().Intercept(nullptr); }

  absl::StatusOr<BackupReport> Backup(const std::string& destination = kCopy,
                                      const BackupOptions& options = {}) const {
    return internal::Backup(kDirectory, destination, options, machine_.environment());
  }

  SimulatedMachine machine_ = MakeSmallDatabase();
  const ModelTables tables_ = TablesIn(machine_, kDirectory);
};

TEST_F(BackupTest, HoldsEveryWriteAndOutlastsTheWritersFiles) {
  for (uint64_t seed = 1; seed <= (kSanitized ? 10 : 60); ++seed) {
    SCOPED_TRACE(seed);
    Specimen specimen(seed);
    specimen.Work(100);
    const ModelTables tables = specimen.tables();
    const SimulatedMachine& live = specimen.machine();
    const Timestamp then = live.clock()();
    ASSERT_OK(internal::Backup(kDirectory, kCopy, {}, live.environment()));
    specimen.Work(50);
    ASSERT_OK(specimen.database().Close());

    live.clock().Set(then);
    const SimulatedMachine machine = live.AfterPowerCut(seed);
    ASSERT_OK(internal::Restore(kCopy, "/restored", machine.environment()));
    for (const char* directory : {kCopy, "/restored"}) {
      ASSERT_EQ(FirstDifference(tables, TablesIn(machine.AfterPowerCut(seed), directory)), "");
      ASSERT_EQ(ProblemsIn(machine, directory), "");
    }
  }
}

TEST_F(BackupTest, IsOneMomentOfAllTablesWhileTheWriterGoesOn) {
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    Specimen specimen(seed);
    specimen.Work(60);
    const SimulatedMachine& machine = specimen.machine();
    std::vector<std::pair<Timestamp, ModelTables>> moments = {
        {machine.clock()(), specimen.tables()}};
    bool working = false;
    machine.disk().Intercept([&](const FileOperation& /*operation*/) {
      if (std::exchange(working, true)) return Fault::kNone;
      for (int step = 0; step < 3 && moments.size() < 200; ++step) {
        // A longer BulkApply may take several commits, and the backup could come between them.
        specimen.Work(1, /*most_bulk_entries=*/1);
        moments.emplace_back(machine.clock()(), specimen.tables());
      }
      working = false;
      return Fault::kNone;
    });
    const absl::Status status =
        internal::Backup(kDirectory, kCopy, {}, machine.environment()).status();
    machine.disk().Intercept(nullptr);
    ASSERT_OK(status);
    EXPECT_TRUE(std::ranges::any_of(moments,
                                    [&](const auto& moment) {
                                      machine.clock().Set(moment.first);
                                      return TablesIn(machine, kCopy) == moment.second;
                                    }))
        << "seed " << seed;
  }
}

TEST_F(BackupTest, LinksIfAskedWhereItCanAndChangesNothing) {
  const auto before = machine_.Files();
  const BackupReport linked = Must(Backup(kCopy, {.link_files = true}));
  EXPECT_EQ(linked.files_linked, 2);
  EXPECT_EQ(linked.files_copied, 1);
  uint64_t bytes = 0;
  for (const auto& [name, contents] : machine_.disk().Files(kCopy)) {
    EXPECT_FALSE(name.ends_with(".wal"));
    if (name.ends_with(".rows")) bytes += contents.size();
  }
  EXPECT_EQ(linked.bytes, bytes);

  machine_.disk().Intercept([](const FileOperation& operation) {
    return operation.kind == FileOperation::Kind::kLink ? Fault::kIoError : Fault::kNone;
  });
  const BackupReport copied = Must(Backup("/far", {.link_files = true}));
  EXPECT_EQ(copied.files_linked, 0);
  EXPECT_EQ(copied.files_copied, 3);
  EXPECT_TRUE(machine_.disk().Files("/far") == machine_.disk().Files(kCopy));
  EXPECT_TRUE(machine_.Files() == before);
}

TEST_F(BackupTest, RefusesABadSourceOrDestination) {
  ASSERT_OK(Backup());
  const auto before = machine_.disk().Files(kCopy);
  EXPECT_STATUS(Backup(), kFailedPrecondition, "empty directory");
  EXPECT_STATUS(Backup(kDirectory), kFailedPrecondition, "empty directory");
  EXPECT_STATUS(Backup(SimulatedMachine::PathOf("inner")), kInvalidArgument, "inside");
  EXPECT_STATUS(internal::Restore(kDirectory, kCopy, machine_.environment()), kFailedPrecondition);
  EXPECT_STATUS(internal::Salvage(kDirectory, kCopy, machine_.environment()), kFailedPrecondition);
  EXPECT_TRUE(machine_.disk().Files(kCopy) == before);

  EXPECT_STATUS(internal::Backup("/absent", "/new", {}, machine_.environment()), kNotFound);
  const std::string name = machine_.Names(".rows").back();
  machine_.disk().Replace(SimulatedMachine::PathOf(name), "short");
  EXPECT_STATUS(Backup("/new"), kDataLoss, name);
  EXPECT_THAT(machine_.disk().Files("/new"), IsEmpty());
}

TEST_F(BackupTest, RefusesADatabaseWithAnyDamagedByte) {
  for (const auto& [name, contents] : machine_.Files()) {
    if (!name.ends_with(".rows")) continue;
    for (size_t offset = 0; offset < contents.size(); offset += 7) {
      machine_.disk().Replace(SimulatedMachine::PathOf(name), Flipped(contents, offset));
      ASSERT_STATUS(Backup(kCopy, {.link_files = offset % 2 == 0}), kDataLoss,
                    SimulatedMachine::PathOf(name))
          << offset;
      ASSERT_THAT(machine_.disk().Files(kCopy), IsEmpty());
    }
    machine_.disk().Replace(SimulatedMachine::PathOf(name), contents);
  }
  EXPECT_OK(Backup());
}

TEST_F(BackupTest, ACopyIsNoMoreReadableThanItsSource) {
  namespace fs = std::filesystem;
  const TempDirectory root;
  const fs::path live = root.path() / "live";
  {
    const Database database = Must(Database::Open(live));
    Must(Must(database.CreateTable("t", {.families = {{"f"}}}))
             .Apply("k", Mutation().Set("f", "q", "v")));
  }
  fs::permissions(live, fs::perms::owner_all);
  ASSERT_OK(widetable::Backup(live, root.path() / "backup"));
  ASSERT_OK(Restore(root.path() / "backup", root.path() / "restored"));
  ASSERT_OK(Salvage(live, root.path() / "salvaged"));
  for (const char* name : {"backup", "restored", "salvaged"}) {
    EXPECT_EQ(fs::status(root.path() / name).permissions(), fs::perms::owner_all) << name;
    EXPECT_EQ(fs::status(root.path() / name / SimulatedMachine::kManifest).permissions(),
              fs::perms::owner_read | fs::perms::owner_write)
        << name;
  }
}

TEST_F(BackupTest, RestoreRefusesADamagedBackup) {
  ASSERT_OK(Backup());
  const auto [name, contents] = *machine_.disk().Files(kCopy).begin();
  machine_.disk().Replace(std::string(kCopy) + "/" + name, Flipped(contents, 20));
  EXPECT_STATUS(internal::Restore(kCopy, "/restored", machine_.environment()), kDataLoss, name);
  EXPECT_THAT(machine_.disk().Files("/restored"), IsEmpty());
}

TEST_F(BackupTest, OnRealFilesNoCopySharesThem) {
  const TempDirectory root;
  const Database database = Must(Database::Open(root.path() / "live"));
  const Table table = Must(database.CreateTable("t", {.families = {{.name = "f"}}}));
  ASSERT_OK(table.Apply("flushed", Mutation().Set("f", "q", "v")));
  ASSERT_OK(database.Flush());
  ASSERT_OK(table.Apply("logged", Mutation().Set("f", "q", "v")));

  EXPECT_THAT(Must(Verify(root.path() / "live")).problems, IsEmpty());
  EXPECT_EQ(Must(widetable::Backup(root.path() / "live", root.path() / "backup")).files_linked, 0);
  for (const auto& file : std::filesystem::directory_iterator(root.path() / "backup")) {
    EXPECT_EQ(file.hard_link_count(), 1) << file;
  }
  EXPECT_EQ(Must(Salvage(root.path() / "live", root.path() / "salvaged")).rows_copied, 2);
  const RestoreReport report = Must(Restore(root.path() / "backup", root.path() / "restored"));
  std::uint64_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(root.path() / "restored")) {
    EXPECT_EQ(file.hard_link_count(), 1) << file;
    if (file.path().extension() == ".rows") bytes += file.file_size();
  }
  EXPECT_EQ(report.files, 2);
  EXPECT_EQ(report.bytes, bytes);
  for (const char* name : {"backup", "salvaged", "restored"}) {
    const Table copy = Must(Must(Database::Open(root.path() / name)).OpenTable("t"));
    ASSERT_OK(copy.Apply("new", Mutation().Set("f", "q", "v")));
    ASSERT_OK(copy.Compact());
    EXPECT_EQ(KeysText(copy.ReadRows(RowRange::All())), "flushed logged new");
  }
  EXPECT_EQ(KeysText(table.ReadRows(RowRange::All())), "flushed logged");
}

// The parameter names a call that makes kCopy.
class DestinationTest : public BackupTest, public testing::WithParamInterface<std::string_view> {
 protected:
  static absl::Status Copy(const SimulatedMachine& machine) {
    const internal::Environment environment = machine.environment();
    if (GetParam() == "Backup")
      return internal::Backup(kDirectory, kCopy, {}, environment).status();
    if (GetParam() == "Restore") return internal::Restore(kDirectory, kCopy, environment).status();
    return internal::Salvage(kDirectory, kCopy, environment).status();
  }

  void ExpectWholeOrRefused(const SimulatedMachine& machine) const {
    if (machine.disk().Files(kCopy).empty()) return;
    const absl::StatusOr<Database> database = machine.OpenAt(kCopy);
    if (database.ok()) {
      EXPECT_EQ(FirstDifference(tables_, Must(ReadTables(*database))), "");
    } else {
      EXPECT_STATUS(database, kDataLoss, SimulatedMachine::kManifest);
    }
  }
};

TEST_P(DestinationTest, APowerCutLeavesAWholeCopyOrOneThatDoesNotOpen) {
  constexpr uint64_t kCuts = 20;
  uint64_t seed = 0;
  machine_.disk().Intercept([&](const FileOperation& operation) {
    if (!operation.Writes()) return Fault::kNone;
    SCOPED_TRACE(operation.ToString());
    ExpectWholeOrRefused(machine_.AfterProcessDeath());
    for (uint64_t cut = 0; cut < kCuts; ++cut) ExpectWholeOrRefused(machine_.AfterPowerCut(++seed));
    return Fault::kNone;
  });
  ASSERT_OK(Copy(machine_));
  EXPECT_GT(seed, 10 * kCuts);
  for (seed = 0; seed < kCuts; ++seed) {
    EXPECT_EQ(FirstDifference(tables_, TablesIn(machine_.AfterPowerCut(seed), kCopy)), "");
  }
}

TEST_P(DestinationTest, AFailedWriteLeavesNothingInTheWayOfTheNextTry) {
  for (const Fault fault : {Fault::kDiskFull, Fault::kLateIoError}) {
    for (int failing = 0;; ++failing) {
      const SimulatedMachine machine = machine_.AfterProcessDeath();
      int seen = 0;
      machine.disk().Intercept([&](const FileOperation& operation) {
        return operation.NeedsSpace() && seen++ == failing ? fault : Fault::kNone;
      });
      const absl::Status status = Copy(machine);
      machine.disk().Intercept(nullptr);
      if (seen <= failing) break;
      SCOPED_TRACE(absl::StrFormat("operation %d: %s", failing, status.ToString()));
      if (!status.ok()) {
        for (uint64_t seed = 0; seed < 10; ++seed)
          ExpectWholeOrRefused(machine.AfterPowerCut(seed));
        ASSERT_OK(Copy(machine));
      }
      ASSERT_EQ(FirstDifference(tables_, TablesIn(machine.AfterPowerCut(1), kCopy)), "");
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, DestinationTest, testing::Values("Backup", "Restore", "Salvage"),
                         [](const auto& test) { return std::string(test.param); });

}  // namespace
}  // namespace widetable::test
