#include <atomic>
#include <chrono>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "features/index/index_checks.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/maintenance/maintenance.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/random.h"
#include "support/temp_directory.h"

namespace widetable::test {
namespace {

using std::chrono::seconds;

IndexSchema PlainIndex() { return {"t", "by-q", "f", "q"}; }
IndexSchema UniqueIndex() {
  return {.table = "t", .name = "by-q", .family = "f", .qualifier = "q", .unique = true};
}
Mutation SetQ(std::string_view value, std::optional<Timestamp> time = std::nullopt) {
  return Mutation().Set("f", "q", value, time);
}

class SynchronousIndexTest : public DatabaseFixture {
 public:
  // More than a fill takes in three steps.
  static constexpr int kRows = 1600;

  SynchronousIndexTest()
      : DatabaseFixture(UsualSchema(), SimulatedMachine(internal::Environment())) {}

  void Load() const {
    for (int i = 0; i < kRows; ++i) Must(table.Apply(NumberedKey(i), SetQ(absl::StrCat("v", i))));
  }
  Index Reopened() {
    ReopenAfterDeath();
    return Must(Index::Open(database, "t", "by-q"));
  }
  // Copies of the machine as it was at each write to a log.
  template <class Work>
  std::vector<SimulatedMachine> CrashesDuring(Work work) {
    std::vector<SimulatedMachine> crashed;
    machine.disk().Intercept([&](const FileOperation& operation) {
      if (operation.Writes()) {
        crashed.push_back(machine.AfterProcessDeath());
        crashed.push_back(machine.AfterPowerCut(crashed.size()));
      }
      return Fault::kNone;
    });
    work();
    machine.disk().Intercept(nullptr);
    return crashed;
  }
};

TEST_F(SynchronousIndexTest, IsFilledByCreateAndNeedsNoStream) {
  Load();
  const Index index = Must(Index::Create(database, PlainIndex()));
  EXPECT_EQ(Must(index.GetProgress()).state, IndexProgress::State::kCurrent);
  EXPECT_FALSE(Must(table.GetSchema()).change_stream.has_value());
  ASSERT_OK(table.Apply(NumberedKey(3), SetQ("new")));
  ExpectExact(database, index);
  EXPECT_EQ(Reopened().schema(), PlainIndex());
  ExpectExact(database, Reopened());
}

TEST_F(SynchronousIndexTest, EnsureLeavesTheKindOfAnIndexAlone) {
  Must(Index::Create(database, Asynchronous(PlainIndex())));
  EXPECT_TRUE(Must(Index::Ensure(database, PlainIndex())).schema().asynchronous);
  EXPECT_STATUS(Index::Ensure(database, UniqueIndex()), kFailedPrecondition, "not unique");
  Must(Index::Drop(database, "t", "by-q"));
  EXPECT_STATUS(Index::Create(database, Asynchronous(UniqueIndex())), kInvalidArgument);
  Must(Index::Create(database, PlainIndex()));
  EXPECT_FALSE(Must(Index::Ensure(database, Asynchronous(PlainIndex()))).schema().asynchronous);
  EXPECT_STATUS(Index::Create(database, Asynchronous(PlainIndex())), kAlreadyExists);
  EXPECT_OK(Index::Ensure(Must(machine.OpenReadOnly()), PlainIndex()));
}

TEST_F(SynchronousIndexTest, AFillThatIsCutShortGoesOnBesideWrites) {
  Load();
  EXPECT_STATUS(Index::Create(database, PlainIndex(), {.timeout = seconds(0)}), kDeadlineExceeded);
  const Index index = Reopened();
  EXPECT_STATUS(FirstStatus(index.Query("v1")), kFailedPrecondition, "not filled");
  for (const int row : {0, kRows - 1}) Must(table.Apply(NumberedKey(row), SetQ("changed")));
  Must(table.DropRows(RowRange::Closed(NumberedKey(400), NumberedKey(600))));
  EXPECT_FALSE(TakeStep(index));
  ExpectExact(database, Must(Index::Ensure(database, PlainIndex())));
}

TEST_F(SynchronousIndexTest, ACrashDuringADropOrAFillLeavesNoEntryForGood) {
  Load();
  std::vector<SimulatedMachine> crashed = CrashesDuring([&] {
    Must(Index::Create(database, UniqueIndex()));
    Must(table.DropRows(RowRange::After(NumberedKey(100))));
  });
  int with_stale_entries = 0;
  for (SimulatedMachine& after : crashed) {
    const Database opened = Must(after.Open());
    const absl::StatusOr<Index> found = Index::Open(opened, "t", "by-q");
    if (found.ok() && Must(found->GetProgress()).state == IndexProgress::State::kCurrent) {
      const std::vector<std::string> rows = Scanned(opened, UniqueIndex(), ByteRange::All());
      EXPECT_EQ(SortedRows(found->Query(ByteRange::All())), rows);
      if (CountCells(StoreOf(opened, *found), internal::kEntryFamily) > rows.size()) {
        ++with_stale_entries;
        // A dropped row holds no value, though its entry is still there.
        EXPECT_OK(Must(opened.OpenTable("t")).Apply("heir", SetQ(absl::StrCat("v", kRows - 1))));
      }
    }
    ExpectExact(opened, Must(Index::Ensure(opened, UniqueIndex())));
  }
  EXPECT_GT(with_stale_entries, 0);
}

TEST_F(SynchronousIndexTest, FollowsChangesOfItsFamily) {
  const Index index = Must(Index::Create(database, PlainIndex()));
  Must(table.Apply("old", SetQ("v")));
  machine.clock().Advance(seconds(8));
  Must(table.Apply("young", SetQ("v")));
  Must(table.Alter(SchemaChange().SetGcRule("f", GcRule::MaxAge(seconds(10)))));
  machine.clock().Advance(seconds(3));
  Must(table.Alter(SchemaChange().SetGcRule("f", GcRule::Never())));
  machine.clock().Advance(seconds(100));
  EXPECT_EQ(KeysText(index.Query("v")), "young");
  ExpectExact(database, index);

  Must(table.Alter(SchemaChange().DropFamily("f").AddFamily({"f"})));
  ExpectExact(database, index);
  Must(table.Apply("new", SetQ("v")));
  EXPECT_EQ(KeysText(Reopened().Query("v")), "new");
}

TEST_F(SynchronousIndexTest, ACellFromTheFutureStaysTheNewest) {
  const Index index = Must(Index::Create(database, PlainIndex()));
  Must(table.Apply("r", SetQ("future", machine.clock()() + seconds(5))));
  Must(table.Apply("r", SetQ("now")));
  EXPECT_EQ(KeysText(index.Query("future")), "r");
  ExpectExact(database, index);
}

TEST_F(SynchronousIndexTest, RefusesASecondHolderInEveryKindOfWrite) {
  Must(Index::Create(database, UniqueIndex()));
  const std::string long_value(600, 'v');
  for (const std::string& value : {std::string("v"), std::string(), long_value}) {
    ASSERT_OK(table.Apply("ada", SetQ(value)));
    const std::string before = Contents();
    EXPECT_STATUS(table.Apply("eve", SetQ(value).Set("g", "q", "x")), kAlreadyExists,
                  "row \"ada\"");
    EXPECT_STATUS(table.CheckAndMutate("eve", {}, {.if_false = SetQ(value)}), kAlreadyExists);
    EXPECT_STATUS(table.ReadModifyWrite("eve", RowUpdate().Append("f", "q", value)),
                  kAlreadyExists);
    Ingest ingest = Must(table.BeginIngest());
    Must(ingest.Add("eve", SetQ(value)));
    EXPECT_STATUS(ingest.Commit(), kAlreadyExists, "\"ada\", \"eve\"");
    EXPECT_EQ(Contents(), before);
    EXPECT_OK(table.Apply("ada", SetQ(value)));
  }
  EXPECT_OK(table.Apply("eve", SetQ(long_value + "2")));
}

TEST_F(SynchronousIndexTest, AValueIsFreeOnceItsHolderHasLostIt) {
  Must(table.Alter(SchemaChange().SetGcRule("f", GcRule::MaxAge(seconds(10)))));
  const Index index = Must(Index::Create(database, UniqueIndex()));
  Must(table.Apply("a", SetQ("v")));
  machine.clock().Advance(seconds(1));
  Must(table.Apply("a", SetQ("other")));
  ASSERT_OK(table.Apply("b", SetQ("v")));
  // Deleting the newest version would bring the value back.
  EXPECT_STATUS(table.Apply("a", Mutation().DeleteColumn("f", "q", {.start = machine.clock()()})),
                kAlreadyExists);
  Must(table.DropRows(RowRange::Prefix("b")));
  ASSERT_OK(table.Apply("c", SetQ("v")));
  machine.clock().Advance(seconds(11));
  ASSERT_OK(table.Apply("d", SetQ("v")));
  EXPECT_STATUS(table.Apply("c", SetQ("v")), kAlreadyExists);
  EXPECT_OK(table.Apply("expired", SetQ("v", At(1))));
  EXPECT_EQ(KeysText(index.Query("v")), "d");
}

TEST_F(SynchronousIndexTest, AValueThatPassesFromRowToRowLeavesNoTrail) {
  const Index index = Must(Index::Create(database, UniqueIndex()));
  constexpr int kHolders = 500;
  for (int i = 1; i <= kHolders; ++i) {
    ASSERT_OK(database.RunTransaction([&](Transaction& transaction) {
      Must(transaction.Apply(table, NumberedKey(i), SetQ("leader")));
      return transaction.Apply(table, NumberedKey(i - 1), Mutation().DeleteRow());
    }));
    ASSERT_STATUS(table.Apply("rival", SetQ("leader")), kAlreadyExists);
  }
  EXPECT_EQ(KeysText(index.Query("leader")), NumberedKey(kHolders));
  RowReader entries = StoreOf(database, index).ReadRows(RowRange::All());
  ASSERT_OK(entries.begin()->status());
  EXPECT_LT(entries.stats().cells_seen, kHolders / 4);
}

TEST_F(SynchronousIndexTest, EachEntryOfABatchSeesTheEarlierOnes) {
  const Index index = Must(Index::Create(database, UniqueIndex()));
  const std::vector<RowMutation> entries = {
      {"a", SetQ("1")}, {"b", SetQ("1")}, {"a", SetQ("2")}, {"c", SetQ("1")}, {"d", SetQ("2")}};
  std::vector<absl::StatusCode> codes;
  for (const absl::Status& status : table.BulkApply(entries)) codes.push_back(status.code());
  using enum absl::StatusCode;
  EXPECT_THAT(codes, testing::ElementsAre(kOk, kAlreadyExists, kOk, kOk, kAlreadyExists));
  EXPECT_EQ(KeysText(index.Query(ByteRange::All())), "c a");
  ExpectExact(database, index);
}

TEST_F(SynchronousIndexTest, ATransactionOrAnIngestMaySwapValues) {
  const Index index = Must(Index::Create(database, UniqueIndex()));
  Must(table.Apply("a", SetQ("1")));
  Must(table.Apply("b", SetQ("2")));
  const auto set = [&](const char* a, const char* b) {
    return database.RunTransaction([&](Transaction& transaction) {
      Must(transaction.Apply(table, "a", SetQ(a)));
      return transaction.Apply(table, "b", SetQ(b));
    });
  };
  ASSERT_OK(set("2", "1"));
  EXPECT_STATUS(set("3", "3"), kAlreadyExists);
  EXPECT_EQ(KeysText(index.Query(ByteRange::All())), "b a");
  Ingest ingest = Must(table.BeginIngest());
  Must(ingest.Add("a", SetQ("1")));
  Must(ingest.Add("b", SetQ("2")));
  ASSERT_OK(ingest.Commit());
  EXPECT_EQ(KeysText(index.Query(ByteRange::All())), "a b");
  ExpectExact(database, index);
}

TEST_F(SynchronousIndexTest, CreatingOverDuplicatesNamesThemAndLeavesNothing) {
  Load();
  for (int i = 0; i < 12; ++i)
    Must(table.Apply(absl::StrCat("twin", i), SetQ(absl::StrCat("v", 1000 + i))));
  Must(database.Flush());
  const auto files = machine.Names(".rows");
  const absl::Status status = Index::Ensure(database, UniqueIndex()).status();
  EXPECT_STATUS(status, kAlreadyExists, "share 12 value(s)");
  EXPECT_STATUS(status, kAlreadyExists, R"("v1003" is in the rows "row01003", "twin3")");
  EXPECT_TRUE(Must(Index::List(database)).empty());
  EXPECT_OK(table.Apply("third", SetQ("v1")));
  Must(table.DropRows(RowRange::Prefix("third")));
  Reopen();
  EXPECT_EQ(machine.Names(".rows"), files);
}

TEST_F(SynchronousIndexTest, EveryoneWhoFillsAUniqueIndexLearnsOfItsDuplicates) {
  for (const char* key : {"a", "b"}) Must(table.Apply(key, SetQ("same")));
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_STATUS(Index::Create(database, UniqueIndex(), {.stop = stop.get_token()}), kCancelled);
  const std::vector<Index> first = Must(Index::List(database));
  const std::vector<Index> second = Must(Index::List(database));
  EXPECT_STATUS(first.at(0).CatchUp(), kAlreadyExists, "same");
  EXPECT_STATUS(second.at(0).CatchUp(), kAlreadyExists, "same");
}

TEST_F(SynchronousIndexTest, AnIndexThatIsCreatedDuringAnIngestGetsItsRows) {
  Ingest ingest = Must(table.BeginIngest());
  Must(ingest.Add("r", SetQ("v")));
  const Index index = Must(Index::Create(database, PlainIndex()));
  ASSERT_OK(ingest.Commit());
  EXPECT_EQ(KeysText(index.Query("v")), "r");
}

TEST_F(SynchronousIndexTest, ASalvageEmptiesAnIndexThatMayBeWrong) {
  Load();
  Must(database.Flush());
  const std::vector<std::string> of_table = machine.Names(".rows");
  Must(Index::Create(database, UniqueIndex()));
  Must(database.Close());
  const auto salvage = [&](const std::string& destination) {
    Must(internal::Salvage(SimulatedMachine::kDirectory, destination, machine.environment()));
    return Must(machine.OpenAt(destination));
  };
  const Database sound = salvage("/sound");
  ExpectExact(sound, Must(Index::Open(sound, "t", "by-q")));

  for (auto [name, bytes] : machine.Files()) {
    if (!name.ends_with(".rows") || std::ranges::count(of_table, name) > 0) continue;
    bytes[bytes.size() / 4] ^= 1;
    machine.disk().Replace(SimulatedMachine::PathOf(name), bytes);
  }
  const Database saved = salvage("/saved");
  EXPECT_STATUS(FirstStatus(Must(Index::Open(saved, "t", "by-q")).Query("v1")), kFailedPrecondition,
                "not filled");
  ExpectExact(saved, Must(Index::Ensure(saved, UniqueIndex())));
}

TEST_F(SynchronousIndexTest, KeepsItsStoredFormat) {
  using std::string_literals::operator""s;
  Must(table.Apply("key", SetQ("v", At(7))));
  const Table plain = StoreOf(database, Must(Index::Create(database, {"t", "plain", "f", "q"})));
  const Table unique = StoreOf(database, Must(Index::Create(database, UniqueIndex())));
  EXPECT_EQ(RowsText(plain.ReadRows(RowRange::All())), Escape("\xffv\0\1key"s) + "{entry:@7=}");
  EXPECT_EQ(RowsText(unique.ReadRows(RowRange::All())), Escape("\xffv\0\1"s) + "{entry:key@7=}");
}

// Writers of every kind fight over few values, while the index is created beside them.
TEST(SynchronousIndexThreadsTest, NoTwoRowsEverShareAValue) {
  constexpr int kWrites = kSanitized ? 300 : 1500;
  const TempDirectory directory;
  const Database database = Must(internal::OpenDatabase(directory.path(), {}, TinyEnvironment()));
  const Table table = Must(database.CreateTable("t", TestTable::UsualSchema()));
  const Index unique = Must(Index::Create(database, UniqueIndex()));
  std::atomic<int> refused = 0;
  const auto write = [&](int seed) {
    Random random(seed);
    const auto key = [&] { return NumberedKey(static_cast<int>(random.Below(60))); };
    const auto value = [&] { return SetQ(absl::StrCat(random.Below(40))); };
    for (int i = 0; i < kWrites; ++i) {
      absl::Status status;
      const std::string first = key();
      if (random.OneIn(30)) {
        status = table.DropRows(RowRange::Closed(first, first + "9"));
      } else if (random.OneIn(100)) {
        Ingest ingest = Must(table.BeginIngest());
        Must(ingest.Add(first, value()));
        status = ingest.Commit();
      } else if (random.OneIn(3)) {
        status = database.RunTransaction([&](Transaction& transaction) {
          const std::string second = key();
          Must(transaction.Apply(table, second, value()));
          return transaction.Apply(table, first, value());
        });
      } else {
        status = table.Apply(first, random.OneIn(4) ? Mutation().DeleteRow() : value());
      }
      refused += absl::IsAlreadyExists(status) ? 1 : 0;
      EXPECT_TRUE(status.ok() || absl::IsAlreadyExists(status)) << status;
      if (i % 20 != 0) continue;
      std::string last = "none";
      for (const absl::StatusOr<Row>& row : unique.Query(ByteRange::All())) {
        const std::string held(Must(row).Find("f", "q").value());
        EXPECT_NE(std::exchange(last, held), held);
      }
    }
  };
  std::vector<std::jthread> writers;
  writers.reserve(3);
  for (int seed = 0; seed < 3; ++seed) writers.emplace_back(write, seed);
  const Index late = Must(Index::Create(database, {"t", "late", "f", "q"}));
  writers.clear();
  EXPECT_GT(refused, kWrites / 10);
  ExpectExact(database, unique);
  ExpectExact(database, late);
}

}  // namespace

}  // namespace widetable::test
