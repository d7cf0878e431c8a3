// Damages a small database in every simple way. Each answer must be right, or DataLoss that names a
// damaged file. The one exception is the end of a log, which a crash may also have torn.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "support/environments.h"
#include "support/row_text.h"
#include "support/simulated_machine.h"
#include "support/status_matchers.h"
#include "widetable/widetable.h"

namespace widetable::test {
namespace {

constexpr int kRows = 12;
// Sanitized builds damage every so many bytes.
constexpr std::size_t kStride = kSanitized ? 11 : 1;

// New contents by file name. Nullopt removes the file.
using Damage = std::map<std::string, std::optional<std::string>>;
using Answers = std::vector<absl::StatusOr<std::string>>;

std::string Key(int row) { return absl::StrFormat("row%02d", row); }

absl::StatusOr<std::string> Scan(const Table& table, const ScanOptions& options) {
  std::string text;
  for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::All(), options)) {
    if (!row.ok()) return row.status();
    absl::StrAppendFormat(&text, "%s{%s}", row->key(), CellsText(row));
  }
  return text;
}

// Point reads consult Bloom filters, and scans do not.
Answers Ask(const Table& table) {
  Answers answers = {Scan(table, {}), Scan(table, {.reversed = true})};
  for (int number = 0; number < kRows; ++number) {
    const absl::StatusOr<Row> row = table.ReadRow(Key(number));
    answers.push_back(row.ok() ? absl::StatusOr<std::string>(CellsText(row)) : row.status());
  }
  return answers;
}

// A database with two runs, two locality groups, large values, deletes that mask older cells, a
// dropped range and a changed rule. Then come synced writes that stay in the log.
struct Specimen {
  // Specimens with letters of their own have files of the same names and sizes.
  explicit Specimen(char letter) {
    const Database database = Must(closed.Open());
    const Table table = Must(database.CreateTable(
        "t", {.families = {{.name = "f", .gc = GcRule::MaxVersions(1)},
                           {.name = "g", .storage = {"apart", Compression::kNone}}}}));
    const auto cells = [letter](int size) {
      return Mutation().Set("f", "q", std::string(size, letter)).Set("g", "q", {&letter, 1});
    };
    for (int row = 0; row < kRows; ++row) Must(table.Apply(Key(row), cells(10 * row)));
    Must(database.Flush());
    older_manifest = closed.Files().at(SimulatedMachine::kManifest);
    Must(table.Apply(Key(1), Mutation().DeleteRow()));
    Must(table.Apply(Key(2), Mutation().DeleteFamily("g").DeleteColumn("f", "q")));
    Must(table.Apply(Key(3), cells(5)));
    Must(table.DropRows(RowRange::Closed(Key(5), Key(6))));
    Must(table.Alter(SchemaChange().SetGcRule("f", GcRule::MaxVersions(2))));
    Must(database.Flush());

    answers.push_back(Ask(table));
    for (const int row : {1, 4, 5, 9}) {
      Must(table.Apply(Key(row), cells(row), {.sync = true}));
      answers.push_back(Ask(table));
    }
    crashed = closed.AfterProcessDeath();
    Must(database.Close());
  }

  SimulatedMachine closed;
  SimulatedMachine crashed;
  std::string older_manifest;
  // Before the writes that stay in the log, and after each.
  std::vector<Answers> answers;
};

// The parameter says whether the database crashed, and so has logs.
class DamageTest : public testing::TestWithParam<bool> {
 protected:
  ~DamageTest() override {
    absl::PrintF("%d kinds of damage: %d reported, %d taken for a torn log\n", tried_, reported_,
                 torn_);
  }

  static const SimulatedMachine& MachineOf(const Specimen& specimen) {
    return GetParam() ? specimen.crashed : specimen.closed;
  }

  // Up to `may_lose` commits may be missing from the end of the log.
  testing::AssertionResult Survives(const Damage& damage, std::size_t may_lose = 0) {
    SimulatedMachine machine = MachineOf(specimen_).AfterProcessDeath();
    for (const auto& [name, contents] : damage) {
      machine.disk().Replace(SimulatedMachine::PathOf(name), contents);
    }
    ++tried_;
    const std::map<std::string, std::string> before = machine.Files();
    const absl::StatusOr<Database> database = machine.Open();
    if (!database.ok()) {
      ++reported_;
      if (machine.Files() != before) return testing::AssertionFailure() << "Open changed files";
      return Blames(database.status(), damage);
    }

    const Table table = Must(database->OpenTable("t"));
    const Answers answers = Ask(table);
    if (!std::ranges::all_of(answers, [](const auto& answer) { return answer.ok(); })) ++reported_;
    auto expected = specimen_.answers.rbegin();
    for (; may_lose > 0 && answers != *expected; --may_lose) ++expected;
    if (expected != specimen_.answers.rbegin()) ++torn_;
    if (auto result = AreRightOrBlame(answers, *expected, damage); !result) return result;

    // A compaction must not turn damage into a well-formed wrong answer.
    if (const absl::Status status = table.Compact(); !status.ok()) {
      if (auto result = Blames(status, damage); !result) return result;
    }
    return AreRightOrBlame(Ask(table), *expected, damage);
  }

