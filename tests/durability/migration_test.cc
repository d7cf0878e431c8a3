// The way from format version 1 to the present one.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "common/base/coding.h"
#include "durability/specimens.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/file/format.h"
#include "storage/maintenance/maintenance.h"
#include "support/environments.h"
#include "support/row_text.h"
#include "support/status_matchers.h"
#include "widetable/index.h"

namespace widetable::test {
namespace {

constexpr const char* kEast = "readings_of_the_northern_district_east";
constexpr const char* kWest = "readings_of_the_northern_district_west";
constexpr const char* kLongIndex = "by-the-value-in-q";

// A closed database that the 0.1 program made. Its two tables each have one row and the index
// kLongIndex, whose stored names differ only in their hashes. The second also has the index "i".
SimulatedMachine LoadLongNames() { return LoadSpecimen(PathOfSpecimen(1).concat("_long_names")); }

std::uint32_t VersionOfManifest(const SimulatedMachine& machine) {
  return internal::LoadFixed<std::uint32_t>(machine.Files().at(SimulatedMachine::kManifest).data() +
                                            internal::kManifestMagic.size());
}

// "TABLE INDEX KEYS" for each index, with the keys that it finds.
std::vector<std::string> IndexLines(const Database& database) {
  std::vector<std::string> lines;
  for (const Index& index : Must(Index::List(database))) {
    lines.push_back(index.schema().table + " " + index.schema().name + " " +
                    KeysText(index.Query(ByteRange::All())));
  }
  return lines;
}

std::vector<std::string> LinesOfLongNames() {
  return {std::string(kEast) + " " + kLongIndex + " row-east",
          std::string(kWest) + " " + kLongIndex + " row-west", std::string(kWest) + " i row-west"};
}

// The disks that a crash leaves before each write of opening the database and closing it again.
std::vector<SimulatedMachine> CrashesWhileMigrating(SimulatedMachine machine) {
  constexpr int kPowerCuts = kSanitized ? 2 : 8;
  std::vector<SimulatedMachine> crashed;
  machine.disk().Intercept([&](const FileOperation& operation) {
    if (!operation.Writes()) return Fault::kNone;
    crashed.push_back(machine.AfterProcessDeath());
    for (int cut = 0; cut < kPowerCuts; ++cut)
      crashed.push_back(machine.AfterPowerCut(crashed.size()));
    return Fault::kNone;
  });
  Must(Must(machine.Open()).Close());
  machine.disk().Intercept(nullptr);
  const auto migrated = std::ranges::count(crashed, internal::kFormatVersion, VersionOfManifest);
  EXPECT_GT(migrated, 0);
  EXPECT_LT(migrated, crashed.size());
  return crashed;
}

TEST(MigrationTest, ACrashAtAnyStepLosesNothing) {
  for (SimulatedMachine& machine : CrashesWhileMigrating(LoadSpecimen(PathOfSpecimen(1)))) {
    ASSERT_THAT(
        Must(internal::Verify(SimulatedMachine::kDirectory, machine.environment())).problems,
        testing::IsEmpty());
    ASSERT_EQ(ContentLines(Must(machine.Open())), StoredContentLines(1));
  }
  for (SimulatedMachine& machine : CrashesWhileMigrating(LoadLongNames())) {
    ASSERT_EQ(IndexLines(Must(machine.Open())), LinesOfLongNames());
  }
}

TEST(MigrationTest, AFailureAtAnyStepLosesNothing) {
  for (int failing = 0;; ++failing) {
    SimulatedMachine machine = LoadLongNames();
    int seen = 0;
    machine.disk().Intercept([&](const FileOperation& /*operation*/) {
      return seen++ == failing ? Fault::kIoError : Fault::kNone;
    });
    machine.Open().IgnoreError();
    machine.disk().Intercept(nullptr);
    if (seen <= failing) break;
    ASSERT_EQ(IndexLines(Must(machine.Open())), LinesOfLongNames()) << "operation " << failing;
  }
}

TEST(MigrationTest, AReaderChangesNothingAndAWriterMigratesAtOnce) {
  SimulatedMachine machine = LoadLongNames();
  const auto files = machine.Files();
  EXPECT_EQ(IndexLines(Must(machine.OpenReadOnly())), LinesOfLongNames());
  EXPECT_TRUE(machine.Files() == files);
  const Database writer = Must(machine.Open());
  EXPECT_EQ(VersionOfManifest(machine), internal::kFormatVersion);
}

TEST(MigrationTest, StreamsAndIndexesGetTheirOwners) {
  SimulatedMachine machine = LoadLongNames();
  Must(Must(machine.Open()).Close());
  const Database database = Must(machine.Open());
  ASSERT_OK(database.DropTable(kWest));
  EXPECT_THAT(IndexLines(database), testing::ElementsAre(LinesOfLongNames().front()));
  EXPECT_GT(Must(database.GetStatistics()).tables.at(0).index_bytes, 0);
  ASSERT_OK(database.DropTable(kEast));
  EXPECT_THAT(machine.Names(".rows"), testing::IsEmpty());

  SimulatedMachine with_streams = LoadSpecimen(PathOfSpecimen(1));
  const Database other = Must(with_streams.Open());
  for (const std::string& name : Must(other.ListTables())) ASSERT_OK(other.DropTable(name));
  EXPECT_THAT(with_streams.Names(".rows"), testing::IsEmpty());
}

TEST(MigrationTest, ADamagedIndexKeepsNoTableFromOpening) {
  SimulatedMachine machine = LoadLongNames();
  const std::string name = "000018.rows";  // The first table's index.
  const std::string sound = machine.Files().at(name);
  machine.disk().Replace(SimulatedMachine::PathOf(name), std::string(sound.size(), 'x'));
  const Database database = Must(machine.Open());
  EXPECT_EQ(KeysText(Must(database.OpenTable(kEast)).ReadRows(RowRange::All())), "row-east");
  EXPECT_STATUS(Index::Open(database, kEast, kLongIndex), kDataLoss);

  SimulatedMachine mended = machine.AfterProcessDeath();
  mended.disk().Replace(SimulatedMachine::PathOf(name), sound);
  EXPECT_EQ(Must(Index::List(Must(mended.Open()), kEast)).size(), 1);

  ASSERT_OK(Index::Drop(database, kEast, kLongIndex));
  EXPECT_EQ(IndexLines(database).size(), 2);
}

// Sorted files keep the labels of version 1, and a salvage has nothing else to go by.
TEST(MigrationTest, OldFilesCanBeSalvagedWithoutAManifest) {
  SimulatedMachine machine = LoadLongNames();
  Must(Must(machine.Open()).Close());
  machine.disk().Replace(SimulatedMachine::PathOf(SimulatedMachine::kManifest), std::nullopt);
  ASSERT_OK(internal::Salvage(SimulatedMachine::kDirectory, "/copy", machine.environment()));
  EXPECT_EQ(IndexLines(Must(machine.OpenAt("/copy"))), LinesOfLongNames());
}

}  // namespace

}  // namespace widetable::test
