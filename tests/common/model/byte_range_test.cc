#include "widetable/byte_range.h"

#include <optional>
#include <string>

#include "support/row_text.h"
#include "support/status_matchers.h"
#include "widetable/row_set.h"

namespace widetable::test {
namespace {

using namespace std::string_literals;

// Which of some neighbouring strings are in the range.
std::string Members(const ByteRange& range) {
  std::string text;
  for (const std::string& bytes : {""s, "a"s, "a\0"s, "a\xff"s, "b"s, "b\0"s, "\xff"s}) {
    if (range.Contains(bytes)) text += "<" + Escape(bytes) + ">";
  }
  return text;
}

TEST(ByteRangeTest, EachBoundIsOpenOrClosedAsNamed) {
  EXPECT_EQ(Members(ByteRange::All()), R"(<><a><a\x00><a\xff><b><b\x00><\xff>)");
  EXPECT_EQ(Members(ByteRange::StartingAt("b")), R"(<b><b\x00><\xff>)");
  EXPECT_EQ(Members(ByteRange::After("b")), R"(<b\x00><\xff>)");
  EXPECT_EQ(Members(ByteRange::EndingAt("a")), "<><a>");
  EXPECT_EQ(Members(ByteRange::Before("a")), "<>");
  EXPECT_EQ(Members(ByteRange::RightOpen("a", "b")), R"(<a><a\x00><a\xff>)");
  EXPECT_EQ(Members(ByteRange::LeftOpen("a", "b")), R"(<a\x00><a\xff><b>)");
  EXPECT_EQ(Members(ByteRange::Closed("a", "b")), R"(<a><a\x00><a\xff><b>)");
  EXPECT_EQ(Members(ByteRange::Open("a", "b")), R"(<a\x00><a\xff>)");
}

TEST(ByteRangeTest, AnEmptyBoundIsAStringLikeAnyOther) {
  EXPECT_EQ(Members(ByteRange::Before("")), "");
  EXPECT_EQ(Members(ByteRange::EndingAt("")), "<>");
  EXPECT_EQ(ByteRange::StartingAt(""), ByteRange::All());
}

TEST(ByteRangeTest, APrefixEndsAtTheLeastStringAboveIt) {
  EXPECT_EQ(ByteRange::Prefix("ab"), ByteRange::RightOpen("ab", "ac"));
  EXPECT_EQ(ByteRange::Prefix("a\x7f"), ByteRange::RightOpen("a\x7f", "a\x80"));
  EXPECT_EQ(ByteRange::Prefix("a\xff\xff"), ByteRange::RightOpen("a\xff\xff", "b"));
  EXPECT_EQ(ByteRange::Prefix("\xff\xff"), ByteRange::StartingAt("\xff\xff"));
  EXPECT_EQ(ByteRange::Prefix(""), ByteRange::All());
}

TEST(ByteRangeTest, IsHeldAsAHalfOpenRange) {
  const ByteRange range = ByteRange::LeftOpen("a", "b");
  EXPECT_EQ(range.start(), "a\0"s);
  EXPECT_EQ(range.end(), "b\0"s);
  const ByteRange endless = ByteRange::After("a");
  EXPECT_EQ(endless.end(), std::nullopt);
}

TEST(ByteRangeTest, BoundsMustBeInOrder) {
  for (const auto between : {&ByteRange::RightOpen, &ByteRange::LeftOpen, &ByteRange::Open}) {
    EXPECT_OK(between("a", "a\0"s).status());
    EXPECT_OK(between("\x7f", "\x80").status());
    EXPECT_STATUS(between("a", "a").status(), kInvalidArgument);
    EXPECT_STATUS(between("b", "a").status(), kInvalidArgument);
  }
  EXPECT_OK(ByteRange::Closed("a", "a").status());
  EXPECT_STATUS(ByteRange::Closed("a\0"s, "a").status(), kInvalidArgument);
}

TEST(RowSetTest, KeepsWhatWasAddedInOrder) {
  RowSet rows = RowSet::Keys({"b", "a"}).AddRange(RowRange::Prefix("p"));
  rows.AddKey("b").AddRange(RowRange::All());
  ASSERT_EQ(rows.keys().size(), 3);
  EXPECT_EQ(rows.keys()[0] + rows.keys()[1] + rows.keys()[2], "bab");
  ASSERT_EQ(rows.ranges().size(), 2);
  EXPECT_EQ(rows.ranges()[0], RowRange::Prefix("p"));
  EXPECT_EQ(rows.ranges()[1], RowRange::All());
}

}  // namespace
}  // namespace widetable::test
