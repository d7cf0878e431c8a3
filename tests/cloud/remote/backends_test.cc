// One suite of tests, for the embedded engine, our server and Google's emulator.
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "cloud/remote/servers.h"
#include "common/model/access.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/model_sketch.h"
#include "support/temp_directory.h"

namespace widetable::test {
namespace {

using namespace std::chrono_literals;

// The service's unit.
constexpr Timestamp Ms(std::int64_t milliseconds) { return At(1000 * milliseconds); }

enum Backend : std::uint8_t { kEmbedded = 1, kServer = 2, kEmulator = 4, kNative = 8 };

struct Exemption {
  std::string_view test;
  int backends;
  std::string_view reason;
};

constexpr Exemption kExemptions[] = {
    // Where the service differs from the embedded engine. Our server is the embedded engine.
    {"DropRowsTakesAnyRange", kServer | kEmulator, "the protocol has only prefixes"},
    {"AHandleDiesWithItsTable", kServer | kEmulator | kNative,
     "the protocol knows a table by its name"},
    {"GcHoldsAtOnce", kEmulator, "the service collects lazily"},
    {"AScanIsOnePointInTime", kEmulator, "the service's scans are not"},
    // Where the emulator differs from the service's documentation.
    {"AFailedMutationChangesNothing", kEmulator, "the emulator keeps the operations before"},
    {"AMisfitIsRefusedWithItsCode", kEmulator, "the emulator accepts it, or says Unknown"},
    {"MinAndMaxFold", kEmulator, "the emulator keeps the last input"},
    {"ADistinctCountFoldsInputsAndSketches", kEmulator, "the emulator keeps the last input"},
    {"SinkAndBitmaskFilter", kEmulator, "the emulator takes both for PassAll"},
    {"RowLimitsCountAcrossFamilies", kEmulator, "the emulator counts families in random order"},
};

class BackendTest : public testing::TestWithParam<Backend> {
 protected:
  static TableSchema Schema() {
    TableSchema schema = TestTable::UsualSchema();
    schema.granularity = Granularity::kMilliseconds;
    return schema;
  }

  void SetUp() override {
    const std::string_view name = testing::UnitTest::GetInstance()->current_test_info()->name();
    for (const auto& [test, backends, reason] : kExemptions) {
      if (name.substr(0, name.find('/')) == test && (backends & GetParam()) != 0) {
        GTEST_SKIP() << reason;
      }
    }
    if (GetParam() == kEmbedded) {
      database = Must(Database::Open(directory_.path()));
    } else {
      server_ = GetParam() == kEmulator ? ServerProcess::Emulator()
                                        : ServerProcess::Ours(directory_.path());
      if (server_ == nullptr) GTEST_SKIP() << "Google's emulator is not installed";
      const std::string native = "widetable://127.0.0.1:" + std::to_string(server_->port());
      database =
          Must(ConnectTo(server_->port(), {}, GetParam() == kNative ? native : "bigtable://p/i"));
    }
    table = Must(database.CreateTable("t", Schema()));
  }

  std::string Contents() const { return RowsText(table.ReadRows(RowRange::All())); }
  std::string Keys(const RowSet& rows = RowRange::All(), const ScanOptions& options = {}) const {
    return KeysText(table.ReadRows(rows, options));
  }
  void AddRows(const std::vector<std::string>& keys) const {
    for (const std::string& key : keys) Must(table.Apply(key, Mutation().Set("f", "", "", Ms(0))));
  }

  void AddRowToFilter() const {
    Must(table.Apply("r", Mutation()
                              .Set("f", "a", "old", Ms(1))
                              .Set("f", "a", "new", Ms(3))
                              .Set("f", "b", "x", Ms(2))
                              .Set("g", "a", "y", Ms(2))));
  }
  // The values that `filter` leaves of that row.
  std::string Values(const Filter& filter) const {
    std::string values;
    const Row row = Must(table.ReadRow("r", {filter}));
    for (const Cell& cell : row.cells()) values.append(cell.value()).append(cell.label()) += ';';
    return values;
  }

 private:
  TempDirectory directory_;
  std::unique_ptr<ServerProcess> server_;