  // Nothing can tell a log that lost its end from one that never had it.
  std::size_t LossIfCutShort(const std::string& name) const {
    return name.ends_with(".wal") ? specimen_.answers.size() - 1 : 0;
  }

  // The bytes of a file to damage: all but the zeros that are reserved at the end of a log.
  static std::size_t Extent(const std::string& contents) {
    return std::min(contents.size(), contents.find_last_not_of('\0') + 64);
  }

  const Specimen specimen_{'a'};
  const std::map<std::string, std::string> files_ = MachineOf(specimen_).Files();
  int tried_ = 0;
  int reported_ = 0;
  int torn_ = 0;

 private:
  static testing::AssertionResult Blames(const absl::Status& status, const Damage& damage) {
    const auto named = [&](const auto& file) {
      return absl::StrContains(status.message(), file.first);
    };
    return testing::AssertionResult(absl::IsDataLoss(status) && std::ranges::any_of(damage, named))
           << status;
  }

  static testing::AssertionResult AreRightOrBlame(const Answers& answers, const Answers& expected,
                                                  const Damage& damage) {
    for (std::size_t i = 0; i < answers.size(); ++i) {
      if (!answers[i].ok()) {
        if (auto result = Blames(answers[i].status(), damage); !result) return result;
      } else if (answers[i] != expected[i]) {
        return testing::AssertionFailure() << *answers[i] << "\nshould be\n" << *expected[i];
      }
    }
    return testing::AssertionSuccess();
  }
};

TEST_P(DamageTest, FlippedByte) {
  for (const auto& [name, contents] : files_) {
    for (std::size_t offset = 0; offset < Extent(contents); offset += kStride) {
      for (const int mask : {0xFF, 1 << (offset % 8)}) {
        std::string flipped = contents;
        flipped[offset] = static_cast<char>(flipped[offset] ^ mask);
        // Each commit but the last has a successor that vouches for its sync.
        ASSERT_TRUE(Survives({{name, flipped}}, name.ends_with(".wal") ? 1 : 0))
            << name << " at " << offset << " ^ " << mask;
      }
    }
  }
  EXPECT_GT(reported_, tried_ / 2);
}

TEST_P(DamageTest, TruncatedFile) {
  for (const auto& [name, contents] : files_) {
    for (std::size_t size = 0; size < Extent(contents); size += kStride) {
      ASSERT_TRUE(Survives({{name, contents.substr(0, size)}}, LossIfCutShort(name)))
          << name << " cut to " << size;
    }
  }
  EXPECT_GT(reported_, tried_ / 2);
}

TEST_P(DamageTest, ExtendedFile) {
  for (const auto& [name, contents] : files_) {
    for (const std::string& more : {std::string(1, '\0'), std::string(5000, 'x'), contents}) {
      EXPECT_TRUE(Survives({{name, contents + more}})) << name << " with " << more.size();
    }
  }
}

TEST_P(DamageTest, RemovedFile) {
  for (const auto& [name, contents] : files_) EXPECT_TRUE(Survives({{name, std::nullopt}})) << name;
  EXPECT_GE(reported_, 3);
}

TEST_P(DamageTest, SwappedFiles) {
  for (const auto& [one, one_contents] : files_) {
    for (const auto& [other, other_contents] : files_) {
      if (one >= other) continue;
      EXPECT_TRUE(Survives({{one, other_contents}, {other, one_contents}})) << one << " " << other;
    }
  }
}

TEST_P(DamageTest, FileOfAnotherDatabase) {
  for (const auto& [name, contents] : MachineOf(Specimen('b')).Files()) {
    ASSERT_TRUE(files_.contains(name));
    Damage damage = {{name, contents}};
    // Whether the manifest is the stranger or all the other files are, nobody can say.
    if (name == SimulatedMachine::kManifest) damage.insert(files_.begin(), files_.end());
    EXPECT_TRUE(Survives(damage)) << name;
  }
}

TEST_P(DamageTest, OlderManifestDeletesNothing) {
  SimulatedMachine machine = MachineOf(specimen_).AfterProcessDeath();
  machine.disk().Replace(SimulatedMachine::PathOf(SimulatedMachine::kManifest),
                         specimen_.older_manifest);
  const std::map<std::string, std::string> before = machine.Files();
  EXPECT_STATUS(machine.Open(), kDataLoss, ".wal");
  EXPECT_TRUE(machine.Files() == before);
}

INSTANTIATE_TEST_SUITE_P(, DamageTest, testing::Bool(),
                         [](const auto& test) { return test.param ? "Crashed" : "Closed"; });

}  // namespace
}  // namespace widetable::test
