// Ordinary accidents as a user meets them: through the public API alone, on the real system. Other
// tests sweep each kind on a simulated machine.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "support/child_process.h"
#include "support/environments.h"
#include "support/random.h"
#include "support/small_disk.h"
#include "support/status_matchers.h"
#include "support/temp_directory.h"
#include "widetable/widetable.h"

namespace widetable::test {
namespace {

class AccidentTest : public testing::Test {
 protected:
  using Path = std::filesystem::path;

  Path In(std::string_view name) const { return directory_.path() / name; }

  static Table TableOf(const Database& database, GcRule rule = GcRule::MaxVersions(1)) {
    return Must(database.EnsureTable("t", {.families = {{"f", std::move(rule)}}}));
  }
  static absl::Status Set(const Table& table, std::string_view key, std::string_view value,
                          const WriteOptions& options = {}) {
    return table.Apply(key, Mutation().Set("f", "q", value), options);
  }
  // Writes a megabyte that does not compress, and flushes it.
  static void Fill(const Database& database, const Table& table, std::uint64_t seed) {
    Random random(seed);
    for (int row = 0; row < 1000; ++row) Must(Set(table, std::to_string(row), random.Bytes(1000)));
    Must(database.Flush());
  }

  static std::vector<Path> Files(const Path& directory, std::string_view extension) {
    std::vector<Path> files;
    for (const auto& entry : std::filesystem::directory_iterator(directory)) {
      if (entry.path().extension() == extension) files.push_back(entry.path());
    }
    return files;
  }
  static std::uintmax_t RowBytes(const Path& directory) {
    std::uintmax_t bytes = 0;
    for (const Path& file : Files(directory, ".rows")) bytes += std::filesystem::file_size(file);
    return bytes;
  }
  static void FlipByte(const Path& file, std::uintmax_t offset) {
    std::fstream bytes(file, std::ios::in | std::ios::out | std::ios::binary);
    const int byte = bytes.seekg(static_cast<std::streamoff>(offset)).get();
    bytes.seekp(static_cast<std::streamoff>(offset)).put(static_cast<char>(~byte));
  }