 protected:
  // SetUp gives them their backends.
  Database database = internal::Access::MakeHandle<Database, internal::DatabaseBackend>(nullptr);
  Table table = internal::Access::MakeHandle<Table, internal::TableBackend>(nullptr);
};

INSTANTIATE_TEST_SUITE_P(, BackendTest, testing::Values(kEmbedded, kServer, kEmulator, kNative),
                         [](const testing::TestParamInfo<Backend>& backend) {
                           if (backend.param == kEmbedded) return "Embedded";
                           if (backend.param == kNative) return "Native";
                           return backend.param == kServer ? "Server" : "Emulator";
                         });

TEST_P(BackendTest, TablesAreCreatedListedAndDropped) {
  EXPECT_EQ(table.name(), "t");
  EXPECT_STATUS(database.CreateTable("t", {}), kAlreadyExists);
  EXPECT_STATUS(database.CreateTable("a/b", {}), kInvalidArgument, "a/b");
  EXPECT_STATUS(database.CreateTable("_index.t.i", {}), kInvalidArgument, "kept for indexes");
  EXPECT_EQ(Must(table.GetSchema()).tablet_bytes, std::nullopt);
  EXPECT_STATUS(database.OpenTable("absent"), kNotFound, "absent");
  EXPECT_STATUS(database.OpenTable("t\n"), kNotFound);
  ASSERT_OK(database.CreateTable("a", {}));
  EXPECT_EQ(Must(database.ListTables()), (std::vector<std::string>{"a", "t"}));
  ASSERT_OK(database.DropTable("t"));
  EXPECT_STATUS(database.DropTable("t"), kNotFound);
  EXPECT_STATUS(table.ReadRow("r"), kNotFound);
  EXPECT_EQ(Must(database.ListTables()), std::vector<std::string>{"a"});
}

TEST_P(BackendTest, EnsureTableAddsWhatIsMissingAndChangesNoRule) {
  TableSchema schema = {{{.name = "a", .storage = {.locality_group = "apart"}}}};
  ASSERT_OK(database.EnsureTable("e", schema));
  schema.families.push_back({"b", GcRule::MaxVersions(2)});
  ASSERT_OK(database.EnsureTable("e", schema));
  EXPECT_EQ(Must(Must(database.EnsureTable("e", schema)).GetSchema()).families.size(), 2);
  schema.families.back().gc = GcRule::MaxVersions(3);
  EXPECT_STATUS(database.EnsureTable("e", schema), kFailedPrecondition, "maxversions=2");
}

TEST_P(BackendTest, ASchemaIsAlteredAndReadBack) {
  const GcRule rule = GcRule::Union(
      {GcRule::MaxAge(1500ms), GcRule::Intersection({GcRule::MaxAge(1h), GcRule::MaxVersions(2)})});
  ASSERT_OK(table.Apply("r", Mutation().Set("g", "q", "v")));
  ASSERT_OK(table.Alter(SchemaChange().AddFamily({"a"}).SetGcRule("f", rule).DropFamily("g")));
  ASSERT_OK(table.Alter(SchemaChange()));
  TableSchema expected = Schema();
  expected.families = {{"a"}, {"f", rule}, {.name = "sum", .aggregation = Aggregation::kSum}};
  EXPECT_EQ(Must(table.GetSchema()), expected);
  EXPECT_EQ(Contents(), "");
  EXPECT_STATUS(table.Alter(SchemaChange().AddFamily({"a"})), kAlreadyExists);
  EXPECT_STATUS(table.Alter(SchemaChange().SetGcRule("a", GcRule::MaxVersions(0))),
                kInvalidArgument, "at least 1");
}

TEST_P(BackendTest, CellsComeInOrderWithAnyBytes) {
  const std::string key("\0\xff", 2);
  ASSERT_OK(table.Apply(key, Mutation()
                                 .Set("g", "", "", Ms(0))
                                 .Set("f", "\xff", key, Ms(1))
                                 .Set("f", "a", "replaced", Ms(1))
                                 .Set("f", "a", "1", Ms(1))
                                 .Set("f", "a", "2", Ms(2))));
  const Row row = Must(table.ReadRow(key));
  EXPECT_EQ(row.key(), key);
  EXPECT_EQ(CellsText(row), R"(f:a@2000=2 f:a@1000=1 f:\xff@1000=\x00\xff g:@0=)");
  EXPECT_TRUE(Must(table.ReadRow("absent")).empty());
}

TEST_P(BackendTest, ACellWithoutATimestampTakesTheTimeOfTheWrite) {
  const Timestamp before = Now() - 1s;
  ASSERT_OK(table.Apply("r", Mutation().Set("f", "q", "v")));
  const Row row = Must(table.ReadRow("r"));
  ASSERT_EQ(row.cells().size(), 1);
  EXPECT_GT(row.cells()[0].timestamp(), before);
  EXPECT_LT(row.cells()[0].timestamp(), Now() + 1s);
}

TEST_P(BackendTest, DeletesRemoveOnlyWhatCameBefore) {
  AddRowToFilter();
  ASSERT_OK(table.Apply("r", Mutation().DeleteColumn("f", "a", {Ms(1), Ms(3)})));
  EXPECT_EQ(Values({}), "new;x;y;");
  ASSERT_OK(table.Apply("r", Mutation().DeleteColumn("f", "a").DeleteFamily("g")));
  EXPECT_EQ(Values({}), "x;");
  ASSERT_OK(table.Apply("r", Mutation().DeleteRow().Set("f", "b", "older", Ms(0))));
  EXPECT_EQ(Values({}), "older;");
}

TEST_P(BackendTest, MalformedArgumentsAreRefused) {
  const Mutation set = Mutation().Set("f", "q", "v");
  const auto apply = [&](const Mutation& mutation) { return table.Apply("r", mutation); };
  EXPECT_STATUS(table.Apply("", set), kInvalidArgument, "empty");
  EXPECT_STATUS(table.Apply(std::string(4097, 'k'), set), kInvalidArgument, "kMaxRowKeyBytes");
  EXPECT_STATUS(apply({}), kInvalidArgument);
  EXPECT_STATUS(apply(Mutation().Set("f", std::string(16385, 'q'), "")), kInvalidArgument,
                "kMaxQualifierBytes");
  EXPECT_STATUS(apply(Mutation().Set("f", "q", "v", At(1))), kInvalidArgument, "millisecond");
  // On the wire, these would mean the server's time, and no bound.
  EXPECT_STATUS(apply(Mutation().Set("f", "q", "v", At(-1))), kInvalidArgument, "negative");
  EXPECT_STATUS(apply(Mutation().DeleteColumn("f", "q", {.end = At(0)})), kInvalidArgument);
  EXPECT_STATUS(table.CheckAndMutate("r", {}, {}), kInvalidArgument);
  EXPECT_STATUS(table.ReadModifyWrite("r", {}), kInvalidArgument);
  EXPECT_STATUS(table.ReadRow(""), kInvalidArgument, "empty");
  EXPECT_STATUS(table.ReadRow("r", {Filter::ValueRegex("(")}), kInvalidArgument);
  EXPECT_STATUS(*table.ReadRows(RowRange::Closed("b", "a")).begin(), kInvalidArgument, "order");
  EXPECT_STATUS(*table.ReadRows(RowRange::All(), {.piece_bytes = 0}).begin(), kInvalidArgument);
  EXPECT_STATUS(table.DropRows(RowRange::Closed("b", "a")), kInvalidArgument, "order");
  EXPECT_EQ(Contents(), "");
}

TEST_P(BackendTest, AMisfitIsRefusedWithItsCode) {
  AddRowToFilter();
  EXPECT_STATUS(table.Apply("r", Mutation().Set("stranger", "q", "v")), kNotFound, "stranger");
  EXPECT_STATUS(table.ReadRow("r", {Filter::Family("stranger")}), kNotFound, "stranger");
  EXPECT_STATUS(table.Apply("r", Mutation().Set("sum", "q", "v")), kInvalidArgument, "aggregate");
  EXPECT_STATUS(table.Increment("r", "f", "a", 1), kFailedPrecondition);
}

TEST_P(BackendTest, AFailedMutationChangesNothing) {
  EXPECT_FALSE(table.Apply("r", Mutation().Set("f", "q", "v").Set("stranger", "q", "v")).ok());
  EXPECT_EQ(Contents(), "");
}

TEST_P(BackendTest, ABatchAppliesEachRowsEntriesInOrderAndABadOneFailsAlone) {
  const auto set = [](const char* value) { return Mutation().Set("f", "", value, Ms(1)); };
  const std::vector<RowMutation> batch = {
      {"a", set("1")}, {"b", Mutation().Set("stranger", "", "")},
      {"a", set("2")}, {"c", {}},
      {"d", set("3")}, {"a", set("4")}};
  std::string outcomes;
  for (const absl::Status& status : table.BulkApply(batch)) outcomes += status.ok() ? '+' : '-';
  EXPECT_EQ(outcomes, "+-+-++");
  EXPECT_EQ(Contents(), "a{f:@1000=4} d{f:@1000=3}");
  EXPECT_TRUE(table.BulkApply({}).empty());
}

TEST_P(BackendTest, CheckAndMutateRunsOneBranch) {
  const Branches branches = {.if_true = Mutation().Set("g", "", "had", Ms(1)),
                             .if_false = Mutation().Set("f", "", "lacked", Ms(1))};
  EXPECT_FALSE(Must(table.CheckAndMutate("r", {}, branches)));
  EXPECT_FALSE(Must(table.CheckAndMutate("r", Filter::Value("x"), {branches.if_true})));
  EXPECT_EQ(Values({}), "lacked;");
  EXPECT_TRUE(Must(table.CheckAndMutate("r", Filter::Value("lacked"), branches)));
  EXPECT_EQ(Values({}), "lacked;had;");
}

TEST_P(BackendTest, ReadModifyWriteReturnsTheNewCells) {
  AddRowToFilter();
  const Row row =
      Must(table.ReadModifyWrite("r", RowUpdate().Increment("g", "n", -2).Append("f", "a", "er")));
  EXPECT_EQ(row.key(), "r");
  EXPECT_EQ(row.cells().size(), 2);
  EXPECT_EQ(row.Find("f", "a"), "newer");
  EXPECT_EQ(row.Find("g", "n"), EncodeInt64(-2));
}

TEST_P(BackendTest, IncrementsFromManyThreadsAllCount) {
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 50; ++i) EXPECT_OK(table.Increment("r", "f", "n", 1));
      });
    }
  }
  EXPECT_EQ(Must(table.Increment("r", "f", "n", 0)), 200);
}

