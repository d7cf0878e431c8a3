#include "common/model/retention.h"

#include <algorithm>
#include <set>

namespace widetable::internal {
namespace {

void CollectVersionLimits(const GcRule& rule, std::set<int64_t>& limits) {
  if (rule.kind() == GcRule::Kind::kMaxVersions) limits.insert(rule.max_versions());
  for (const GcRule& part : rule.rules()) CollectVersionLimits(part, limits);
}

}  // namespace

Retention::Retention(const GcRule& rule) {
  std::set<int64_t> ranks = {0};
  CollectVersionLimits(rule, ranks);
  for (const int64_t rank : ranks) {
    const Duration max_age = MaxAge(rule, rank);
    if (steps_.empty() || steps_.back().max_age != max_age) steps_.push_back({rank, max_age});
  }
}

bool Retention::depends_on_time() const {
  return std::ranges::any_of(steps_, [](const Step& step) {
    return step.max_age != kForever && step.max_age != kNotAtAll;
  });
}

// Between two of the other's steps this limit can only fall, so it is enough to compare at those.
bool Retention::KeepsMoreThan(const Retention& other) const {
  return std::ranges::any_of(
      other.steps_, [this](const Step& step) { return MaxAge(step.first_rank) > step.max_age; });
}

Duration Retention::MaxAge(const GcRule& rule, int64_t rank) {
  switch (rule.kind()) {
    case GcRule::Kind::kNever:
      return kForever;
    case GcRule::Kind::kMaxVersions:
      return rank < rule.max_versions() ? kForever : kNotAtAll;
    case GcRule::Kind::kMaxAge:
      return rule.max_age();
    case GcRule::Kind::kUnion:
    case GcRule::Kind::kIntersection:
      break;
  }
  const bool any = rule.kind() == GcRule::Kind::kUnion;
  Duration max_age = any ? kForever : kNotAtAll;
  for (const GcRule& part : rule.rules()) {
    const Duration limit = MaxAge(part, rank);
    max_age = any ? std::min(max_age, limit) : std::max(max_age, limit);
  }
  return max_age;
}

}  // namespace widetable::internal
