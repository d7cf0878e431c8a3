// What an operator relies on: read-only opens, statistics, events, and space coming back.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "durability/sample_data.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "re2/re2.h"
#include "support/row_text.h"
#include "support/simulated_machine.h"
#include "support/status_matchers.h"
#include "widetable/status.h"

namespace widetable::test {
namespace {

using std::chrono::hours;
using std::chrono::minutes;
using testing::AnyOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

class OperationsTest : public testing::Test {
 protected:
  Database Open() {
    return Must(machine_.Open({.on_event = [this](const Event& event) {
      EXPECT_FALSE(event.message.empty());
      EXPECT_TRUE(std::ranges::all_of(event.message, absl::ascii_isprint)) << event.message;
      EXPECT_EQ(event.status.ok(), event.kind != Event::Kind::kBackgroundError);
      ++events_[event.kind];
    }}));
  }

  Statistics Figures() const { return Must(database_.GetStatistics()); }

  std::uint64_t BytesIn(std::string_view suffix) const {
    std::uint64_t bytes = 0;
    for (const auto& [name, contents] : machine_.Files()) {
      if (name.ends_with(suffix)) bytes += contents.size();
    }
    return bytes;
  }

  // Lets `time` pass with no call on the database.
  void Idle(minutes time) {
    for (; time > minutes(0); --time) {
      machine_.clock().Advance(minutes(1));
      machine_.executor().RunUntilIdle();
    }
  }