TEST_P(BackendTest, ADistinctCountFoldsInputsAndSketches) {
  const Family family = {.name = "hll", .aggregation = Aggregation::kDistinctCount};
  ASSERT_OK(table.Alter(SchemaChange().AddFamily(family)));
  EXPECT_EQ(Must(table.GetSchema()).families[2], family);
  ASSERT_OK(table.Apply("r", Mutation().AddToCell("hll", "", 7, Ms(1))));
  ASSERT_OK(table.Apply("r", Mutation().MergeToCell("hll", "", SketchOf({7, 8, 9}), Ms(1))));
  EXPECT_STATUS(table.Apply("r", Mutation().MergeToCell("sum", "", SketchOf({7}), Ms(1))),
                kInvalidArgument, "8 bytes");
  EXPECT_EQ(Values({}), SketchOf({7, 8, 9}) + ";");
}

TEST_P(BackendTest, ASumFoldsEachTimestampApart) {
  ASSERT_OK(table.Apply("r", Mutation().AddToCell("sum", "", 7, Ms(1))));
  ASSERT_OK(table.Apply(
      "r",
      Mutation().MergeToCell("sum", "", EncodeInt64(-5), Ms(1)).AddToCell("sum", "", 9, Ms(2))));
  EXPECT_EQ(Values({}), EncodeInt64(9) + ";" + EncodeInt64(2) + ";");
}

