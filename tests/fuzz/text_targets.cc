// The core library's parsers of text.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "fuzz/targets.h"
#include "support/database_fixture.h"

namespace widetable::test {
namespace {

// The input is a template, a newline and a key.
Seeds KeyFormatSeeds() {
  Seeds seeds;
  for (const char* text :
       {"{name}#{at:time:desc}#{n:int}", "{salt(8,name)}/{at:day}/{name}/{n:int:desc}"}) {
    const KeyValues values = {{"name", "a#b"}, {"at", At(86'400'000'000)}, {"n", -7}};
    seeds.push_back(std::string(text) + '\n' + Must(Must(KeyFormat::Compile(text)).Build(values)));
  }
  return seeds;
}

bool RunKeyFormat(std::string_view input) {
  const std::size_t end = std::min(input.find('\n'), input.size());
  const absl::StatusOr<KeyFormat> format = KeyFormat::Compile(input.substr(0, end));
  if (!format.ok() || end == input.size()) return false;
  const std::string_view key = input.substr(end + 1);
  const absl::StatusOr<KeyValues> values = format->Parse(key);
  if (!values.ok() || key.empty() || key.size() > kMaxRowKeyBytes) return false;
  const absl::StatusOr<std::string> built = format->Build(*values);
  Require(built.ok() && *built == key, "The fields of a key build that key");
  return true;
}

bool RunRegex(std::string_view input) {
  static const auto* const test = [] {
    auto* made = new TestTable;
    Must(made->table.Apply("r", Mutation().Set("f", "q", "ab\xff\n")));
    return made;
  }();
  const Filter filter = Filter::ValueRegex(input);
  Require(test->table.ReadRow("r", {filter}).ok() == filter.status().ok(),
          "A pattern that compiles can be used");
  return filter.status().ok();
}

// The input is a token's bytes without their checksum.
Seeds TokenSeeds() {
  const TestTable test({.families = {{"f"}}, .change_stream = ChangeStream()});
  std::string bytes;
  absl::WebSafeBase64Unescape(Must(test.table.CurrentChangeToken()).ToString(), &bytes);
  return {bytes.substr(0, bytes.size() - sizeof(std::uint32_t))};
}

bool RunToken(std::string_view input) {
  std::string bytes(input);
  internal::AppendFixed(bytes, static_cast<std::uint32_t>(internal::Hash(input)));
  const absl::StatusOr<ChangeToken> token = ChangeToken::Parse(absl::WebSafeBase64Escape(bytes));
  if (!token.ok()) return false;
  Require(Must(ChangeToken::Parse(token->ToString())) == *token, "A token survives its text");
  return true;
}

}  // namespace

std::vector<FuzzTarget> TextTargets() {
  return {{"key_format", KeyFormatSeeds, RunKeyFormat},
          {"regex",
           [] {
             return Seeds{R"((?i)a[^\x80-\xfe\d]+|\Qb.\E\C*)",
                          "(?P<n>\xff{1,3})[[:alpha:]]\\pL?\\101"};
           },
           RunRegex},
          {"token", TokenSeeds, RunToken}};
}

}  // namespace widetable::test
