#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "common/base/coding.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/file/directory.h"
#include "storage/file/format.h"
#include "storage/maintenance/maintenance.h"
#include "storage/maintenance/specimen.h"
#include "support/environments.h"
#include "support/model.h"
#include "support/resealing.h"
#include "support/simulated_file_system.h"
#include "support/simulated_machine.h"
#include "support/small_database.h"
#include "support/status_matchers.h"
#include "widetable/database.h"
#include "widetable/maintenance.h"

namespace widetable::test {
namespace {

using testing::HasSubstr;

constexpr size_t kStride = kSanitized ? 7 : 1;

class VerifyTest : public testing::Test {
 protected:
  SimulatedMachine With(const std::string& name, std::optional<std::string> contents) const {
    SimulatedMachine copy = machine_.AfterProcessDeath();
    copy.disk().Replace(SimulatedMachine::PathOf(name), std::move(contents));
    return copy;
  }
  void Close() { Must(Must(machine_.Open()).Close()); }

  // All but the lock files and the reserve, which a writer makes anew if they are lost.
  std::map<std::string, std::string> DataFiles() const {
    std::map<std::string, std::string> files = machine_.Files();
    for (const std::string_view name :
         {internal::kReadersName, internal::kLockName, internal::kReserveName}) {
      files.erase(std::string(name));
    }
    return files;
  }