TEST_P(BackendTest, MinAndMaxFold) {
  ASSERT_OK(table.Alter(SchemaChange()
                            .AddFamily({.name = "max", .aggregation = Aggregation::kMax})
                            .AddFamily({.name = "min", .aggregation = Aggregation::kMin})));
  for (const int input : {7, -5, 3}) {
    ASSERT_OK(table.Apply(
        "r", Mutation().AddToCell("max", "", input, Ms(1)).AddToCell("min", "", input, Ms(1))));
  }
  EXPECT_EQ(Values({}), EncodeInt64(7) + ";" + EncodeInt64(-5) + ";");
}

TEST_P(BackendTest, RowSetsSelectEachRowOnce) {
  AddRows({"a", "b", "ba", "c", "d", "\xff"});
  EXPECT_EQ(Keys(RowSet()), "");
  EXPECT_EQ(Keys(RowRange::Before("")), "");
  EXPECT_EQ(Keys(RowRange::EndingAt("")), "");
  EXPECT_EQ(Keys(RowRange::Prefix("b")), "b ba");
  EXPECT_EQ(Keys(RowRange::Prefix("\xff")), R"(\xff)");
  EXPECT_EQ(Keys(RowRange::Open("b", "d")), "ba c");
  EXPECT_EQ(Keys(RowRange::LeftOpen("b", "d")), "ba c d");
  EXPECT_EQ(Keys(RowRange::Closed("c", "c")), "c");
  EXPECT_EQ(Keys(RowSet::Keys({"d", "b", "absent", "d"}).AddRange(RowRange::EndingAt("b"))),
            "a b d");
}

