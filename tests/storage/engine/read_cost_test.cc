// How much a read looks at, by the counts in ReadStats and by the bytes that it takes from disk.
#include <cstdint>
#include <string>

#include "support/database_fixture.h"
#include "support/random.h"

namespace widetable::test {
namespace {

ReadStats StatsOf(const Table& table, const RowSet& rows, const ScanOptions& options) {
  RowReader reader = table.ReadRows(rows, options);
  for (const absl::StatusOr<Row>& row : reader) Must(row.status());
  return reader.stats();
}

// The sizes that users get.
SimulatedMachine FullSizeMachine() { return SimulatedMachine(internal::Environment()); }

TEST(ReadAheadTest, PointReadsInKeyOrderLoadManyBlocksAtOnce) {
  constexpr int kRows = 2000;
  TestTable test({.families = {{"f"}}}, SimulatedMachine({.cache_bytes = 1 << 20}));
  for (int row = 0; row < kRows; ++row)
    Must(test.table.Apply(NumberedKey(row), Mutation().Set("f", "q", Random(row).Bytes(1000))));
  ASSERT_OK(test.table.Compact());
  int reads = 0;
  test.machine.disk().Intercept([&](const FileOperation& operation) {
    reads += operation.Writes() ? 0 : 1;
    return Fault::kNone;
  });
  for (int row = 0; row < kRows; ++row)
    ASSERT_EQ(Must(test.table.ReadRow(NumberedKey(row))).Find("f", "q"), Random(row).Bytes(1000));
  test.machine.disk().Intercept(nullptr);
  EXPECT_GT(reads, 0);
  EXPECT_LT(reads, kRows / 15);
}

TEST(ColumnsTest, AFilterThatIsUsedOftenStaysRightWhenLayoutsDiffer) {
  const TestTable test({.families = {{"f"}}});
  ASSERT_OK(test.table.Apply("1", Mutation().Set("f", "a", "1a").Set("f", "b", "1b")));
  ASSERT_OK(test.table.Apply("2", Mutation().Set("f", "a", "2a").Set("f", "b", "2b")));
  ASSERT_OK(test.table.Apply("3", Mutation().Set("f", "b", "3b").Set("f", "c", "3c")));
  const ReadOptions options{
      .filter = Filter::Interleave({Filter::Column("f", "b"), Filter::Column("f", "c")})};
  for (int round = 0; round < 10; ++round) {
    std::string cells;
    for (const char* key : {"1", "2", "3"}) {
      for (const Row row = Must(test.table.ReadRow(key, options)); const Cell& cell : row.cells())
        cells.append(cell.qualifier()).append("=").append(cell.value()).append(" ");
    }
    EXPECT_EQ(cells, "b=1b b=2b b=3b c=3c ");
  }
}

enum class Place : std::uint8_t { kMemory, kFile, kFileAndMemory };

// One row with many columns in "f", many versions of "g:q", and one cell in "h".
class SeekTest : public DatabaseFixture, public testing::WithParamInterface<Place> {
 protected:
  static constexpr int kCells = 10'000;

  SeekTest() : DatabaseFixture({.families = {{"f"}, {"g"}, {"h"}}}, FullSizeMachine()) {
    for (const int half : {0, 1}) {
      Mutation mutation = Mutation().Set("h", "q", "v", At(0));
      for (int i = half; i < kCells; i += 2) {
        mutation.Set("f", NumberedKey(i), NumberedKey(i), At(0))
            .Set("g", "q", NumberedKey(i), At(i));
      }
      Must(table.Apply("r", mutation));
      if (GetParam() == (half == 0 ? Place::kFileAndMemory : Place::kFile)) Must(database.Flush());
    }
  }

  void ExpectSeeks(const Filter& filter, std::uint64_t cells) const {
    const ReadStats whole = StatsOf(table, RowRange::All(), {});
    ASSERT_EQ(whole.cells_seen, 2 * kCells + 1);
    const ReadStats stats = StatsOf(table, RowRange::All(), {filter});
    EXPECT_EQ(stats.cells_returned, cells);
    EXPECT_LE(stats.cells_seen, cells + 5);
    EXPECT_LE(stats.blocks_seen, whole.blocks_seen / 8);
  }