  SimulatedMachine machine_ = MakeSmallDatabase();
};

TEST_F(VerifyTest, CountsWhatItCheckedAndChangesNothing) {
  uint64_t bytes = 0;
  for (const auto& [name, contents] : DataFiles()) bytes += contents.size();
  machine_.disk().Intercept([](const FileOperation& operation) {
    EXPECT_FALSE(operation.Writes()) << operation.ToString();
    return Fault::kNone;
  });
  const VerifyReport report = Must(internal::Verify(kDirectory, machine_.environment()));
  EXPECT_THAT(report.problems, testing::IsEmpty());
  EXPECT_EQ(report.tables, 1);
  EXPECT_EQ(report.files, DataFiles().size());
  EXPECT_EQ(report.bytes, bytes);
}

TEST_F(VerifyTest, FindsNothingWrongBesideAWriter) {
  for (uint64_t seed = 1; seed <= (kSanitized ? 10 : 60); ++seed) {
    Specimen specimen(seed);
    for (int round = 0; round < 5; ++round) {
      specimen.Work(40);
      ASSERT_EQ(ProblemsIn(specimen.machine(), kDirectory), "") << "seed " << seed;
      ASSERT_EQ(ProblemsIn(specimen.machine().AfterPowerCut(seed), kDirectory), "")
          << "seed " << seed;
    }
  }
}

TEST_F(VerifyTest, NeverMistakesARaceForDamage) {
  Specimen specimen(1);
  specimen.Work(50);
  bool working = false;
  specimen.machine().disk().Intercept([&](const FileOperation& /*operation*/) {
    if (std::exchange(working, true)) return Fault::kNone;
    specimen.Work(3);
    working = false;
    return Fault::kNone;
  });
  for (int round = 0; round < 3; ++round) EXPECT_EQ(ProblemsIn(specimen.machine(), kDirectory), "");
  specimen.machine().disk().Intercept(nullptr);
}

TEST_F(VerifyTest, FindsEveryFlippedByteAndEveryCutOfAClosedDatabase) {
  Close();
  for (const auto& [name, contents] : DataFiles()) {
    for (size_t offset = 0; offset < contents.size(); offset += kStride) {
      ASSERT_THAT(ProblemsIn(With(name, Flipped(contents, offset, 1 << offset % 8)), kDirectory),
                  HasSubstr(name))
          << offset;
      ASSERT_THAT(ProblemsIn(With(name, contents.substr(0, offset)), kDirectory), HasSubstr(name))
          << offset;
    }
    EXPECT_THAT(ProblemsIn(With(name, contents + "x"), kDirectory), HasSubstr(name));
  }
}

TEST_F(VerifyTest, FindsMissingFilesAndDamageInTheLog) {
  for (const auto& [name, contents] : DataFiles()) {
    EXPECT_THAT(ProblemsIn(With(name, std::nullopt), kDirectory), HasSubstr(name));
    if (contents.empty()) continue;
    EXPECT_THAT(ProblemsIn(With(name, Flipped(contents, 40)), kDirectory), HasSubstr(name));
  }
}

TEST_F(VerifyTest, FindsAManifestThatIsOlderThanALog) {
  Close();
  const std::string older = machine_.Files().at(SimulatedMachine::kManifest);
  const Database database = Must(machine_.Open());
  ASSERT_OK(database.CreateTable("new", {}));
  EXPECT_THAT(ProblemsIn(With(SimulatedMachine::kManifest, older), kDirectory),
              HasSubstr("older than"));
}

TEST_F(VerifyTest, ReportsEachFault) {
  const std::vector<std::string> names = machine_.Names(".rows");
  for (const std::string& name : names)
    machine_ = With(name, Flipped(Flipped(machine_.Files().at(name), 0), 10));
  EXPECT_EQ(Must(internal::Verify(kDirectory, machine_.environment())).problems.size(),
            2 * names.size());
}

// Such a file is what a fault in the writer, or in its memory, would leave.
TEST_F(VerifyTest, FindsWrongOrdersAndReferencesUnderRightChecksums) {
  std::string all_problems;
  for (const auto& [name, contents] : DataFiles()) {
    std::function<std::string(std::string)> reseal = ResealManifest;
    if (name.ends_with(".rows")) reseal = RowsResealer(contents);
    if (name.ends_with(".wal")) continue;
    for (size_t offset = 0; offset < contents.size(); offset += kStride) {
      for (const int mask : {1, 2 << offset % 7, 2}) {
        SCOPED_TRACE(absl::StrFormat("%s at %d ^ %d", name, offset, mask));
        SimulatedMachine machine = With(name, reseal(Flipped(contents, offset, mask)));
        const auto report = internal::Verify(kDirectory, machine.environment());
        if (absl::IsFailedPrecondition(report.status())) continue;  // It passes for a newer format.
        if (Must(report).problems.empty()) RequireConsistentAnswers(Must(machine.OpenReadOnly()));
        for (const absl::Status& problem : report->problems) all_problems += problem.ToString();
      }
    }
  }
  if (kStride > 1) return;
  for (const char* fault :
       {"does not begin as", "levels of an index disagree", "an index and a block disagree",
        "miscounts", "Bloom filter lacks", "rows are out of order", "pieces are out of order",
        "pieces are out of place", "wrong section", "row is malformed", "label is malformed",
        "another table", "begins or ends a slice"}) {
    EXPECT_TRUE(absl::StrContains(all_problems, fault)) << fault;
  }
}

TEST_F(VerifyTest, AnErrorOfTheDiskIsNotDamage) {
  EXPECT_STATUS(internal::Verify("/absent", machine_.environment()), kNotFound);
  for (int failing = 0;; ++failing) {
    int seen = 0;
    machine_.disk().Intercept([&](const FileOperation& operation) {
      // A read that went ahead of its block is tried again for the block alone, so both fail.
      const bool fails =
          seen == failing || (seen == failing + 1 && operation.kind == FileOperation::Kind::kRead);
      ++seen;
      return fails ? Fault::kIoError : Fault::kNone;
    });
    const auto report = internal::Verify(kDirectory, machine_.environment());
    machine_.disk().Intercept(nullptr);
    if (seen <= failing) break;
    ASSERT_STATUS(report, kUnavailable) << "operation " << failing;
  }
}

TEST_F(VerifyTest, ANewerFormatOfEachKindOfFileIsRefusedByName) {
  int kinds = 0;
  for (const auto& [name, contents] : DataFiles()) {
    if (contents.empty()) continue;
    SCOPED_TRACE(name);
    const bool rows = name.ends_with(".rows");
    std::string newer = contents;
    // It precedes a footer's checksum, and follows the other kinds' magic numbers.
    const size_t version_at = rows ? newer.size() - 12 : 8;
    internal::StoreFixed(newer.data() + version_at, internal::kFormatVersion + 1);
    const SimulatedMachine machine = With(name, Reseal(name, contents, newer));
    const std::string refusal =
        absl::StrFormat("%s\" has format version %d", name, internal::kFormatVersion + 1);

    const auto read = [&]() -> absl::Status {
      const absl::StatusOr<Database> database = machine.OpenAt(kDirectory, {.read_only = true});
      return database.ok() ? ReadTables(*database).status() : database.status();
    };
    EXPECT_STATUS(read(), kFailedPrecondition, refusal);
    EXPECT_STATUS(internal::Verify(kDirectory, machine.environment()), kFailedPrecondition,
                  refusal);
    EXPECT_STATUS(internal::Backup(kDirectory, "/copy", {}, machine.environment()),
                  kFailedPrecondition, refusal);
    EXPECT_STATUS(internal::Salvage(kDirectory, "/copy", machine.environment()),
                  kFailedPrecondition, refusal);
    ++kinds;
  }
  EXPECT_EQ(kinds, 4);  // The manifest, a log and two files of rows.
}

TEST_F(VerifyTest, ANewerFieldOfTheManifestIsSkippedOrRefusedButNeverDamage) {
  const auto with_fields = [&](const std::vector<int>& tags) {
    std::string manifest = machine_.Files().at(SimulatedMachine::kManifest);
    std::string fields;
    for (const int tag : tags) internal::AppendField(fields, tag, "of a later release");
    manifest.insert(manifest.size() - sizeof(uint64_t), fields);
    return With(SimulatedMachine::kManifest, ResealManifest(manifest));
  };
  EXPECT_EQ(ProblemsIn(with_fields({6}), kDirectory), "");
  EXPECT_THAT(ProblemsIn(with_fields({5}), kDirectory), HasSubstr("field 5 is malformed"));
  // The new field may be what says that a table has more in it.
  const SimulatedMachine machine = with_fields({5, 101});
  EXPECT_STATUS(machine.OpenAt(kDirectory), kFailedPrecondition, "needs field 101");
  EXPECT_STATUS(internal::Salvage(kDirectory, "/copy", machine.environment()), kFailedPrecondition,
                "needs field 101");
}

}  // namespace
}  // namespace widetable::test