 private:
  TempDirectory directory_;
};

TEST_F(AccidentTest, WritesAfterALackOfMemorySurviveAKill) {
  if (kSanitized) GTEST_SKIP() << "A sanitizer needs more address space than the limit leaves.";
  // Each amount lets the large write fail at another step.
  for (std::uint64_t spare_mib = 30; spare_mib <= 270; spare_mib += 60) {
    const Path directory = In(std::to_string(spare_mib));
    ChildProcess writer([&] {
      const Database database = Must(Database::Open(directory));
      const Table table = TableOf(database);
      Must(Set(table, "before", "v"));
      const Mutation large = Mutation().Set("f", "q", std::string(60 << 20, 'x'));
      std::uint64_t pages = 0;
      std::ifstream("/proc/self/statm") >> pages;
      rlimit limit = {pages * getpagesize() + (spare_mib << 20), RLIM_INFINITY};
      ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
      EXPECT_NO_THROW(table.Apply("large", large).IgnoreError());
      limit.rlim_cur = RLIM_INFINITY;
      ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
      Must(Set(table, "after", "v"));
      if (!HasFailure()) std::raise(SIGKILL);
      _exit(1);
    });
    EXPECT_EQ(writer.Wait(), ChildProcess::kKilled) << spare_mib;
    const Table table = TableOf(Must(Database::Open(directory)));
    EXPECT_EQ(Must(table.ReadRow("after")).Find("f", "q"), "v") << spare_mib;
  }
}

TEST_F(AccidentTest, DropsWorkOnAVolumeWithNoFreeByte) {
  OnSmallDisk(In(""), [&] {
    const Database database = Must(Database::Open(In("db")));
    const Table table = TableOf(database);
    Fill(database, table, 1);
    const auto use_up = [&] {
      std::ofstream(In("ballast"), std::ios::app) << std::string(kSmallDiskBytes, 'x');
      ASSERT_EQ(std::filesystem::space(In("")).available, 0);
    };
    use_up();
    while (Set(table, "last", std::string(500, 'x')).ok()) continue;
    EXPECT_OK(table.DropRows(RowRange::Prefix("1")));
    use_up();
    EXPECT_OK(database.DropTable("t"));
    EXPECT_EQ(RowBytes(In("db")), 0);
  });
}

TEST_F(AccidentTest, AReadOnlyOpenPinsOnlyTheFilesThatItCanRead) {
  const Database database = Must(Database::Open(In("db")));
  const Table table = TableOf(database);
  Fill(database, table, 0);
  const std::uintmax_t once = RowBytes(In("db"));
  const Database reader = Must(Database::Open(In("db"), {.read_only = true}));
  for (int round = 1; round <= 5; ++round) {
    Fill(database, table, round);
    ASSERT_OK(table.Compact());
  }
  EXPECT_LT(RowBytes(In("db")), 3 * once);
  EXPECT_EQ(Must(database.GetStatistics()).pinned_disk_bytes, once);
}

TEST_F(AccidentTest, DamageReachesNoBackup) {
  const Database database = Must(Database::Open(In("db")));
  Fill(database, TableOf(database), 1);
  ASSERT_OK(database.Close());
  ASSERT_OK(Backup(In("db"), In("earlier")));
  FlipByte(Files(In("db"), ".rows").at(0), 5000);
  EXPECT_STATUS(Backup(In("db"), In("later")), kDataLoss);
  EXPECT_THAT(Must(Verify(In("earlier"))).problems, testing::IsEmpty());
}

TEST_F(AccidentTest, DamageToTheLastSyncedCommitIsDataLoss) {
  constexpr std::string_view kNewValue = "the new value";
  ChildProcess writer([&] {
    const Table table = TableOf(Must(Database::Open(In("db"))));
    Must(Set(table, "key", "old", {.sync = true}));
    Must(Set(table, "key", kNewValue, {.sync = true}));
    std::raise(SIGKILL);
  });
  ASSERT_EQ(writer.Wait(), ChildProcess::kKilled);
  const Path log = std::ranges::min(Files(In("db"), ".wal"));
  std::ifstream file(log, std::ios::binary);
  const std::size_t offset = std::string(std::istreambuf_iterator(file), {}).find(kNewValue);
  ASSERT_NE(offset, std::string::npos);
  FlipByte(log, offset);
  EXPECT_STATUS(Database::Open(In("db")), kDataLoss);
}

TEST_F(AccidentTest, ABackupThatWasWrittenToRefusesALaterTokenOfItsSource) {
  const Table table = TableOf(Must(Database::Open(In("db"))));
  ASSERT_OK(table.Alter(SchemaChange().SetChangeStream(ChangeStream())));
  ASSERT_OK(Set(table, "shared", "v"));
  ASSERT_OK(Backup(In("db"), In("backup")));
  ASSERT_OK(Set(table, "only in the source", "v"));
  const ChangeToken token = Must(table.CurrentChangeToken());

  const Table copy = Must(Must(Database::Open(In("backup"))).OpenTable("t"));
  for (const char* key : {"a", "b", "c"}) ASSERT_OK(Set(copy, key, "v"));
  ChangeReader reader = copy.ReadChanges({.start = token, .follow = false});
  EXPECT_STATUS(*reader.begin(), kOutOfRange);
}

TEST_F(AccidentTest, ABulkApplyKeepsEachVersionAndDoesNotHideTheNextWrite) {
  const Table table = TableOf(Must(Database::Open(In("db"))), GcRule::Never());
  const std::vector<RowMutation> entries(20'000, {"key", Mutation().Set("f", "q", "bulk")});
  EXPECT_THAT(table.BulkApply(entries), testing::Each(absl::OkStatus()));
  ASSERT_OK(table.Apply("key", Mutation().Set("f", "q", "next", Now())));
  const Row row = Must(table.ReadRow("key"));
  EXPECT_EQ(row.cells().size(), entries.size() + 1);
  EXPECT_EQ(row.Find("f", "q"), "next");
}

}  // namespace
}  // namespace widetable::test