  static Filter InG(const Filter& filter) { return Filter::Chain({Filter::Family("g"), filter}); }
};

TEST_P(SeekTest, ToAFamily) { ExpectSeeks(Filter::Family("h"), 1); }

TEST_P(SeekTest, ToColumns) {
  ExpectSeeks(Filter::Column("f", NumberedKey(7000)), 1);
  ExpectSeeks(Filter::ColumnRange("f", ByteRange::Prefix("row0500")), 10);
  ExpectSeeks(Filter::Interleave({Filter::Column("f", NumberedKey(10)),
                                  Filter::Column("f", NumberedKey(9000)), Filter::Family("h")}),
              3);
}

TEST_P(SeekTest, ToATime) {
  ExpectSeeks(InG(Filter::TimestampRange({At(5000), At(5010)})), 10);
  ExpectSeeks(InG(Filter::AsOf(At(5000))), 1);
}

TEST_P(SeekTest, PastOldVersions) {
  ExpectSeeks(InG(Filter::Latest(3)), 3);
  ExpectSeeks(Filter::Chain({Filter::FamilyRegex("g|h"), Filter::Latest(1)}), 2);
}

TEST_P(SeekTest, PastTheRestOfARow) { ExpectSeeks(Filter::CellsPerRowLimit(4), 4); }

INSTANTIATE_TEST_SUITE_P(Anywhere, SeekTest,
                         testing::Values(Place::kMemory, Place::kFile, Place::kFileAndMemory));

// Many rows, each with a small cell in "small" and one of `large_bytes` in "large".
class ManyRows : public TestTable {
 public:
  static constexpr int kRows = 2000;

  ManyRows(const Storage& large_storage, std::size_t large_bytes)
      : TestTable({.families = {{.name = "large", .storage = large_storage}, {"small"}}},
                  FullSizeMachine()) {
    Random random(1);
    for (int i = 0; i < kRows; ++i) {
      Must(table.Apply(NumberedKey(i), Mutation()
                                           .Set("small", "q", i % 100 == 0 ? "rare" : "usual")
                                           .Set("large", "q", random.Bytes(large_bytes))));
    }
  }

  // Starts with nothing in memory or in the cache.
  ReadStats ColdScan(const Filter& filter, const RowSet& rows = RowRange::All()) {
    Reopen();
    return StatsOf(table, rows, {filter});
  }
};

TEST(ReadCostTest, AFilterOnValuesShowsFarMoreSeenThanReturned) {
  ManyRows t({}, 10);
  const ReadStats stats = t.ColdScan(Filter::Value("rare"));
  EXPECT_EQ(stats.rows_seen, ManyRows::kRows);
  EXPECT_EQ(stats.rows_returned, ManyRows::kRows / 100);
  EXPECT_EQ(stats.cells_seen, 2 * ManyRows::kRows);
  EXPECT_EQ(stats.cells_returned, ManyRows::kRows / 100);
  EXPECT_GT(stats.blocks_read, 10);
}

TEST(ReadCostTest, KeysRangesAndLimitsLookOnlyAtTheirRows) {
  ManyRows t({}, 100);
  const RowSet rows = RowSet().AddKey(NumberedKey(5)).AddRange(RowRange::Prefix("row0150"));
  const ReadStats cold = t.ColdScan({}, rows);
  EXPECT_EQ(cold.rows_seen, 11);
  EXPECT_GT(cold.blocks_read, 0);
  EXPECT_LE(cold.blocks_seen, 6);
  EXPECT_EQ(StatsOf(t.table, rows, {}).blocks_read, 0);
  EXPECT_EQ(StatsOf(t.table, RowRange::All(), {.limit = 3, .reversed = true}).rows_seen, 3);
}

TEST(ReadCostTest, ScanningASmallFamilyDoesNotReadALargeOneStoredApart) {
  const Filter small = Filter::Family("small");
  ManyRows t({}, 1000);
  const ReadStats together = t.ColdScan(small);

  ASSERT_OK(t.table.Alter(SchemaChange().SetStorage("large", {"apart"})));
  ASSERT_OK(t.table.Compact());
  const ReadStats apart = t.ColdScan(small);
  EXPECT_EQ(apart.cells_returned, ManyRows::kRows);
  EXPECT_LT(apart.blocks_read, together.blocks_read / 10);
  EXPECT_EQ(ManyRows({"apart"}, 1000).ColdScan(small).blocks_read, apart.blocks_read);
}

TEST(ReadCostTest, StrippedLargeValuesAreNotRead) {
  ManyRows t({}, 3000);
  EXPECT_GE(t.ColdScan({}).blocks_read, ManyRows::kRows);
  EXPECT_LT(t.ColdScan(Filter::StripValue()).blocks_read, ManyRows::kRows / 10);
}

}  // namespace
}  // namespace widetable::test
