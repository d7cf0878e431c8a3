#include "tools/cli/gc_policy.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tools/cli/arguments.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "widetable/gc_rule.h"
#include "widetable/limits.h"

namespace widetable::cli {
namespace {

using std::chrono::microseconds;

class PolicyParser {
 public:
  explicit PolicyParser(std::string_view text)
      : words_(absl::StrSplit(
            absl::StrReplaceAll(
                {text.data(), text.size()},
                {{"(", " ( "}, {")", " ) "}, {"=", " = "}, {"&&", " and "}, {"||", " or "}}),
            absl::ByAnyChar(" \t\n"), absl::SkipEmpty())) {}

  absl::StatusOr<GcRule> Parse() {
    WT_CLI_ASSIGN(GcRule rule, Combination(0));
    if (next_ < words_.size()) return Expected(R"("and" or "or")");
    return rule;
  }

 private:
  absl::StatusOr<GcRule> Combination(std::size_t depth) {
    if (depth > kMaxGcRuleParts) return BadUsage("it is nested more than %d deep", kMaxGcRuleParts);
    std::vector<GcRule> rules;
    WT_CLI_ASSIGN(rules.emplace_back(), Term(depth));
    const bool is_union = Peek() == "or";
    while (Accept(is_union ? "or" : "and")) {
      WT_CLI_ASSIGN(rules.emplace_back(), Term(depth));
    }
    if (Peek() == "and" || Peek() == "or")
      return BadUsage(R"(put parentheses where "and" meets "or")");
    if (rules.size() == 1) return rules.front();
    return is_union ? GcRule::Union(std::move(rules)) : GcRule::Intersection(std::move(rules));
  }

  absl::StatusOr<GcRule> Term(std::size_t depth) {
    if (Accept("never")) return GcRule::Never();
    if (Accept("(")) {
      WT_CLI_ASSIGN(GcRule rule, Combination(depth + 1));
      if (!Accept(")")) return Expected("\")\"");
      return rule;
    }
    const bool by_age = Accept("maxage");
    if (!by_age && !Accept("maxversions")) return Expected("maxage=AGE, maxversions=N or never");
    if (!Accept("=")) return Expected("\"=\"");
    const std::string_view argument = Peek();
    ++next_;
    if (by_age) {
      WT_CLI_ASSIGN(const microseconds age, ParseAge(argument));
      return GcRule::MaxAge(age);
    }
    WT_CLI_ASSIGN(const std::int64_t versions, AsPositive(argument));
    if (versions > std::numeric_limits<int>::max())
      return BadUsage("%d versions are too many", versions);
    return GcRule::MaxVersions(static_cast<int>(versions));
  }

  // Empty at the end.
  std::string_view Peek() const {
    return next_ < words_.size() ? words_[next_] : std::string_view();
  }

  bool Accept(std::string_view word) {
    if (Peek() != word) return false;
    ++next_;
    return true;
  }

  absl::Status Expected(std::string_view what) const {
    return BadUsage("expected %s at %s", what, Peek().empty() ? "the end" : InQuotes(Peek()));
  }

  std::vector<std::string> words_;
  std::size_t next_ = 0;
};

}  // namespace

absl::StatusOr<microseconds> ParseAge(std::string_view text) {
  using std::chrono_literals::operator""h;
  constexpr std::pair<std::string_view, microseconds> kUnits[] = {
      {"d", 24h},
      {"h", 1h},
      {"m", std::chrono::minutes(1)},
      {"s", std::chrono::seconds(1)},
      {"ms", std::chrono::milliseconds(1)},
      {"us", microseconds(1)}};
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const absl::StatusOr<std::int64_t> count = AsInteger(text.substr(0, digits));
  for (const auto& [name, unit] : kUnits) {
    if (!count.ok() || name != text.substr(digits)) continue;
    if (*count > microseconds::max() / unit || *count * unit < std::chrono::milliseconds(1)) {
      return BadUsage("the age %s is not between 1ms and 290,000 years", InQuotes(text));
    }
    return *count * unit;
  }
  return BadUsage("%s is not an age: write a whole number and one of d, h, m, s, ms and us",
                  InQuotes(text));
}

std::string AgeText(microseconds age) {
  const std::string rule = GcRule::MaxAge(age).ToString();
  return rule.substr(rule.find('=') + 1);
}

absl::StatusOr<GcRule> ParseGcPolicy(std::string_view text) {
  absl::StatusOr<GcRule> rule = PolicyParser(text).Parse();
  if (rule.ok()) return rule;
  return BadUsage("%s is not a GC policy: %s", InQuotes(text), rule.status().message());
}

bool Collects(const GcRule& rule, microseconds age, std::int64_t newer) {
  const auto collects = [=](const GcRule& part) { return Collects(part, age, newer); };
  switch (rule.kind()) {
    case GcRule::Kind::kMaxVersions:
      return newer >= rule.max_versions();
    case GcRule::Kind::kMaxAge:
      return age > rule.max_age();
    case GcRule::Kind::kUnion:
      return std::ranges::any_of(rule.rules(), collects);
    case GcRule::Kind::kIntersection:
      return std::ranges::all_of(rule.rules(), collects);
    case GcRule::Kind::kNever:
      break;
  }
  return false;
}

}  // namespace widetable::cli
