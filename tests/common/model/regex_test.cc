// The answers of regex filters, which must not depend on the release of RE2.
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "common/model/access.h"
#include "common/model/filter_node.h"
#include "common/model/random_regex.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/status_matchers.h"
#include "widetable/widetable.h"

namespace widetable::test {
namespace {

bool RegexMatches(std::string_view pattern, std::string_view text) {
  const Filter filter = Filter::ValueRegex(pattern);
  Must(filter.status());
  return internal::Access::Node(filter)->Matches(text);
}

TEST(RegexTest, AlternativesMayShareAPrefixOfHighBytes) {
  for (const char* pattern : {"^(?:Москва|Минск)$", "(?i)^(?:Москва|Минск)", "^Москва|^Минск"}) {
    EXPECT_TRUE(RegexMatches(pattern, "Москва")) << pattern;
    EXPECT_TRUE(RegexMatches(pattern, "Минск")) << pattern;
    EXPECT_FALSE(RegexMatches(pattern, "Мурманск")) << pattern;
  }
  // This is the prefix read as Latin-1 and written as UTF-8.
  EXPECT_FALSE(RegexMatches(R"(^(?:\xe9x|\xe9y))", "\xc3\xa9x"));
}

TEST(RegexTest, AnAlternativeKeepsBothCasesOfALetter) {
  for (const char* pattern : {"a|[Aa]", "a|(?i:a)", "[a-c]|(?i)a"}) {
    EXPECT_TRUE(RegexMatches(pattern, "A")) << pattern;
  }
  EXPECT_TRUE(RegexMatches("xa|x[Aa]", "xA"));
}

TEST(RegexTest, OnlyAsciiLettersFold) {
  for (const char* pattern : {"(?i)k\xd0", R"((?i)k\xd0)", R"((?i)k\320)", "(?i)\\Qk\xd0",
                              R"((?i)k[\xc0-\xdf])", R"((?i)k\p{Lu})", R"((?i)k[^\xf0])"}) {
    EXPECT_TRUE(RegexMatches(pattern, "K\xd0")) << pattern;
    EXPECT_FALSE(RegexMatches(pattern, "K\xf0")) << pattern;
  }
}

TEST(RegexTest, OddSyntaxKeepsItsMeaning) {
  EXPECT_TRUE(RegexMatches(R"(\Qa|(\E|b)", "a|("));
  EXPECT_TRUE(RegexMatches("(?i)\\Q\\\xd0\\E+", "\\\xd0\xd0"));
  EXPECT_TRUE(RegexMatches(R"(a+\Q\E?)", ""));
  EXPECT_TRUE(RegexMatches(R"((?i)\bx\B\w\b)", "Xy"));
  EXPECT_TRUE(RegexMatches("(?i)a{,2}", "A{,2}"));
  EXPECT_FALSE(RegexMatches("[[:alpha:]|]", "?"));
  EXPECT_FALSE(RegexMatches(R"([\d-[:alpha:]|])", "?"));
  // The "[" ends a range, so the class ends at the first "]".
  EXPECT_TRUE(RegexMatches("[+-[:alpha:]x|a|[Aa]", "A"));
  for (const char* malformed : {"*", "a|*", "(?i)+", "a)", "[a", "a\\"}) {
    EXPECT_STATUS(Filter::ValueRegex(malformed).status(), kInvalidArgument, "not an RE2 pattern");
  }
}

TEST(RegexTest, RandomPatternsAgreeWithTheirMeaning) {
  constexpr int kPatterns = 4000;
  constexpr int kTexts = 12;
  int matches = 0;
  for (std::uint64_t seed = 0; seed < kPatterns; ++seed) {
    RandomRegex regex(seed);
    const Filter filter = Filter::ValueRegex(regex.pattern());
    ASSERT_OK(filter.status()) << "seed " << seed;
    for (int i = 0; i < kTexts; ++i) {
      const std::string text = regex.DrawText();
      const bool expected = regex.Matches(text);
      ASSERT_EQ(internal::Access::Node(filter)->Matches(text), expected)
          << "seed " << seed << ": " << absl::CHexEscape(regex.pattern()) << " on "
          << absl::CHexEscape(text);
      matches += expected ? 1 : 0;
    }
  }
  EXPECT_GT(matches, kPatterns * kTexts / 4);
  EXPECT_LT(matches, kPatterns * kTexts * 9 / 10);
}

TEST(RegexTest, ReadsAndConditionsAgreeWithRandomPatterns) {
  const TestTable fresh;
  const Table& table = fresh.table;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    RandomRegex regex(seed);
    if (regex.pattern().empty()) continue;
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Must(table.DropRows(RowRange::All()));
    std::set<std::string> expected;
    std::set<std::string> texts;
    for (int i = 0; i < 8; ++i) texts.insert(regex.DrawText());
    texts.erase("");
    for (const std::string& text : texts) {
      Must(table.Apply(text, Mutation().Set("f", text, text)));
      if (regex.Matches(text)) expected.insert(text);
    }
    for (const auto make : {&Filter::RowKeyRegex, &Filter::QualifierRegex, &Filter::ValueRegex}) {
      const Filter filter = make(regex.pattern());
      std::set<std::string> read;
      for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::All(), {.filter = filter})) {
        read.emplace(Must(row).key());
      }
      ASSERT_EQ(read, expected);
      for (const std::string& text : texts) {
        const Branches branches = {.if_true = Mutation().DeleteFamily("g")};
        ASSERT_EQ(Must(table.CheckAndMutate(text, filter, branches)), expected.contains(text));
      }
    }
  }
}

}  // namespace
}  // namespace widetable::test
