#include "widetable/copy.h"

#include <chrono>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "support/database_fixture.h"

namespace widetable::test {
namespace {

using namespace std::chrono_literals;
using Phase = CopyProgress::Phase;

// Copies the fixture's table to `other`.
class CopyTest : public DatabaseFixture {
 protected:
  absl::StatusOr<CopyProgress> Copy(const CopyOptions& options = {}) const {
    return CopyTable(database, other, "t", options);
  }
  Table TheCopy() const { return Must(other.OpenTable("t")); }
  std::string CopiedContents() const { return RowsText(TheCopy().ReadRows(RowRange::All())); }

  // Enough for several key ranges.
  void Fill() {
    std::mt19937_64 random(1);
    for (int i = 0; i < kRows; ++i) {
      std::string noise;
      while (noise.size() < 500) noise += EncodeInt64(static_cast<std::int64_t>(random()));
      Must(table.Apply(NumberedKey(i),
                       Mutation().Set("f", "q", noise, At(i)).AddToCell("sum", "n", i, At(1))));
    }
    Must(database.Flush());
  }

  static constexpr int kRows = 1000;
  SimulatedMachine other_machine;
  Database other = Must(other_machine.Open());
};

TEST_F(CopyTest, CopiesTheSchemaAndEveryVersion) {
  ASSERT_OK(table.Alter(SchemaChange()
                            .SetGcRule("g", GcRule::MaxVersions(2))
                            .SetStorage("g", {.locality_group = "apart"})
                            .AddFamily({.name = "min", .aggregation = Aggregation::kMin})));
  ASSERT_OK(table.Apply(
      std::string("\0\xff", 2),
      Mutation().Set("f", "", "", At(0)).Set("g", "q", "old", At(1)).Set("g", "q", "new", At(2))));
  ASSERT_OK(table.Apply("r", Mutation()
                                 .AddToCell("min", "n", 7, At(1))
                                 .AddToCell("sum", "n", -3, At(1))
                                 .AddToCell("sum", "n", 4, At(2))
                                 .AddToCell("sum", "n", 5, Timestamp::max())));
  const CopyProgress done = Must(Copy({.verify = true}));
  EXPECT_EQ(CopiedContents(), Contents());
  EXPECT_EQ(Must(TheCopy().GetSchema()), Must(table.GetSchema()));
  EXPECT_EQ(done.rows, 2);
  EXPECT_EQ(done.cells, 7);
  EXPECT_EQ(done.cells_verified, 7);
  EXPECT_TRUE(done.remaining.empty());
}

TEST_F(CopyTest, CopiesOneMomentInSeveralRanges) {
  Fill();
  const std::string before = Contents();
  const auto write = [&](const CopyProgress&) {
    return table.Apply(NumberedKey(kRows - 1), Mutation().AddToCell("sum", "n", 1, At(1)));
  };
  const CopyProgress done = Must(Copy({.threads = 3, .verify = true, .on_progress = write}));
  EXPECT_GT(done.ranges, 3);
  EXPECT_EQ(done.ranges_done, done.ranges);
  EXPECT_EQ(done.rows, kRows);
  EXPECT_TRUE(CopiedContents() == before);
}

TEST_F(CopyTest, ResumesFromAnyReportWithoutCountingTwice) {
  Fill();
  std::vector<std::vector<RowRange>> reports;
  const auto stop_halfway = [&](const CopyProgress& progress) {
    reports.push_back(progress.remaining);
    return progress.rows < kRows / 2 ? absl::OkStatus() : absl::CancelledError("enough");
  };
  EXPECT_STATUS(Copy({.threads = 1, .on_progress = stop_halfway}), kCancelled, "enough");
  EXPECT_STATUS(Copy(), kFailedPrecondition, "has rows");

  // What was reported as written survives the loss of the destination's memory.
  other_machine = other_machine.AfterPowerCut(1);
  other = Must(other_machine.Open());
  EXPECT_LE(Must(Copy({.verify = true, .resume = reports.back()})).rows, kRows / 2);
  EXPECT_EQ(Must(Copy({.verify = true, .resume = reports.front()})).rows, kRows);
  EXPECT_TRUE(CopiedContents() == Contents());
}

TEST_F(CopyTest, CopiesARowWithMoreCellsThanAMutationMayHave) {
  constexpr std::size_t kColumns = kMaxOperations / 2 + 1;
  for (const bool aggregate : {false, true}) {
    Mutation mutation;
    for (std::size_t i = 0; i < kColumns; ++i) {
      const std::string column = std::to_string(i);
      aggregate ? mutation.AddToCell("sum", column, 1, At(1)) : mutation.Set("f", column, "v");
    }
    ASSERT_OK(table.Apply("wide", mutation));
  }
  const auto stop_inside = [](const CopyProgress& progress) {
    return progress.cells <= kColumns ? absl::OkStatus() : absl::CancelledError("enough");
  };
  std::vector<RowRange> remaining;
  const auto record = [&](const CopyProgress& progress) {
    remaining = progress.remaining;
    return stop_inside(progress);
  };
  EXPECT_STATUS(Copy({.on_progress = record}), kCancelled);
  const CopyProgress done = Must(Copy({.verify = true, .resume = remaining}));
  EXPECT_EQ(done.rows, 1);
  EXPECT_EQ(done.cells_verified, 2 * kColumns);
}

TEST_F(CopyTest, MergesVersionsInOneMillisecondOnlyWhenTold) {
  ASSERT_OK(other.CreateTable("t", {.granularity = Granularity::kMilliseconds}));
  // Each of the large values ends a piece of the row.
  const std::string large(1 << 20, '.');
  ASSERT_OK(table.Apply("a", Mutation().Set("f", "q", "1", At(1999)).Set("f", "q", "2", At(2000))));
  ASSERT_OK(table.Apply("b", Mutation()
                                 .Set("f", "q", large + "old", At(2001))
                                 .Set("f", "q", large + "new", At(2002))
                                 .Set("g", "q", "other", At(2002))
                                 .AddToCell("sum", "n", 3, At(2001))
                                 .AddToCell("sum", "n", 4, At(2002))));
  EXPECT_STATUS(Copy(), kFailedPrecondition, R"(row "b", column f:"q", timestamp 2000)");
  EXPECT_EQ(CopiedContents(), "");

  const CopyProgress done = Must(Copy({.merge_versions = true, .verify = true}));
  EXPECT_EQ(done.versions_merged, 2);
  EXPECT_EQ(done.timestamps_rounded, 4);
  EXPECT_TRUE(CopiedContents() == "a{f:q@2000=2 f:q@1000=1} b{f:q@2000=" + large +
                                      "new g:q@2000=other " +
                                      CellText("sum", "n", At(2000), EncodeInt64(7)) + "}");
}

TEST_F(CopyTest, RoundsTimestampsThatStayApart) {
  ASSERT_OK(other.CreateTable("t", {.granularity = Granularity::kMilliseconds}));
  for (const char* key : {"a", "b"}) {
    ASSERT_OK(table.Apply(key, Mutation().Set("f", "q", "v", At(1500))));
  }
  EXPECT_EQ(Must(Copy({.verify = true})).timestamps_rounded, 2);
  EXPECT_EQ(CopiedContents(), "a{f:q@1000=v} b{f:q@1000=v}");
}

TEST_F(CopyTest, VerifyNamesEachKindOfDifference) {
  const Mutation original = Mutation().DeleteRow().Set("f", "q", "v", At(2));
  ASSERT_OK(table.Apply("r", original));
  ASSERT_OK(Copy());
  const auto verify_after = [&](const Mutation& damage) {
    Must(TheCopy().Apply("r", original));
    Must(TheCopy().Apply("r", damage));
    return Copy({.verify = true, .resume = std::vector<RowRange>()});
  };
  EXPECT_OK(verify_after(original));
  EXPECT_STATUS(verify_after(Mutation().DeleteRow()), kDataLoss, R"(lacks the cell at row "r")");
  EXPECT_STATUS(verify_after(Mutation().Set("f", "q", "w", At(2))), kDataLoss, "another value");
  for (const Timestamp time : {At(1), At(3)}) {
    EXPECT_STATUS(verify_after(Mutation().Set("f", "q", "v", time)), kDataLoss, "source lacks");
  }
}

TEST_F(CopyTest, VerifyOverlooksWhatTheRuleCollects) {
  ASSERT_OK(table.Alter(SchemaChange().SetGcRule("f", GcRule::MaxAge(1h))));
  ASSERT_OK(table.Apply("r", Mutation().Set("f", "q", "v").Set("g", "q", "v", At(1))));
  ASSERT_LT(FakeClock::kStart + 1h, Now());
  other_machine.clock().Advance(2h);
  EXPECT_EQ(Must(Copy({.verify = true})).cells, 2);
  EXPECT_EQ(CopiedContents(), "r{g:q@1=v}");
}

TEST_F(CopyTest, RefusesWhatWouldChangeTheData) {
  EXPECT_STATUS(Copy({.threads = 0}), kInvalidArgument, "from 1 to 256");
  EXPECT_OK(CopyOptions{.threads = 256}.status());
  EXPECT_STATUS(CopyOptions{.threads = 257}.status(), kInvalidArgument, "257");
  EXPECT_STATUS(CopyTable(database, other, "absent"), kNotFound, "absent");
  EXPECT_STATUS(Copy({.resume = std::vector<RowRange>()}), kNotFound, "no copy to resume");
  ASSERT_OK(other.CreateTable("t", {{{"f", GcRule::MaxVersions(1)}, {"sum"}}}));
  EXPECT_STATUS(Copy(), kFailedPrecondition, "maxversions=1");
  ASSERT_OK(TheCopy().Alter(SchemaChange().DropFamily("f")));
  EXPECT_STATUS(Copy(), kFailedPrecondition, "another aggregation");
}

}  // namespace
}  // namespace widetable::test
