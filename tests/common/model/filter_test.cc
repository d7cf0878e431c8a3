// Which filters are well formed. What filters output is in tests/storage/engine.
#include "widetable/filter.h"

#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "support/fake_clock.h"
#include "support/status_matchers.h"
#include "widetable/limits.h"

namespace widetable::test {
namespace {

TEST(FilterTest, CountsHaveALeastValue) {
  EXPECT_OK(Filter::Latest(1).status());
  EXPECT_STATUS(Filter::Latest(0).status(), kInvalidArgument, "Latest");
  EXPECT_OK(Filter::CellsPerRowLimit(1).status());
  EXPECT_STATUS(Filter::CellsPerRowLimit(0).status(), kInvalidArgument, "CellsPerRowLimit");
  EXPECT_OK(Filter::CellsPerRowOffset(0).status());
  EXPECT_STATUS(Filter::CellsPerRowOffset(-1).status(), kInvalidArgument, "CellsPerRowOffset");
}

TEST(FilterTest, AProbabilityLiesBetweenZeroAndOne) {
  EXPECT_OK(Filter::RowSample(0.5).status());
  for (const double probability : {-0.5, 0.0, 1.0, std::nan("")}) {
    EXPECT_STATUS(Filter::RowSample(probability).status(), kInvalidArgument, "probability");
  }
}

TEST(FilterTest, RangesAndMasksMustHoldSomething) {
  const ByteRange backward = ByteRange::Closed("b", "a");
  EXPECT_STATUS(Filter::ColumnRange("f", backward).status(), kInvalidArgument, "range");
  EXPECT_STATUS(Filter::ValueRange(backward).status(), kInvalidArgument, "range");
  EXPECT_STATUS(Filter::ValueBitmask("").status(), kInvalidArgument, "mask");
  EXPECT_OK(Filter::TimestampRange({}).status());
  EXPECT_OK(Filter::TimestampRange({At(0), At(1)}).status());
  for (const TimeRange& range : std::vector<TimeRange>{
           {At(1), At(1)}, {At(2), At(1)}, {.end = At(0)}, {.start = At(-1)}, {.end = At(-1)}}) {
    EXPECT_STATUS(Filter::TimestampRange(range).status(), kInvalidArgument, "range");
  }
}

TEST(FilterTest, ABadPatternIsQuotedAndNothingIsPrinted) {
  testing::internal::CaptureStderr();
  for (const auto regex :
       {&Filter::RowKeyRegex, &Filter::FamilyRegex, &Filter::QualifierRegex, &Filter::ValueRegex}) {
    EXPECT_OK(regex("\xff+\\C").status());
    EXPECT_STATUS(regex("(open").status(), kInvalidArgument, "(open");
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_STATUS(Filter::RowKeyRegex("").status(), kInvalidArgument, "empty");
  EXPECT_OK(Filter::QualifierRegex("").status());
  EXPECT_STATUS(Filter::FamilyRegex("(?:a)").status(), kInvalidArgument, ":");
}

TEST(FilterTest, ALabelIsShortAndPlain) {
  EXPECT_OK(Filter::Label("abcdefghij-0189").status());
  for (const char* label : {"", "abcdefghij-01899", "Upper", "under_score"}) {
    EXPECT_STATUS(Filter::Label(label).status(), kInvalidArgument, "label");
  }
}

TEST(FilterTest, OnlyOneMemberOfAChainMayHoldALabel) {
  const Filter labels = Filter::Interleave({Filter::Label("a"), Filter::Label("b")});
  EXPECT_OK(Filter::Chain({Filter::Latest(1), labels}).status());
  EXPECT_STATUS(Filter::Chain({labels, Filter::Label("c")}).status(), kInvalidArgument, "abel");
  EXPECT_STATUS(Filter::Chain({Filter::Condition({}, {}, labels), labels}).status(),
                kInvalidArgument, "abel");
}

TEST(FilterTest, NoPartOfAConditionMayHoldASink) {
  const Filter sink = Filter::Chain({Filter::Latest(1), Filter::Sink()});
  EXPECT_OK(Filter::Interleave({sink, Filter::Condition({}, {})}).status());
  EXPECT_STATUS(Filter::Condition(sink, {}).status(), kInvalidArgument, "Sink");
  EXPECT_STATUS(Filter::Condition({}, sink).status(), kInvalidArgument, "Sink");
  EXPECT_STATUS(Filter::Condition({}, {}, sink).status(), kInvalidArgument, "Sink");
}

TEST(FilterTest, AMalformedMemberSpoilsTheWholeEvenIfItWouldNeverRun) {
  const Filter bad = Filter::Latest(0);
  EXPECT_EQ(Filter::Chain({Filter::BlockAll(), bad}).status(), bad.status());
  EXPECT_EQ(Filter::Interleave({{}, bad}).status(), bad.status());
  EXPECT_EQ(Filter::Condition({}, {}, bad).status(), bad.status());
}

TEST(FilterTest, DepthIsLimited) {
  Filter filter = Filter::Latest(1);
  for (int depth = 1; depth < kMaxFilterDepth; ++depth) filter = Filter::Chain({filter, {}});
  EXPECT_OK(filter.status());
  EXPECT_STATUS(Filter::Chain({filter, {}}).status(), kInvalidArgument,
                absl::StrCat(kMaxFilterDepth));
  // Far past the limit, neither building nor destroying it may exhaust the stack.
  for (int depth = 0; depth < 200'000; ++depth) filter = Filter::Chain({filter, {}});
  EXPECT_STATUS(filter.status(), kInvalidArgument);
}

TEST(FilterTest, SizeIsLimited) {
  const auto of_size = [](std::size_t bytes) {
    return Filter::Chain({Filter::Value(std::string(bytes - 7, 'v')), Filter::Family("f")});
  };
  EXPECT_OK(of_size(kMaxFilterBytes).status());
  EXPECT_STATUS(of_size(kMaxFilterBytes + 1).status(), kInvalidArgument,
                absl::StrCat(kMaxFilterBytes));
}

TEST(FilterTest, CopiesOfACellAreLimited) {
  const auto copies = [](std::size_t count) {
    return Filter::Interleave(std::vector<Filter>(count));
  };
  const Filter most = Filter::Chain({copies(kMaxFilterCopies / 80), copies(80)});
  EXPECT_OK(most.status());
  EXPECT_STATUS(Filter::Interleave({most, {}}).status(), kInvalidArgument,
                absl::StrCat(kMaxFilterCopies));
  // 2 to the 64th is 0 in 64 bits.
  EXPECT_STATUS(Filter::Chain(std::vector<Filter>(64, copies(2))).status(), kInvalidArgument,
                absl::StrCat(kMaxFilterCopies));

  std::vector<ColumnName> names(200, {"f", ""});
  for (std::size_t i = 0; i < names.size(); ++i) names[i].qualifier = absl::StrCat(i);
  EXPECT_OK(Filter::Chain({Filter::Columns(names), Filter::Columns(names)}).status());
}

}  // namespace
}  // namespace widetable::test