TEST_P(BackendTest, ReadManyReturnsARowForEachKeyInOrder) {
  AddRows({"a", "b"});
  AddRowToFilter();
  std::string keys;
  for (const Row& row : Must(table.ReadMany({"r", "absent", "a", "r"})))
    keys.append(row.key()) += ';';
  EXPECT_EQ(keys, "r;;a;r;");
  EXPECT_TRUE(Must(table.ReadMany(std::vector<std::string>())).empty());
  EXPECT_EQ(table.ReadMany({"a", ""}).status().code(), absl::StatusCode::kInvalidArgument);
  EXPECT_EQ(Values(Filter::Columns({{"g", "a"}, {"f", "b"}, {"g", "a"}})), "x;y;");
}

TEST_P(BackendTest, AScanPagesInEitherDirection) {
  const std::string longest(kMaxRowKeyBytes, 'z');
  AddRows({"a", "b", "c", "d", longest});
  const RowRange all = RowRange::All();
  EXPECT_EQ(Keys(all, {.limit = 0}), "");
  EXPECT_EQ(Keys(all, {.limit = 2, .resume_after = "a"}), "b c");
  EXPECT_EQ(Keys(all, {.resume_after = longest}), "");
  EXPECT_EQ(Keys(all, {.limit = 2, .reversed = true, .resume_after = "d"}), "c b");
  EXPECT_EQ(Keys(RowSet::Keys({"a"}).AddRange(RowRange::Closed("c", "d")), {.reversed = true}),
            "d c a");
}

TEST_P(BackendTest, AReaderCountsWhatItSawAndReturned) {
  AddRows({"a", "b", "c"});
  RowReader reader = table.ReadRows(RowRange::All(), {Filter::RowKeyRegex("b")});
  for (const absl::StatusOr<Row>& row : reader) EXPECT_EQ(Must(row).key(), "b");
  EXPECT_EQ(reader.stats().rows_seen, 3);
  EXPECT_EQ(reader.stats().rows_returned, 1);
  EXPECT_EQ(reader.stats().cells_returned, 1);
}

TEST_P(BackendTest, FiltersChooseCells) {
  AddRowToFilter();
  EXPECT_EQ(Values(Filter::BlockAll()), "");
  EXPECT_EQ(Values(Filter::Family("g")), "y;");
  EXPECT_EQ(Values(Filter::Column("f", "a")), "new;old;");
  EXPECT_EQ(Values(Filter::ColumnRange("f", ByteRange::After("a"))), "x;");
  EXPECT_EQ(Values(Filter::TimestampRange({Ms(1), Ms(3)})), "old;x;y;");
  EXPECT_EQ(Values(Filter::Latest(1)), "new;x;y;");
  EXPECT_EQ(Values(Filter::AsOf(Ms(1) + 999us)), "old;");
  EXPECT_EQ(Values(Filter::AsOf(Ms(3))), "new;x;y;");
  EXPECT_EQ(Values(Filter::Value("x")), "x;");
  EXPECT_EQ(Values(Filter::ValueRange(ByteRange::Closed("old", "x"))), "old;x;");
  EXPECT_EQ(Values(Filter::FamilyRegex("[^f]")), "y;");
  EXPECT_EQ(Values(Filter::QualifierRegex("b|c")), "x;");
  EXPECT_EQ(Values(Filter::ValueRegex(".")), "x;y;");
  EXPECT_EQ(Values(Filter::StripValue()), ";;;;");
}