  SimulatedMachine machine_;
  std::map<Event::Kind, std::uint64_t> events_;
  Database database_ = Open();
};

using ReadOnlyTest = OperationsTest;

TEST_F(ReadOnlyTest, ChangesNoFileAndRefusesWrites) {
  WriteSampleRuns(database_, 6, 10);
  WriteSampleRows(EnsureSampleTable(database_), 60, 70);
  SimulatedMachine crashed = machine_.AfterProcessDeath();
  crashed.disk().Intercept([](const FileOperation& operation) {
    EXPECT_FALSE(operation.Writes()) << operation.ToString();
    return Fault::kNone;
  });
  const Database reader = Must(crashed.OpenReadOnly());
  EXPECT_EQ(SampleRows(reader), FirstRows(70));
  const Table table = Must(reader.OpenTable("t"));
  EXPECT_STATUS(WriteSampleRow(table, 0), kFailedPrecondition);
  EXPECT_STATUS(table.DropRows(RowRange::All()), kFailedPrecondition);
  EXPECT_STATUS(table.Alter(SchemaChange().DropFamily("f")), kFailedPrecondition);
  EXPECT_STATUS(table.Compact(), kFailedPrecondition);
  EXPECT_STATUS(reader.DropTable("t"), kFailedPrecondition);
  EXPECT_OK(reader.Close());
}

TEST_F(ReadOnlyTest, DoesNotCreateADatabase) {
  SimulatedMachine empty;
  EXPECT_STATUS(empty.OpenReadOnly(), kNotFound);
  EXPECT_STATUS(empty.disk().List(SimulatedMachine::kDirectory), kNotFound);
}

TEST_F(ReadOnlyTest, WriterDeletesItsOldFilesOnceTheReaderHasGone) {
  WriteSampleRuns(database_, 3, 10);
  const Database reader = Must(machine_.OpenReadOnly());
  ASSERT_OK(EnsureSampleTable(database_).DropRows(RowRange::All()));
  ASSERT_OK(database_.Flush());
  Idle(minutes(1));
  EXPECT_EQ(SampleRows(reader), FirstRows(30));
  ASSERT_OK(reader.Close());
  Idle(minutes(1));
  EXPECT_THAT(machine_.Names(".rows"), IsEmpty());
}

// Overtakes a read-only open and scan before its file operation number `moment`, with a writer that
// does so much of what it can: `reach`. False if the reader has fewer operations.
bool RaceReader(int moment, int reach) {
  SimulatedMachine machine;
  Database writer = Must(machine.Open());
  WriteSampleRuns(writer, 2, 5);
  const Table table = EnsureSampleTable(writer);
  WriteSampleRows(table, 10, 15);

  int operations = 0;
  machine.disk().Intercept([&](const FileOperation& /*operation*/) {
    if (operations++ != moment) return Fault::kNone;
    WriteSampleRows(table, 15, 20, {.sync = true});
    if (reach >= 1) WriteSampleRows(table, 20, 400);  // This fills several logs.
    if (reach >= 2) Must(table.Compact());
    if (reach >= 3) Must(writer.Close());
    if (reach >= 4) writer = Must(machine.Open());
    return Fault::kNone;
  });
  const absl::StatusOr<Database> reader = machine.OpenReadOnly();
  const std::string rows = reader.ok() ? SampleRows(*reader) : reader.status().ToString();
  machine.disk().Intercept(nullptr);
  EXPECT_GE(CountOfFirstRows(rows), 15)
      << rows << " at moment " << moment << " with reach " << reach;
  return operations > moment;
}

TEST_F(ReadOnlyTest, NeverMistakesARaceForDamage) {
  for (int reach = 0; reach <= 4; ++reach) {
    int moment = 0;
    while (RaceReader(moment, reach)) ++moment;
    EXPECT_GT(moment, 10);
  }
}

TEST_F(ReadOnlyTest, KeepsTheFilesOfADatabaseThatIsCreatedWhileItOpens) {
  int opened = 0;
  for (int moment = 0;; ++moment) {
    SimulatedMachine machine;
    std::optional<Database> writer;
    int operations = 0;
    machine.disk().Intercept([&](const FileOperation& /*operation*/) {
      if (operations++ == moment) WriteSampleRuns(writer.emplace(Must(machine.Open())), 2, 5);
      return Fault::kNone;
    });
    const absl::StatusOr<Database> reader = machine.OpenReadOnly();
    machine.disk().Intercept(nullptr);
    if (!writer) break;
    ASSERT_OK(EnsureSampleTable(*writer).Compact());
    EXPECT_EQ(SampleRows(Must(reader)), FirstRows(10)) << "at moment " << moment;
    ++opened;
  }
  EXPECT_GE(opened, 3);
}

using StatisticsTest = OperationsTest;

TEST_F(StatisticsTest, SizesAreThoseOfTheFiles) {
  WriteSampleRuns(database_, 3, 20);
  const TableStatistics table = Figures().tables.at(0);
  EXPECT_EQ(table.name, "t");
  EXPECT_EQ(table.disk_bytes, BytesIn(".rows"));
  EXPECT_EQ(table.files, machine_.Names(".rows").size());
  EXPECT_EQ(table.tablets, 1);
  EXPECT_EQ(table.runs, 3);
  EXPECT_EQ(table.max_runs, 3);
  EXPECT_EQ(Figures().flushes, events_[Event::Kind::kFlush]);
  EXPECT_EQ(Figures().flush_bytes_written, table.disk_bytes);
  EXPECT_GT(Figures().log_bytes_written, 60 * kSampleValueBytes);

  const double before = WriteAmplification(Figures());
  ASSERT_OK(EnsureSampleTable(database_).Compact());
  Idle(minutes(1));
  EXPECT_EQ(Figures().tables.at(0).runs, 1);
  EXPECT_EQ(Figures().compactions, 1);
  EXPECT_EQ(events_[Event::Kind::kCompaction], 1);
  EXPECT_EQ(Figures().compaction_bytes_written, BytesIn(".rows"));
  EXPECT_GT(WriteAmplification(Figures()), before + 0.5);

  const std::uint64_t empty = Figures().memtable_bytes;
  WriteSampleRows(EnsureSampleTable(database_), 0, 50);
  EXPECT_GT(Figures().memtable_bytes, empty);
}

TEST_F(StatisticsTest, CountsCacheAndBloomHits) {
  WriteSampleRuns(database_, 1, 50);
  const Table table = EnsureSampleTable(database_);
  ASSERT_OK(table.ReadRow(SampleKey(7)));
  const Statistics cold = Figures();
  EXPECT_GT(cold.cache_misses, 0);
  EXPECT_GT(cold.cache_bytes, 0);
  ASSERT_OK(table.ReadRow(SampleKey(7)));
  EXPECT_GT(Figures().cache_hits, cold.cache_hits);

  for (int number = 0; number < 49; ++number) ASSERT_OK(table.ReadRow(SampleKey(number) + "x"));
  EXPECT_EQ(Figures().bloom_checks, 2 + 49);
  EXPECT_EQ(Figures().bloom_negatives + Figures().bloom_false_positives, 49);
  EXPECT_GT(BloomHitRatio(Figures()), 0.9);
}

TEST_F(StatisticsTest, CountsWhatOnlyASnapshotKeeps) {
  WriteSampleRuns(database_, 2, 20);
  const Table table = EnsureSampleTable(database_);
  WriteSampleRows(table, 40, 60);
  const std::uint64_t on_disk = BytesIn(".rows");
  std::optional<Snapshot> snapshot = Must(database_.TakeSnapshot());
  EXPECT_EQ(Figures().pinned_disk_bytes + Figures().pinned_memory_bytes, 0);
  ASSERT_OK(table.Compact());
  EXPECT_EQ(Figures().pinned_disk_bytes, on_disk);
  EXPECT_GT(Figures().pinned_memory_bytes, 20 * kSampleValueBytes);
  snapshot.reset();
  Idle(minutes(1));
  EXPECT_EQ(Figures().pinned_disk_bytes + Figures().pinned_memory_bytes, 0);
  EXPECT_EQ(Figures().tables.at(0).disk_bytes, BytesIn(".rows"));
}

TEST_F(StatisticsTest, CountsTheTimeThatWritersWait) {
  EXPECT_EQ(Figures().time_throttled.count(), 0);
  WriteSampleRows(EnsureSampleTable(database_), 0, 5000);  // With no background work.
  EXPECT_GT(Figures().time_throttled.count(), 0);
}

TEST_F(StatisticsTest, RatesAreZeroUntilThereIsSomethingToCount) {
  EXPECT_EQ(CacheHitRatio({}), 0);
  EXPECT_EQ(BloomHitRatio({}), 0);
  EXPECT_EQ(WriteAmplification({}), 0);
  EXPECT_EQ(CacheHitRatio({.cache_hits = 3, .cache_misses = 1}), 0.75);
  EXPECT_EQ(BloomHitRatio({.bloom_checks = 9, .bloom_negatives = 3, .bloom_false_positives = 1}),
            0.75);
  EXPECT_EQ(WriteAmplification(
                {.log_bytes_written = 2, .flush_bytes_written = 1, .compaction_bytes_written = 4}),
            3.5);
}

TEST_F(StatisticsTest, PrometheusTextIsWellFormedAndHoldsEveryFigure) {
  const Statistics statistics = {
      {{"a", 101, 102, 103, 104, 105, 124, 125}, {"b\"\\\n", 1, 1, 1, 1, 1, 1, 1}},
      106,
      107,
      108,
      109,
      110,
      111,
      112,
      113,
      114,
      115,
      116,
      117,
      118,
      119,
      120,
      121,
      122,
      std::chrono::seconds(123)};
  const std::string text = ToPrometheusText(statistics);
  ASSERT_TRUE(text.ends_with("\n"));
  std::map<std::string, std::string> types;
  std::set<std::string> series;
  std::set<double> values;
  std::string family;
  for (const absl::string_view piece : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const std::string line(piece);
    std::string name;
    std::string rest;
    double value = 0;
    if (RE2::FullMatch(line, "# TYPE (widetable_[a-z_]+) (counter|gauge)", &family, &rest)) {
      EXPECT_TRUE(types.emplace(family, rest).second) << line;
      EXPECT_EQ(family.ends_with("_total"), rest == "counter") << line;
    } else if (!RE2::FullMatch(line, "# HELP widetable_[a-z_]+ .+")) {
      ASSERT_TRUE(RE2::FullMatch(line, R"re((\w+)((?:\{\w+="(?:[^"\\]|\\["\\n])*"\})?) (\S+))re",
                                 &name, &rest, &value))
          << line;
      EXPECT_EQ(name, family);
      EXPECT_TRUE(series.insert(name + rest).second) << line;
      values.insert(value);
    }
  }
  for (int figure = 101; figure <= 125; ++figure) EXPECT_THAT(values, Contains(figure));
  EXPECT_THAT(text, HasSubstr("{table=\"a\"} 101\n"));
}

using EventTest = OperationsTest;

TEST_F(EventTest, ReportsSplits) {
  const Table table =
      Must(database_.CreateTable("t", {.families = {{.name = "f"}}, .tablet_bytes = 4096}));
  WriteSampleRows(table, 0, 200);
  ASSERT_OK(database_.Flush());
  ASSERT_OK(database_.WaitForCompaction());
  EXPECT_GT(Figures().splits, 0);
  EXPECT_EQ(events_[Event::Kind::kSplit], Figures().splits);
  EXPECT_EQ(Figures().tables.at(0).tablets, Must(table.ListTablets()).size());
}

TEST_F(EventTest, ReportsRecoveryOnlyAfterACrash) {
  WriteSampleRows(EnsureSampleTable(database_), 0, 3);
  const SimulatedMachine crashed = machine_.AfterProcessDeath();
  ASSERT_OK(database_.Close());
  Open();
  EXPECT_EQ(events_[Event::Kind::kRecovery], 0);
  machine_ = crashed;
  Open();
  EXPECT_EQ(events_[Event::Kind::kRecovery], 1);
}

TEST_F(EventTest, ReportsABackgroundErrorAndTriesAgain) {
  WriteSampleRows(EnsureSampleTable(database_), 0, 3);
  machine_.disk().SetCapacity(0);
  Idle(minutes(15));
  EXPECT_GT(Figures().background_errors, 0);
  EXPECT_EQ(events_[Event::Kind::kBackgroundError], Figures().background_errors);
  machine_.disk().SetCapacity(std::nullopt);
  Idle(minutes(15));
  EXPECT_EQ(Figures().tables.at(0).files, 1);
}

TEST_F(EventTest, ReportsThatWritesResumedAfterAnError) {
  const Table table = EnsureSampleTable(database_);
  WriteSampleRows(table, 0, 1);
  machine_.disk().Intercept([](const FileOperation& /*operation*/) { return Fault::kDiskFull; });
  EXPECT_STATUS(WriteSampleRow(table, 0), kResourceExhausted, "unknown");
  EXPECT_STATUS(WriteSampleRow(table, 0), kResourceExhausted);
  EXPECT_EQ(events_[Event::Kind::kWritesResumed], 0);
  machine_.disk().Intercept(nullptr);
  WriteSampleRows(table, 0, 2);
  EXPECT_EQ(events_[Event::Kind::kWritesResumed], 1);
}

TEST_F(EventTest, ReportsThatWritesResumedAfterARefusal) {
  const Table table = EnsureSampleTable(database_);
  machine_.disk().SetCapacity(0);
  const absl::Status refusal =
      table.Apply("large", Mutation().Set("f", "q", std::string(1 << 20, 'v')));
  EXPECT_STATUS(refusal, kResourceExhausted, "is full");
  EXPECT_FALSE(IsOutcomeUnknown(refusal));
  machine_.disk().SetCapacity(std::nullopt);
  WriteSampleRows(table, 0, 2);
  EXPECT_EQ(events_[Event::Kind::kWritesResumed], 1);
}

class IdleTest : public OperationsTest {
 protected:
  static constexpr int kRows = 1000;

