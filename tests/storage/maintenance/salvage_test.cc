#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/engine/environment.h"
#include "storage/maintenance/maintenance.h"
#include "storage/maintenance/specimen.h"
#include "support/environments.h"
#include "support/model.h"
#include "support/random.h"
#include "support/replica.h"
#include "support/simulated_file_system.h"
#include "support/simulated_machine.h"
#include "support/small_database.h"
#include "support/status_matchers.h"
#include "widetable/byte_range.h"
#include "widetable/database.h"
#include "widetable/gc_rule.h"
#include "widetable/maintenance.h"
#include "widetable/mutation.h"
#include "widetable/schema.h"
#include "widetable/table.h"

namespace widetable::test {
namespace {

using testing::IsEmpty;

constexpr const char* kSalvaged = "/salvaged";

struct Salvaged {
  SalvageReport report;
  ModelTables tables;
};

SimulatedMachine With(const SimulatedMachine& machine, const std::string& name,
                      std::optional<std::string> contents) {
  SimulatedMachine copy = machine.AfterProcessDeath();
  copy.disk().Replace(SimulatedMachine::PathOf(name), std::move(contents));
  return copy;
}

Salvaged Salvage(const SimulatedMachine& machine) {
  const auto before = machine.Files();
  Salvaged salvaged{Must(internal::Salvage(kDirectory, kSalvaged, machine.environment())),
                    TablesIn(machine, kSalvaged)};
  EXPECT_TRUE(machine.Files() == before);
  EXPECT_EQ(ProblemsIn(machine, kSalvaged), "");
  return salvaged;
}

// Leaves what the report vouches for.
ModelTables WithoutDamage(ModelTables tables, const SalvageReport& report) {
  for (const DamagedRange& range : report.damage) {
    // Nothing is known of any table.
    if (range.table.empty()) return {};
    std::erase_if(tables.at(range.table).rows,
                  [&](const auto& row) { return range.rows.Contains(row.first); });
  }
  for (const std::string& name : report.stopped_streams)
    tables.at(name).schema.change_stream.reset();
  return tables;
}

void ExpectHonest(const Salvaged& salvaged, const ModelTables& expected,
                  const std::string& damaged_file) {
  const auto& [report, tables] = salvaged;
  EXPECT_EQ(FirstDifference(WithoutDamage(expected, report), WithoutDamage(tables, report)), "");
  EXPECT_TRUE(std::ranges::is_sorted(report.damage, {}, [](const DamagedRange& range) {
    return std::pair(range.table, range.rows.start());
  }));
  for (const DamagedRange& range : report.damage) {
    EXPECT_STATUS(range.cause, kDataLoss, damaged_file);
    if (range.table.empty() || range.outcome != DamagedRange::Outcome::kLost) continue;
    for (const auto& [key, row] : tables.at(range.table).rows)
      EXPECT_FALSE(range.rows.Contains(key));
  }
}

TEST(SalvageTest, CopiesASoundDatabaseExactly) {
  for (uint64_t seed = 1; seed <= (kSanitized ? 10 : 60); ++seed) {
    Specimen specimen(seed);
    specimen.Work(150);
    specimen.Vouch();
    const auto [report, tables] = Salvage(specimen.machine());
    EXPECT_THAT(report.damage, IsEmpty());
    ASSERT_EQ(FirstDifference(specimen.tables(), tables), "") << "seed " << seed;
    uint64_t rows = 0;
    for (const auto& [name, table] : tables) rows += table.rows.size();
    EXPECT_EQ(report.rows_copied, rows);
  }
}

TEST(SalvageTest, AFlipOfAnyByteLeavesNoWrongRowOutsideTheReport) {
  SimulatedMachine machine = MakeSmallDatabase();
  ASSERT_OK(Must(machine.Open()).Close());
  const ModelTables expected = TablesIn(machine, kDirectory);
  size_t flips = 0;
  size_t rows_vouched_for = 0;
  for (const auto& [name, contents] : machine.Files()) {
    for (size_t offset = 0; offset < contents.size() && !HasFailure();
         offset += kSanitized ? 11 : 1) {
      SCOPED_TRACE(absl::StrFormat("%s at %d", name, offset));
      const Salvaged salvaged = Salvage(With(machine, name, Flipped(contents, offset)));
      ExpectHonest(salvaged, expected, name);
      ++flips;
      for (const auto& table : WithoutDamage(expected, salvaged.report))
        rows_vouched_for += table.second.rows.size();
    }
  }
  absl::PrintF("%d flips\n", flips);
  EXPECT_GT(rows_vouched_for, flips * expected.at("t").rows.size() / 2);
}

TEST(SalvageTest, RandomDamageLeavesNoWrongRowOutsideTheReport) {
  int salvages = 0;
  for (uint64_t seed = 1; seed <= (kSanitized ? 8 : 60) && !HasFailure(); ++seed) {
    Specimen specimen(seed);
    specimen.Work(120);
    specimen.Vouch();
    const auto files = specimen.machine().Files();
    Random random(seed);
    for (int round = 0; round < 30; ++round) {
      const auto& [name, contents] = random.PickFrom(files);
      if (contents.empty()) continue;
      const size_t offset = random.Below(contents.size());
      std::optional<std::string> damaged = Flipped(contents, offset);
      // A log that lost its end is like one that never had it.
      if (!name.ends_with(".wal") && random.OneIn(3)) {
        damaged = contents.substr(0, offset) + random.Bytes(random.Below(200));
        if (!random.OneIn(4))
          *damaged += contents.substr(std::min(damaged->size(), contents.size()));
      }
      if (random.OneIn(10)) damaged.reset();
      SCOPED_TRACE(absl::StrFormat("seed %d, %s at %d", seed, name, offset));
      const SimulatedMachine machine = With(specimen.machine(), name, damaged);
      const Salvaged salvaged = Salvage(machine);
      ExpectHonest(salvaged, specimen.tables(), name);
      ++salvages;

      // The copy is a database like any other.
      const Database copy = Must(machine.OpenAt(kSalvaged));
      ASSERT_EQ(ReplayStreams(copy, salvaged.tables).difference, "");
      ASSERT_OK(copy.WaitForCompaction());
      for (const auto& table : salvaged.tables)
        ASSERT_OK(Must(copy.OpenTable(table.first)).Compact());
      ASSERT_EQ(FirstDifference(salvaged.tables, Must(ReadTables(copy))), "");
    }
  }
  absl::PrintF("%d salvages\n", salvages);
}

// A table of 1000 rows in one file, at the usual sizes, and one more row in the log.
class SalvageOfRowsTest : public testing::Test {
 protected:
  static constexpr int kRows = 1000;