TEST_P(BackendTest, FiltersCompose) {
  AddRowToFilter();
  const Filter f = Filter::Family("f");
  const Filter g = Filter::Family("g");
  EXPECT_EQ(Values(Filter::Chain({})), "new;old;x;y;");
  EXPECT_EQ(Values(Filter::Chain({g})), "y;");
  EXPECT_EQ(Values(Filter::Chain({f, Filter::CellsPerRowOffset(1), Filter::CellsPerRowLimit(1)})),
            "old;");
  EXPECT_EQ(Values(Filter::Chain({g, Filter::Label("tag")})), "ytag;");
  EXPECT_EQ(Values(Filter::Interleave({})), "");
  EXPECT_EQ(Values(Filter::Interleave({g, Filter::Value("old"), g})), "old;y;y;");
  EXPECT_EQ(Values(Filter::Condition(Filter::Value("x"), g, f)), "y;");
  EXPECT_EQ(Values(Filter::Condition(Filter::Value("z"), g)), "");
}

TEST_P(BackendTest, SinkAndBitmaskFilter) {
  AddRowToFilter();
  EXPECT_EQ(Values(Filter::ValueBitmask("\x01")), "y;");
  EXPECT_EQ(Values(Filter::Chain({Filter::Family("g"), Filter::Sink(), Filter::BlockAll()})), "y;");
}

TEST_P(BackendTest, RowLimitsCountAcrossFamilies) {
  AddRowToFilter();
  EXPECT_EQ(Values(Filter::CellsPerRowOffset(2)), "x;y;");
}

TEST_P(BackendTest, ALargeRowComesWholeOrInPieces) {
  const std::string large(5 << 20, 'v');
  ASSERT_OK(table.Apply("r", Mutation().Set("f", "a", large).Set("f", "b", "1").Set("g", "", "2")));
  AddRows({"s"});
  EXPECT_TRUE(Values({}) == large + ";1;2;");
  std::string pieces;
  for (const absl::StatusOr<Row>& row :
       table.ReadRows(RowRange::All(), {.limit = 1, .piece_bytes = 100})) {
    ASSERT_OK(row);
    pieces.append(row->key()) +=
        std::to_string(row->cells().size()) + (row->continues() ? "+" : "");
  }
  EXPECT_EQ(pieces, "r1+r2");
}

TEST_P(BackendTest, DropRowsTakesAPrefixOrEverything) {
  AddRows({"a", "b", "ba", "c", "\xff\xff"});
  ASSERT_OK(table.DropRows(RowRange::Prefix("b")));
  ASSERT_OK(table.DropRows(RowRange::Prefix("\xff")));
  EXPECT_EQ(Keys(), "a c");
  ASSERT_OK(table.DropRows(RowRange::All()));
  EXPECT_EQ(Keys(), "");
}

TEST_P(BackendTest, DropRowsTakesAnyRange) {
  AddRows({"a", "b", "c"});
  ASSERT_OK(table.DropRows(RowRange::After("a")));
  EXPECT_EQ(Keys(), "a");
}

TEST_P(BackendTest, AHandleDiesWithItsTable) {
  ASSERT_OK(database.DropTable("t"));
  ASSERT_OK(database.CreateTable("t", Schema()));
  EXPECT_STATUS(table.ReadRow("r"), kNotFound);
}

TEST_P(BackendTest, GcHoldsAtOnce) {
  ASSERT_OK(table.Alter(SchemaChange().SetGcRule("f", GcRule::MaxVersions(1))));
  AddRowToFilter();
  EXPECT_EQ(Values({}), "new;x;y;");
}

TEST_P(BackendTest, AScanIsOnePointInTime) {
  AddRows({"a", "b"});
  RowReader reader = table.ReadRows(RowRange::All());
  ASSERT_OK(*reader.begin());
  ASSERT_OK(table.Apply("b", Mutation().DeleteRow()));
  EXPECT_EQ(KeysText(std::move(reader)), "a b");
}

TEST_P(BackendTest, SamplesAscendAndEndWithTheTable) {
  EXPECT_EQ(Must(table.SampleRowKeys()).back().key, std::nullopt);
  AddRows({"a", "b", "c"});
  const std::vector<KeySample> samples = Must(table.SampleRowKeys({.spacing_bytes = 1}));
  EXPECT_EQ(samples.back().key, std::nullopt);
  for (std::size_t i = 1; i < samples.size(); ++i) {
    EXPECT_TRUE(samples[i - 1].key && (!samples[i].key || samples[i - 1].key < samples[i].key));
    EXPECT_LE(samples[i - 1].offset_bytes, samples[i].offset_bytes);
  }
  EXPECT_STATUS(table.SampleRowKeys({.spacing_bytes = 0}), kInvalidArgument);
}

