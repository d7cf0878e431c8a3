#include "widetable/index.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "common/model/index_keys.h"
#include "features/index/index_checks.h"
#include "features/index/reconciler.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/eventually.h"
#include "support/temp_directory.h"

namespace widetable::test {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using namespace std::string_literals;  // NOLINT(google-build-using-namespace)
using State = IndexProgress::State;

// Enough for three steps.
constexpr int kManyRows = 2 * internal::kRowsPerStep + 100;

IndexSchema ByQ() { return Asynchronous({"t", "by-q", "f", "q"}); }

class IndexTest : public DatabaseFixture {
 public:
  IndexTest() : DatabaseFixture(UsualSchema(), SimulatedMachine(internal::Environment())) {}

  void Set(std::string_view key, std::string_view value,
           std::optional<Timestamp> time = std::nullopt) const {
    Must(table.Apply(key, Mutation().Set("f", "q", value, time)));
  }
  void SetMany(std::string_view value) const {
    for (int i = 0; i < kManyRows; ++i) Set(NumberedKey(i), value);
  }
  Index Filled(const IndexSchema& schema = ByQ()) const {
    const Index index = Must(Index::Create(database, Asynchronous(schema)));
    Must(index.CatchUp());
    return index;
  }
  void CatchUpAndCheck(const Index& index) const {
    Must(index.CatchUp());
    ExpectExact(database, index);
  }
};

// For what holds of both kinds. The parameter says whether the index is asynchronous.
class AnyIndexTest : public IndexTest, public testing::WithParamInterface<bool> {
 public:
  Index OfEitherKind(IndexSchema schema = ByQ()) const {
    schema.asynchronous = GetParam();
    const Index index = Must(Index::Create(database, schema));
    Must(index.CatchUp());
    return index;
  }
};

INSTANTIATE_TEST_SUITE_P(Each, AnyIndexTest, testing::Bool());

State StateOf(const Index& index) { return Must(index.GetProgress()).state; }

TEST_P(AnyIndexTest, FindsByValuePrefixAndRange) {
  Set("r1", "Oslo");
  Set("r2", "Bergen");
  Set("r3", "Os");
  Set("r4", "Oslo");
  Must(table.Apply("r5", Mutation().Set("g", "q", "Oslo").Set("f", "other", "Oslo")));
  const Index index = OfEitherKind();
  EXPECT_EQ(KeysText(index.Query("Oslo")), "r1 r4");
  EXPECT_EQ(KeysText(index.Query("Os")), "r3");
  EXPECT_EQ(KeysText(index.Query("O")), "");
  EXPECT_EQ(KeysText(index.Query(ByteRange::Prefix("Os"))), "r3 r1 r4");
  EXPECT_EQ(KeysText(index.Query(ByteRange::RightOpen("B", "Oslo"))), "r2 r3");
  EXPECT_EQ(KeysText(index.Query(ByteRange::Before(""))), "");
  EXPECT_STATUS(FirstStatus(index.Query(ByteRange::Closed("b", "a"))), kInvalidArgument);
}

TEST_P(AnyIndexTest, HeedsItsOptions) {
  for (const char* key : {"a", "b", "c", "d"}) Set(key, "v", At(1));
  for (const char* key : {"b", "d"}) Must(table.Apply(key, Mutation().Set("g", "x", "y", At(1))));
  const Index index = OfEitherKind();
  EXPECT_EQ(RowsText(index.Query("v", {.filter = Filter::Family("g"), .limit = 1})), "b{g:x@1=y}");
  EXPECT_EQ(KeysText(index.Query("v", {.limit = 0})), "");
  RowReader page = index.Query("v", {.limit = 2, .rows = RowRange::After("a")});
  EXPECT_EQ(std::ranges::distance(page.begin(), RowReader::end()), 2);
  EXPECT_EQ(page.stats().rows_seen, 2);
  EXPECT_EQ(page.stats().rows_returned, 2);
  EXPECT_EQ(page.stats().cells_returned, 3);
  EXPECT_EQ(KeysText(index.Query("v", {.limit = 3, .piece_bytes = 1})), "a b b c");
  EXPECT_STATUS(FirstStatus(index.Query("none", {.filter = Filter::Family("z")})), kNotFound);
}

TEST_P(AnyIndexTest, TakesAnyValueAndAnyKey) {
  const std::string head(512, '\0');
  const std::vector<std::string> values = {"",
                                           "\0"s,
                                           "\0\0"s,
                                           head,
                                           head + "\0"s,
                                           head + "a",
                                           "\0\1"s,
                                           "\0\xff"s,
                                           "a",
                                           "a\0"s,
                                           "\xff",
                                           head + "b",
                                           head + std::string(9000, 'b')};
  const std::string long_key(kMaxRowKeyBytes - 1, 'k');
  for (size_t i = 0; i < values.size(); ++i) {
    const auto byte = static_cast<char>(i);
    for (const std::string& key : {std::string(1, byte), long_key + byte, "\xff"s + byte}) {
      Set(key, values[i]);
    }
  }
  for (const std::string& key : {"\xff"s, long_key, long_key.substr(0, 3000)}) Set(key, "a");
  const Index index = OfEitherKind();
  ExpectExact(database, index);
  for (const std::string& value : values) {
    RowReader one = index.Query(value);
    const auto found = std::ranges::distance(one.begin(), RowReader::end());
    EXPECT_EQ(found, value == "a" ? 6 : 3);
    EXPECT_EQ(one.stats().rows_seen, found);
    for (const ByteRange& range :
         {ByteRange::Closed(value, value), ByteRange::Prefix(value), ByteRange::After(value),
          ByteRange::Before(value), ByteRange::EndingAt(value)}) {
      for (const RowRange& rows : {RowRange::After(long_key), RowRange::EndingAt(long_key)}) {
        EXPECT_TRUE(SortedRows(index.Query(range, {.rows = rows})) ==
                    Scanned(database, ByQ(), range, rows))
            << Escape(value);
      }
    }
  }
  Set(long_key, "b");
  Must(table.DropRows(RowRange::After(long_key + '\3')));
  CatchUpAndCheck(index);
}

TEST_F(IndexTest, MayLagButIsNeverWrong) {
  Set("changed", "a");
  Set("deleted", "a");
  const Index index = Filled();
  EXPECT_EQ(StateOf(index), State::kCurrent);
  machine.clock().Advance(1s);
  Set("changed", "b");
  Must(table.Apply("deleted", Mutation().DeleteRow()));
  machine.clock().Advance(3s);
  EXPECT_EQ(KeysText(index.Query("a")), "");
  EXPECT_EQ(KeysText(index.Query("b")), "changed");
  EXPECT_EQ(StateOf(index), State::kBehind);
  EXPECT_EQ(Must(index.GetProgress()).lag, 3s);
  CatchUpAndCheck(index);
  EXPECT_EQ(KeysText(index.Query("b")), "changed");
  machine.clock().Advance(1h);
  EXPECT_EQ(Must(index.GetProgress()).lag, 0s);
}

TEST_P(AnyIndexTest, ReturnsARowOnceThoughItHasTwoEntries) {
  Set("r", "a");
  const Index index = OfEitherKind();
  Must(StoreOf(database, index)
           .Apply(internal::PlaceOfEntry(internal::ValueCode("b"), "r").row,
                  Mutation().Set(internal::kEntryFamily, "", "")));
  EXPECT_EQ(KeysText(index.Query(ByteRange::All())), "r");
}

TEST_P(AnyIndexTest, GoesByTheNewestVersion) {
  const Index index = OfEitherKind();
  Set("r", "new", At(20));
  Set("r", "old", At(10));
  CatchUpAndCheck(index);
  EXPECT_EQ(KeysText(index.Query("new")), "r");
  Must(table.Apply("r", Mutation().DeleteColumn("f", "q", {.start = At(20)})));
  CatchUpAndCheck(index);
  EXPECT_EQ(KeysText(index.Query("old")), "r");
}

TEST_P(AnyIndexTest, FollowsAnAggregate) {
  const Index index = OfEitherKind({"t", "total", "sum", ""});
  for (const int input : {2, 40}) {
    Must(table.Apply("r", Mutation().AddToCell("sum", "", input, At(0))));
    CatchUpAndCheck(index);
  }
  EXPECT_EQ(KeysText(index.Query(EncodeInt64(42))), "r");
}

TEST_P(AnyIndexTest, EntriesExpireWithTheirCells) {
  Must(table.Alter(SchemaChange().SetGcRule("f", GcRule::MaxAge(10s))));
  Set("early", "v");
  machine.clock().Advance(5s);
  Set("late", "v");
  const Index index = OfEitherKind();
  machine.clock().Advance(5s + 1us);
  ExpectExact(database, index);
  EXPECT_EQ(KeysText(index.Query("v")), "late");

  // The entry expires under the old rule before the index hears of the new one.
  Must(table.Alter(SchemaChange().SetGcRule(
      "f", GcRule::Intersection({GcRule::MaxAge(10s), GcRule::MaxVersions(1)}))));
  machine.clock().Advance(1h);
  CatchUpAndCheck(index);
  EXPECT_EQ(KeysText(index.Query("v")), "late");
}

TEST_F(IndexTest, FillsInStepsBesideWritesAndResumes) {
  SetMany("a");
  Index index = Must(Index::Create(database, ByQ()));
  EXPECT_FALSE(TakeStep(index));
  EXPECT_EQ(StateOf(index), State::kFilling);
  EXPECT_STATUS(FirstStatus(index.Query("a")), kFailedPrecondition, "not filled");
  Set(NumberedKey(0), "b");
  Set(NumberedKey(kManyRows - 1), "b");
  ReopenAfterDeath();
  index = Must(Index::Open(database, "t", "by-q"));
  EXPECT_FALSE(TakeStep(index));
  EXPECT_TRUE(TakeStep(index));
  ExpectExact(database, index);

  Must(table.DropRows(RowRange::After(NumberedKey(5))));
  Set(NumberedKey(1500), "c");
  EXPECT_FALSE(TakeStep(index));
  EXPECT_EQ(StateOf(index), State::kBehind);
  CatchUpAndCheck(index);
}

TEST_F(IndexTest, AFillMayOutlastTheRetention) {
  SetMany("a");
  const Index index = Must(Index::Create(database, ByQ()));
  for (int step = 1; step <= 3; ++step) {
    EXPECT_EQ(TakeStep(index), step == 3);
    machine.clock().Advance(20h);
  }
}

TEST_F(IndexTest, RebuildsOnlineOnceBehindTheRetention) {
  SetMany("a");
  const Index index = Filled();
  Set(NumberedKey(0), "b");
  Must(table.DropRows(RowRange::RightOpen(NumberedKey(1), NumberedKey(kManyRows - 1))));
  machine.clock().Advance(25h);
  EXPECT_EQ(StateOf(index), State::kRebuilding);
  EXPECT_EQ(KeysText(index.Query("b")), NumberedKey(0));
  EXPECT_FALSE(TakeStep(index));
  EXPECT_EQ(Must(index.GetProgress()).lag, 25h);
  EXPECT_EQ(KeysText(index.Query("a")), NumberedKey(kManyRows - 1));
  CatchUpAndCheck(index);
}

TEST_F(IndexTest, DoesNotRebuildForAChangeThatSparesTheNewest) {
  SetMany("a");
  const Index index = Filled();
  Must(table.Alter(SchemaChange().SetGcRule("f", GcRule::MaxVersions(1)).DropFamily("g")));
  EXPECT_TRUE(TakeStep(index));
}

TEST_F(IndexTest, OutlivesItsStreamAndItsFamily) {
  const Index index = Filled();
  Must(table.Alter(SchemaChange().SetChangeStream(std::nullopt)));
  Set("unrecorded", "v");
  EXPECT_EQ(StateOf(index), State::kRebuilding);
  CatchUpAndCheck(index);
  EXPECT_TRUE(Must(table.GetSchema()).change_stream.has_value());

  Must(table.Alter(SchemaChange().DropFamily("f")));
  ASSERT_OK(index.CatchUp());
  EXPECT_EQ(CountCells(StoreOf(database, index), internal::kEntryFamily), 0);
  EXPECT_STATUS(FirstStatus(index.Query("v")), kNotFound, "family");
  Must(table.Alter(SchemaChange().AddFamily({"f"})));
  Set("old", "v");
  CatchUpAndCheck(index);
}

// Some begin as others do, and the longest fill all that a store's hashed name keeps of them.
std::vector<std::string> KindredNames() {
  return {"u", "u.i", "u2", std::string(30, 'u'), std::string(31, 'u')};
}

TEST_P(AnyIndexTest, GoesWithItsTableAndWithNoOther) {
  const std::vector<std::string> names = KindredNames();
  for (const std::string& name : names) {
    Must(database.CreateTable(name, UsualSchema()));
    for (const std::string& index : {"i"s, std::string(50, 'i')}) OfEitherKind({name, index, "f"});
  }
  std::size_t left = 2 * names.size();
  for (const std::string& name : names) {
    const Index index = Must(Index::Open(database, name, "i"));
    ASSERT_OK(database.DropTable(name));
    left -= 2;
    EXPECT_EQ(Must(Index::List(database)).size(), left);

    const Table next = Must(database.CreateTable(name, UsualSchema()));
    EXPECT_STATUS(index.CatchUp(), kNotFound);
    EXPECT_STATUS(index.GetProgress(), kNotFound);
    EXPECT_STATUS(FirstStatus(index.Query("v")), kNotFound);
    EXPECT_FALSE(Must(next.GetSchema()).change_stream.has_value());
  }
  Reopen();
  EXPECT_TRUE(machine.Names(".rows").empty());
}

TEST_F(IndexTest, ThatCannotBeOpenedStillGoesWithItsTable) {
  const Table store = StoreOf(database, Filled());
  Must(store.Apply("\xff", Mutation().Set("state", "declaration", "\2")));
  ASSERT_OK(database.DropTable("t"));
  EXPECT_STATUS(store.GetSchema(), kNotFound);
}

TEST_F(IndexTest, ThatCannotBeOpenedIsNoConcernOfAnotherTable) {
  Filled();
  for (const std::string name : {"t2", "t.2"}) {
    Must(database.CreateTable(name, UsualSchema()));
    const Table store = StoreOf(database, Filled({name, "i", "f"}));
    Must(store.Apply("\xff", Mutation().Set("state", "declaration", "\2")));
  }
  const absl::StatusOr<std::vector<Index>> indexes = Index::List(database, "t");
  ASSERT_OK(indexes);
  EXPECT_EQ(indexes->size(), 1);
}

TEST_F(IndexTest, IsQueriedInASnapshot) {
  const Snapshot too_early = Must(database.TakeSnapshot());
  Set("r1", "v");
  Set("r2", "v");
  const Index index = Must(Index::Create(database, ByQ()));
  const Snapshot unfilled = Must(database.TakeSnapshot());
  Must(index.CatchUp());
  const Snapshot snapshot = Must(database.TakeSnapshot());

  Must(table.Apply("r1", Mutation().DeleteRow()));
  Set("r3", "v");
  Must(index.CatchUp());
  Must(index.Compact());
  EXPECT_EQ(KeysText(index.Query("v")), "r2 r3");
  EXPECT_EQ(KeysText(index.Query("v", {.snapshot = snapshot})), "r1 r2");
  EXPECT_STATUS(FirstStatus(index.Query("v", {.snapshot = too_early})), kNotFound, "snapshot");
  EXPECT_STATUS(FirstStatus(index.Query("v", {.snapshot = unfilled})), kFailedPrecondition);

  Must(Index::Drop(database, "t", "by-q"));
  const Index namesake = Filled({"t", "by-q", "g"});
  EXPECT_EQ(KeysText(index.Query("v", {.snapshot = snapshot})), "r1 r2");
  EXPECT_STATUS(FirstStatus(namesake.Query("v", {.snapshot = snapshot})), kNotFound, "snapshot");
}

TEST_P(AnyIndexTest, NoCrashPartsADroppedTableFromItsIndexes) {
  Set("r1", "v");
  OfEitherKind();
  OfEitherKind({"t", std::string(50, 'n'), "f", "q"});
  Must(database.Flush());
  std::vector<SimulatedMachine> crashed;
  machine.disk().Intercept([&](const FileOperation& operation) {
    if (!operation.Writes()) return Fault::kNone;
    crashed.push_back(machine.AfterProcessDeath());
    crashed.push_back(machine.AfterPowerCut(crashed.size()));
    return Fault::kNone;
  });
  ASSERT_OK(database.DropTable("t"));
  machine.disk().Intercept(nullptr);

  std::size_t whole = 0;
  for (SimulatedMachine& after : crashed) {
    const Database opened = Must(after.Open());
    const bool has_table = opened.OpenTable("t").ok();
    whole += has_table ? 1 : 0;
    EXPECT_EQ(Must(Index::List(opened)).size(), has_table ? 2 : 0);
    EXPECT_EQ(after.Names(".rows").empty(), !has_table);
  }
  EXPECT_GT(whole, 0);
  EXPECT_LT(whole, crashed.size());
}

TEST_P(AnyIndexTest, IsNoTable) {
  const std::string name(StoreOf(database, OfEitherKind()).name());
  EXPECT_EQ(Must(database.ListTables()), std::vector{"t"s});
  EXPECT_STATUS(database.OpenTable(name), kNotFound);
  EXPECT_STATUS(Must(database.TakeSnapshot()).OpenTable(name), kNotFound);
  EXPECT_STATUS(database.DropTable(name), kNotFound);
  EXPECT_STATUS(database.EnsureTable(name, {}), kInvalidArgument, "kept for indexes");
  EXPECT_STATUS(database.CreateTable("_index.new", {}), kInvalidArgument, "kept for indexes");
  EXPECT_OK(database.CreateTable("_index", {}));
  EXPECT_OK(Index::Open(database, "t", "by-q"));
}

TEST_P(AnyIndexTest, CountsInTheStatisticsOfItsTable) {
  for (const std::string& name : KindredNames()) {
    Must(Must(database.CreateTable(name, UsualSchema())).Apply("r", Mutation().Set("f", "", name)));
    for (const std::string& index : {"i"s, std::string(50, 'i')}) OfEitherKind({name, index, "f"});
  }
  Must(database.Flush());
  const Statistics statistics = Must(database.GetStatistics());
  std::vector<std::string> names;
  for (const TableStatistics& figures : statistics.tables) {
    names.push_back(figures.name);
    std::uint64_t bytes = 0;
    for (const Index& index : Must(Index::List(database, figures.name))) {
      for (const TabletInfo& tablet : Must(StoreOf(database, index).ListTablets()))
        bytes += tablet.disk_bytes;
    }
    EXPECT_EQ(figures.index_bytes, bytes) << figures.name;
    EXPECT_EQ(bytes > 0, figures.name != "t");
  }
  EXPECT_EQ(names, Must(database.ListTables()));
  EXPECT_EQ(statistics.pinned_disk_bytes, 0);
}

TEST_P(AnyIndexTest, CompactGivesBackTheSpaceOfOldEntries) {
  SetMany("v");
  const Index index = OfEitherKind();
  const auto bytes = [&] { return Must(database.GetStatistics()).tables.at(0).index_bytes; };
  Must(database.Flush());
  const std::uint64_t full = bytes();
  Must(table.DropRows(RowRange::All()));
  Must(index.CatchUp());
  ASSERT_OK(index.Compact());
  EXPECT_LT(bytes(), full / 2);
}

TEST_F(IndexTest, IsDeclaredOnceListedAndDropped) {
  const std::string long_name(50, 'n');
  const Index index = Filled();
  EXPECT_STATUS(Index::Create(database, ByQ()), kAlreadyExists);
  EXPECT_OK(Index::Ensure(database, ByQ()));
  EXPECT_STATUS(Index::Ensure(database, {"t", "by-q", "g", "q"}), kFailedPrecondition, "f:");
  EXPECT_STATUS(Index::Create(database, {"u", "i", "f"}), kNotFound, "no table");
  EXPECT_STATUS(Index::Create(database, {"t", "i", "z"}), kNotFound, "no family");
  EXPECT_STATUS(Index::Create(database, {"t", "a.b", "f"}), kInvalidArgument, "index name");
  EXPECT_STATUS(Index::Create(database, {"t", "i", "f", std::string(kMaxQualifierBytes + 1, 'q')}),
                kInvalidArgument);
  EXPECT_STATUS(Index::Create(database, {"_index.t.by-q", "i", "entry"}), kNotFound, "no table");
  EXPECT_STATUS(Index::Drop(database, "t", "absent"), kNotFound, "no index");

  Must(database.CreateTable("t.2", UsualSchema()));
  Filled({"t.2", long_name, "f", std::string(kMaxQualifierBytes, 'q')});
  Filled({"t.2", long_name.substr(1), "f"});
  const std::vector<Index> all = Must(Index::List(database));
  ASSERT_EQ(all.size(), 3);
  EXPECT_EQ(all[0].schema(), ByQ());
  EXPECT_EQ(all[2].schema().name, long_name);
  EXPECT_EQ(Must(Index::List(database, "t")).size(), 1);

  ASSERT_OK(Index::Drop(database, "t", "by-q"));
  EXPECT_STATUS(Index::Open(database, "t", "by-q"), kNotFound, "no index");
  Filled({"t", "by-q", "g"});
  EXPECT_STATUS(FirstStatus(index.Query("v")), kNotFound);
  EXPECT_STATUS(index.CatchUp(), kNotFound);
}

TEST_F(IndexTest, KeepsItsStoredFormat) {
  Set("key", "a\0b"s, At(7));
  const Table store = StoreOf(database, Filled());
  EXPECT_EQ(store.name(), "_index.t.by-q");
  EXPECT_EQ(CellsText(store.ReadRow("\xff"
                                    "a\0\xff"
                                    "b\0\1key"s)),
            "entry:@7=");
  EXPECT_EQ(Must(store.ReadRow("key")).Find("pointer", ""),
            "\xff"
            "a\0\xff"
            "b\0\1"s);
  EXPECT_TRUE(
      Must(store.ReadRow("\xff")).Find("state", "declaration")->starts_with("\1\1t\4by-q\1f\1q"));

  const Index index = Must(Index::Open(database, "t", "by-q"));
  Must(
      store.Apply("\xff"
                  "a",
                  Mutation().Set("entry", "", "")));
  EXPECT_STATUS(FirstStatus(index.Query(ByteRange::All())), kDataLoss, "entry");
  Must(store.Apply("\xff", Mutation().Set("state", "progress", "?")));
  EXPECT_STATUS(index.CatchUp(), kDataLoss, "progress");
  Must(store.Apply("\xff", Mutation().Set("state", "declaration", "\2")));
  EXPECT_STATUS(Index::Open(database, "t", "by-q"), kFailedPrecondition, "format 2");
  EXPECT_OK(Index::Drop(database, "t", "by-q"));
}

// The hashes were worked out apart from this code.
TEST_F(IndexTest, KeepsTheStoredFormatOfWhatIsLongAndOfItsProgress) {
  const std::string head(3000, 'k');
  Set(head + "rest", std::string(513, 'v'), At(7));
  const Table store = StoreOf(database, Filled({"t", std::string(41, 'n'), "f", "q"}));
  EXPECT_EQ(store.name(), "_index.t." + std::string(24, 'n') + ".4ad1dcc1f0cf227a");
  const std::string code = "\xff" + std::string(512, 'v') + "\0\2\xaf\xae\xf4\xa7\x33\xfc\xf6\x4c"s;
  EXPECT_EQ(CellsText(store.ReadRow(code + head)), "entry:rest@7=");

  const std::string progress(Must(store.ReadRow("\xff")).Find("state", "progress").value());
  const std::size_t token_bytes = static_cast<unsigned char>(progress.front());
  EXPECT_OK(ChangeToken::Parse(progress.substr(1, token_bytes)));
  EXPECT_EQ(progress.substr(1 + token_bytes, 3), "\0\0\1"s);
  EXPECT_TRUE(progress.ends_with(std::string(8, '\xff') + '\x7f'));
}

TEST_F(IndexTest, IsReadBesideAWriter) {
  Set("r1", "v");
  Filled();
  Set("r2", "v");
  const Index index = Must(Index::Ensure(Must(machine.OpenReadOnly()), ByQ()));
  EXPECT_EQ(KeysText(index.Query("v")), "r1 r2");
  EXPECT_EQ(StateOf(index), State::kBehind);
  EXPECT_STATUS(index.CatchUp(), kFailedPrecondition);
}

TEST_P(AnyIndexTest, CanBeStopped) {
  Set("r", "v");
  const Index index = OfEitherKind();
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_STATUS(index.CatchUp({.stop = stop.get_token()}), kCancelled);
  EXPECT_STATUS(FirstStatus(index.Query("v", {.stop = stop.get_token()})), kCancelled);
}

TEST_P(AnyIndexTest, AQueryStopsAtTheNextRow) {
  Set("r1", "v");
  Set("r2", "v");
  const std::stop_source stop;
  RowReader rows = OfEitherKind().Query("v", {.stop = stop.get_token()});
  ASSERT_OK(*rows.begin());
  stop.request_stop();
  EXPECT_STATUS(*++rows.begin(), kCancelled);
}

TEST(IndexerTest, TwoIndexersAndWritersThatWaitForThemselves) {
  const TempDirectory directory;
  const Database database = Must(Database::Open(directory.path()));
  const Table table = Must(database.CreateTable("t", TestTable::UsualSchema()));
  const Index index = Must(Index::Create(database, ByQ()));
  const Indexer first(index);
  const Indexer second(Must(Index::Open(database, "t", "by-q")));
  const auto write = [&](const std::string& key) {
    for (int i = 0; i < 300; ++i) {
      const std::string value = key + std::to_string(i);
      EXPECT_OK(table.Apply("shared", Mutation().DeleteRow().Set("f", "q", "shared " + value)));
      EXPECT_OK(table.Apply(key, Mutation().Set("f", "q", value)));
      EXPECT_OK(index.CatchUp());
      EXPECT_EQ(KeysText(index.Query(value)), key);
    }
  };
  {
    const std::jthread a(write, "a");
    const std::jthread b(write, "b");
  }
  ExpectExact(database, index);
  EXPECT_OK(first.status());
}

TEST(IndexerTest, WakesForAWriteAndForTheEndOfItsTable) {
  const TempDirectory directory;
  const Database database = Must(Database::Open(directory.path()));
  const Table table = Must(database.CreateTable("t", TestTable::UsualSchema()));
  const Index index = Must(Index::Create(database, ByQ()));
  const Indexer indexer(index);
  for (const char* value : {"a", "b"}) {
    Must(table.Apply("r", Mutation().Set("f", "q", value)));
    EXPECT_TRUE(Eventually([&] { return KeysText(index.Query(value)) == "r"; }));
  }
  Must(database.DropTable("t"));
  EXPECT_TRUE(Eventually([&] { return absl::IsNotFound(indexer.status()); }));
}

TEST(IndexerTest, RecoversFromAnError) {
  const TempDirectory directory;
  const Database database = Must(Database::Open(directory.path()));
  const Table table = Must(database.CreateTable("t", TestTable::UsualSchema()));
  const Index index = Must(Index::Create(database, ByQ()));
  Must(table.Apply("r", Mutation().Set("f", "q", "v")));
  const Table store = StoreOf(database, index);
  Must(store.Apply("\xff", Mutation().Set("state", "progress", "?")));
  const Indexer indexer(index);
  EXPECT_TRUE(Eventually([&] { return absl::IsDataLoss(indexer.status()); }));
  Must(store.Apply("\xff", Mutation().DeleteColumn("state", "progress")));
  EXPECT_TRUE(Eventually([&] { return indexer.status().ok(); }));
  EXPECT_EQ(KeysText(index.Query("v")), "r");
}

TEST(IndexerTest, NoIndexOutlivesATableThatIsDroppedAsItIsCreated) {
  const TempDirectory directory;
  const Database database = Must(Database::Open(directory.path()));
  for (int round = 0; round < 20; ++round) {
    Must(database.CreateTable("t", TestTable::UsualSchema()));
    std::jthread creator([&] { Index::Create(database, ByQ()).IgnoreError(); });
    std::this_thread::sleep_for(round * 50us);
    ASSERT_OK(database.DropTable("t"));
    creator.join();
    ASSERT_TRUE(Must(Index::List(database)).empty());
  }
}

}  // namespace
}  // namespace widetable::test