  SalvageOfRowsTest() {
    Random random(1);
    for (int row = 0; row < kRows; ++row) Set(row, random.Bytes(100));
    Must(database_.Flush());
    name_ = machine_.Names(".rows").at(0);
    Set(kRows, "logged");
  }

  static std::string Key(int row) { return absl::StrFormat("%04d", row); }
  void Set(int row, const std::string& value) const {
    Must(table_.Apply(Key(row), Mutation().Set("f", "q", value), {.sync = true}));
  }
  SimulatedMachine WithAFlipInTheMiddle() const {
    const std::string contents = machine_.Files().at(name_);
    return With(machine_, name_, Flipped(contents, contents.size() / 2));
  }

  SimulatedMachine machine_{internal::Environment()};
  const Database database_ = Must(machine_.Open());
  const Table table_ = Must(database_.CreateTable("t", {.families = {{.name = "f"}}}));
  std::string name_;
};

TEST_F(SalvageOfRowsTest, LosesOnlyTheDamagedBlock) {
  const Salvaged salvaged = Salvage(WithAFlipInTheMiddle());
  ExpectHonest(salvaged, Must(ReadTables(database_)), name_);
  ASSERT_EQ(salvaged.report.damage.size(), 1);
  EXPECT_EQ(salvaged.report.damage[0].outcome, DamagedRange::Outcome::kLost);
  EXPECT_GT(salvaged.report.rows_copied, kRows - 40);
  EXPECT_LT(salvaged.report.rows_copied, kRows);
}

TEST_F(SalvageOfRowsTest, KeepsInDoubtWhatOtherSourcesHaveOfThoseRows) {
  for (int row = 0; row < kRows; ++row) Set(row, "newer");
  const SalvageReport report = Salvage(WithAFlipInTheMiddle()).report;
  ASSERT_EQ(report.damage.size(), 1);
  EXPECT_EQ(report.damage[0].outcome, DamagedRange::Outcome::kInDoubt);
  EXPECT_EQ(report.rows_copied, kRows + 1);
}

TEST_F(SalvageOfRowsTest, ReadsAroundABadSector) {
  constexpr uint64_t kBadByte = 50'000;
  const ModelTables expected = Must(ReadTables(database_));
  machine_.disk().Intercept([&](const FileOperation& operation) {
    const bool bad = operation.kind == FileOperation::Kind::kRead &&
                     operation.path == SimulatedMachine::PathOf(name_) &&
                     operation.offset <= kBadByte && kBadByte < operation.offset + operation.size;
    return bad ? Fault::kIoError : Fault::kNone;
  });
  const Salvaged salvaged = Salvage(machine_);
  machine_.disk().Intercept(nullptr);
  ExpectHonest(salvaged, expected, name_);
  EXPECT_EQ(salvaged.report.damage.size(), 1);
  EXPECT_GT(salvaged.report.rows_copied, kRows - 120);
}

TEST_F(SalvageOfRowsTest, GoesOnWithoutAFileThatDoesNotOpen) {
  const ModelTables expected = Must(ReadTables(database_));
  for (const FileOperation::Kind kind : {FileOperation::Kind::kOpen, FileOperation::Kind::kSize}) {
    const SimulatedMachine machine = machine_.AfterProcessDeath();
    machine.disk().Intercept([&](const FileOperation& operation) {
      const bool bad = operation.kind == kind && operation.path == SimulatedMachine::PathOf(name_);
      return bad ? Fault::kIoError : Fault::kNone;
    });
    const Salvaged salvaged = Salvage(machine);
    ExpectHonest(salvaged, expected, name_);
    EXPECT_EQ(salvaged.report.rows_copied, kind == FileOperation::Kind::kOpen ? 1 : kRows + 1);
  }
}

TEST_F(SalvageOfRowsTest, AppliesTheCommitsBeyondADamagedOne) {
  Set(kRows + 1, "damaged");
  Set(kRows + 2, "beyond");
  for (const auto& [name, contents] : machine_.Files()) {
    const size_t offset = contents.find("damaged");
    if (offset == std::string::npos) continue;
    const auto [report, tables] = Salvage(With(machine_, name, Flipped(contents, offset)));
    ModelTables expected = Must(ReadTables(database_));
    expected.at("t").rows.erase(Key(kRows + 1));
    EXPECT_EQ(FirstDifference(expected, tables), "");
    ASSERT_EQ(report.damage.size(), 2);
    EXPECT_EQ(report.damage[0].table, "");
    EXPECT_EQ(report.damage[1].rows, RowRange::All());
    EXPECT_EQ(report.damage[1].outcome, DamagedRange::Outcome::kInDoubt);
    return;
  }
  FAIL() << "No log has the commit.";
}

TEST_F(SalvageOfRowsTest, LeavesOutAFamilyWhoseCreationIsLost) {
  const ModelTables expected = Must(ReadTables(database_));
  ASSERT_OK(table_.Alter(SchemaChange().AddFamily({"orphan"})));
  ASSERT_OK(table_.Apply("r", Mutation().Set("orphan", "q", "v")));
  for (const std::string& name : machine_.Names(".wal")) {
    const std::string contents = machine_.Files().at(name);
    const size_t offset = contents.find("orphan");
    if (offset == std::string::npos) continue;
    const Salvaged salvaged = Salvage(With(machine_, name, Flipped(contents, offset)));
    EXPECT_EQ(FirstDifference(expected, salvaged.tables), "");
    return;
  }
  FAIL() << "No log has the commit.";
}

TEST_F(SalvageOfRowsTest, TakesTheLatestDefinitionThoughAnOlderOneWasWrittenLast) {
  ASSERT_OK(database_.Flush());
  bool altered = false;
  // The compaction has its definition by the time it reads its first input.
  machine_.disk().Intercept([&](const FileOperation& operation) {
    if (operation.kind == FileOperation::Kind::kRead && !std::exchange(altered, true)) {
      Must(table_.Alter(SchemaChange().AddFamily({"g"})));
      Must(table_.Apply(Key(0), Mutation().Set("g", "q", "v")));
      Must(database_.Flush());
    }
    return Fault::kNone;
  });
  ASSERT_OK(table_.Compact());
  machine_.disk().Intercept(nullptr);
  ASSERT_TRUE(altered);
  const Salvaged salvaged = Salvage(With(machine_, SimulatedMachine::kManifest, std::nullopt));
  EXPECT_EQ(FirstDifference(Must(ReadTables(database_)), salvaged.tables), "");
}

TEST_F(SalvageOfRowsTest, RebuildsTheTablesWithoutAManifest) {
  ASSERT_OK(table_.Apply(Key(1), Mutation().DeleteRow()));
  ASSERT_OK(table_.Alter(SchemaChange().SetGcRule("f", GcRule::MaxVersions(1))));
  Set(2, "newer");
  ASSERT_OK(database_.Flush());
  ASSERT_OK(table_.Apply(Key(3), Mutation().DeleteRow()));
  const Table other = Must(database_.CreateTable("other", {.families = {{.name = "g"}}}));
  ASSERT_OK(other.Apply("r", Mutation().Set("g", "q", "v")));

  const auto [report, tables] = Salvage(With(machine_, SimulatedMachine::kManifest, std::nullopt));
  EXPECT_EQ(FirstDifference(Must(ReadTables(database_)), tables), "");
  ASSERT_EQ(report.damage.size(), 3);
  for (const DamagedRange& range : report.damage) {
    EXPECT_EQ(range.rows, RowRange::All());
    EXPECT_STATUS(range.cause, kDataLoss, SimulatedMachine::kManifest);
  }
}

TEST(SalvageTest, StrayBytesInTheReadersLockCastDoubtButCostNothing) {
  const SimulatedMachine machine = MakeSmallDatabase();
  const auto [report, tables] = Salvage(With(machine, "widetable.readers", "stray"));
  EXPECT_EQ(FirstDifference(TablesIn(machine, kDirectory), tables), "");
  ASSERT_EQ(report.damage.size(), 2);
  EXPECT_STATUS(report.damage[1].cause, kDataLoss, "widetable.readers");
}

TEST(SalvageTest, NeedsADatabase) {
  const SimulatedMachine machine;
  EXPECT_STATUS(internal::Salvage(kDirectory, kSalvaged, machine.environment()), kNotFound);
  EXPECT_STATUS(machine.disk().List(kSalvaged), kNotFound);
}

}  // namespace
}  // namespace widetable::test
