#include "widetable/gc_rule.h"

#include <string_view>
#include <utility>

#include "common/base/sprintf.h"

namespace widetable {
namespace {

// In the largest unit that divides it.
std::string AgeText(std::chrono::microseconds age) {
  constexpr std::pair<std::int64_t, std::string_view> kUnits[] = {{86'400'000'000, "d"},
                                                                  {3'600'000'000, "h"},
                                                                  {60'000'000, "m"},
                                                                  {1'000'000, "s"},
                                                                  {1'000, "ms"}};
  for (const auto& [micros, unit] : kUnits) {
    if (age.count() % micros == 0) return internal::Sprintf("%d%s", age.count() / micros, unit);
  }
  return internal::Sprintf("%dus", age.count());
}

}  // namespace

GcRule GcRule::MaxVersions(int versions) {
  GcRule rule;
  rule.kind_ = Kind::kMaxVersions;
  rule.max_versions_ = versions;
  return rule;
}

GcRule GcRule::MaxAge(std::chrono::microseconds age) {
  GcRule rule;
  rule.kind_ = Kind::kMaxAge;
  rule.max_age_ = age;
  return rule;
}

GcRule GcRule::Union(std::vector<GcRule> rules) {
  GcRule rule;
  rule.kind_ = Kind::kUnion;
  rule.rules_ = std::move(rules);
  return rule;
}

GcRule GcRule::Intersection(std::vector<GcRule> rules) {
  GcRule rule = Union(std::move(rules));
  rule.kind_ = Kind::kIntersection;
  return rule;
}

std::string GcRule::ToString() const {
  if (kind_ == Kind::kNever) return "never";
  if (kind_ == Kind::kMaxVersions) return internal::Sprintf("maxversions=%d", max_versions_);
  if (kind_ == Kind::kMaxAge) return "maxage=" + AgeText(max_age_);
  std::string text;
  for (const GcRule& rule : rules_) {
    if (!text.empty()) text += kind_ == Kind::kUnion ? " or " : " and ";
    text += rule.rules_.empty() ? rule.ToString() : internal::Sprintf("(%s)", rule.ToString());
  }
  return text;
}

bool operator==(const GcRule& a, const GcRule& b) {
  return a.kind_ == b.kind_ && a.max_versions_ == b.max_versions_ && a.max_age_ == b.max_age_ &&
         a.rules_ == b.rules_;
}

}  // namespace widetable