TEST_P(BackendTest, AStopRequestEndsAScanAtTheNextRow) {
  AddRows({"a", "b"});
  std::stop_source source;
  RowReader reader = table.ReadRows(RowRange::All(), {.stop = source.get_token()});
  ASSERT_OK(*reader.begin());
  source.request_stop();
  EXPECT_STATUS(*++reader.begin(), kCancelled);
}

TEST_P(BackendTest, CloseEndsEveryHandle) {
  AddRows({"a", "b"});
  RowReader reader = table.ReadRows(RowRange::All());
  ASSERT_OK(*reader.begin());
  ASSERT_OK(database.Close());
  EXPECT_STATUS(*++reader.begin(), kFailedPrecondition, "closed");
  EXPECT_STATUS(table.Apply("r", Mutation().DeleteRow()), kFailedPrecondition, "closed");
  EXPECT_STATUS(database.ListTables(), kFailedPrecondition, "closed");
  EXPECT_OK(database.Close());
}

TEST_P(BackendTest, ATableIsCopiedThereAndBack) {
  const TestTable source;
  std::mt19937_64 random(1);
  for (int i = 0; i < 1000; ++i) {
    std::string noise;
    while (noise.size() < 300) noise += EncodeInt64(static_cast<std::int64_t>(random()));
    Must(source.table.Apply(NumberedKey(i), Mutation()
                                                .Set("f", "q", noise, Ms(1))
                                                .Set("f", "q", "newer", Ms(2))
                                                .AddToCell("sum", "n", i, Ms(1))));
  }
  ASSERT_OK(source.database.Flush());
  ASSERT_OK(CopyTable(source.database, database, "t"));
  const std::vector<RowRange> again = {RowRange::Prefix("row001")};
  EXPECT_EQ(Must(CopyTable(source.database, database, "t", {.verify = true, .resume = again})).rows,
            100);

  SimulatedMachine machine;
  const Database back = Must(machine.Open());
  EXPECT_EQ(Must(CopyTable(database, back, "t", {.verify = true})).cells_verified, 3000);
  EXPECT_TRUE(RowsText(Must(back.OpenTable("t")).ReadRows(RowRange::All())) == source.Contents());
}

// More than the connection's buffers hold, so that the server dies with rows still to send.
TEST(RestartTest, AScanReturnsEachRowOnceThoughTheServerIsKilled) {
  constexpr int kRows = 400;
  const std::string value(256 << 10, 'v');
  const TempDirectory directory;
  {
    const Database database = Must(Database::Open(directory.path()));
    const Table table = Must(database.CreateTable("t", {{{"f"}}}));
    for (int i = 0; i < kRows; ++i) {
      Must(table.Apply(NumberedKey(i), Mutation().Set("f", "a", value).Set("f", "b", "end")));
    }
  }
  std::unique_ptr<ServerProcess> server = ServerProcess::Ours(directory.path());
  const int port = server->port();
  const Table table = Must(Must(ConnectTo(port)).OpenTable("t"));

  for (const bool reversed : {false, true}) {
    const auto key_of = [&](int rank) { return NumberedKey(reversed ? kRows - 1 - rank : rank); };
    int rows = 0;
    std::optional<Row> last;
    for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::All(), {.reversed = reversed})) {
      ASSERT_OK(row);
      ASSERT_EQ(row->key(), key_of(rows));
      ASSERT_TRUE(row->Find("f", "a") == value && row->Find("f", "b") == "end");
      if (++rows == kRows) last = *row;
      if (rows != 1 && rows != kRows / 2) continue;
      server.reset();
      // Only a scan that has gone to the new server can see this.
      Must(Must(Must(Database::Open(directory.path())).OpenTable("t"))
               .Apply(key_of(kRows - 1), Mutation().Set("f", "restarted", "")));
      server = ServerProcess::Ours(directory.path(), port);
    }
    ASSERT_EQ(rows, kRows);
    EXPECT_TRUE(last->Find("f", "restarted"));
  }
}

}  // namespace
}  // namespace widetable::test