  // Writes rows, and leaves them in one run.
  Table WriteCompactedTable(const GcRule& gc = {}) {
    Table table = EnsureSampleTable(database_, gc);
    WriteSampleRows(table, 0, kRows);
    Must(table.Compact());
    Idle(minutes(1));
    full_bytes_ = BytesIn(".rows");
    return table;
  }

  static void DeleteRows(const Table& table, int count) {
    for (int number = 0; number < count; ++number) {
      Must(table.Apply(SampleKey(number), Mutation().DeleteRow()));
    }
  }

  double ShareLeft() const {
    return static_cast<double>(BytesIn(".rows")) / static_cast<double>(full_bytes_);
  }

 private:
  std::uint64_t full_bytes_ = 0;
};

TEST_F(IdleTest, FlushesTenMinutesAfterTheFirstWrite) {
  WriteSampleRows(EnsureSampleTable(database_), 0, 3);
  Idle(minutes(9));
  EXPECT_THAT(machine_.Names(".rows"), IsEmpty());
  Idle(minutes(2));
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    EXPECT_EQ(SampleRows(Must(machine_.AfterPowerCut(seed).Open())), FirstRows(3));
  }
}

TEST_F(IdleTest, ExpiredRowsGoAtOnce) {
  WriteCompactedTable(GcRule::MaxAge(hours(1)));
  Idle(minutes(55));
  EXPECT_EQ(ShareLeft(), 1);
  Idle(minutes(10));
  EXPECT_EQ(ShareLeft(), 0);
}

TEST_F(IdleTest, ManyDeletedRowsGoWithTheNextFlush) {
  DeleteRows(WriteCompactedTable(), kRows / 2);
  Idle(minutes(11));
  EXPECT_LT(ShareLeft(), 0.55);
  EXPECT_EQ(SampleRows(database_), "500-999");
}

TEST_F(IdleTest, AFewDeletedRowsGoWithinADay) {
  DeleteRows(WriteCompactedTable(), kRows / 20);
  Idle(hours(24) + minutes(11));
  EXPECT_LT(ShareLeft(), 0.97);
}

TEST_F(IdleTest, AFewExpiredRowsGoWithinADay) {
  const Table table = EnsureSampleTable(database_, GcRule::MaxAge(hours(100)));
  WriteSampleRows(table, kRows, kRows + 50);
  machine_.clock().Advance(hours(99));
  WriteCompactedTable(GcRule::MaxAge(hours(100)));
  Idle(hours(25) + minutes(1));
  EXPECT_LT(ShareLeft(), 0.97);
}

TEST_F(IdleTest, ReplacedVersionsGoWithinADay) {
  WriteSampleRows(WriteCompactedTable(GcRule::MaxVersions(1)), 0, 100);
  Idle(hours(24) + minutes(11));
  EXPECT_LT(ShareLeft(), 1.02);
}

TEST_F(IdleTest, DroppedRangeGoesWithTheNextFlush) {
  ASSERT_OK(WriteCompactedTable().DropRows(RowRange::StartingAt(SampleKey(kRows / 2))));
  Idle(minutes(11));
  EXPECT_LT(ShareLeft(), 0.55);
}

TEST_F(IdleTest, SmallDroppedRangeGoesWithinADay) {
  ASSERT_OK(WriteCompactedTable().DropRows(RowRange::Before(SampleKey(kRows / 20))));
  Idle(hours(24) + minutes(11));
  EXPECT_LT(ShareLeft(), 0.97);
}

TEST_F(IdleTest, DroppedFamilyGoesWithinADay) {
  ASSERT_OK(WriteCompactedTable().Alter(SchemaChange().DropFamily("f")));
  Idle(hours(24) + minutes(11));
  EXPECT_EQ(ShareLeft(), 0);
}

TEST_F(IdleTest, CellsUnderATightenedRuleGoWithinADay) {
  ASSERT_OK(WriteCompactedTable().Alter(SchemaChange().SetGcRule("f", GcRule::MaxAge(minutes(1)))));
  Idle(hours(24) + minutes(11));
  EXPECT_EQ(ShareLeft(), 0);
}

TEST_F(IdleTest, DroppedTableGoesWithTheNextFlush) {
  WriteCompactedTable();
  ASSERT_OK(database_.DropTable("t"));
  Idle(minutes(11));
  EXPECT_EQ(ShareLeft(), 0);
}

TEST_F(IdleTest, ReopeningDoesNotPutItOff) {
  DeleteRows(WriteCompactedTable(), kRows / 20);
  for (int hour = 0; hour < 25; ++hour) {
    ASSERT_OK(database_.Close());
    database_ = Open();
    Idle(hours(1));
  }
  EXPECT_LT(ShareLeft(), 0.97);
}

TEST_F(IdleTest, LiveDataIsLeftAlone) {
  WriteCompactedTable(GcRule::MaxAge(hours(1000)));
  const std::map<std::string, std::string> files = machine_.Files();
  Idle(hours(72));
  EXPECT_TRUE(machine_.Files() == files);
}

}  // namespace
}  // namespace widetable::test
