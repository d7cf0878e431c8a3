#ifndef WIDETABLE_GC_RULE_H_
#define WIDETABLE_GC_RULE_H_

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/base/attributes.h"
#include "widetable/internal/floating_point.h"

namespace widetable {

// Which versions of a family's cells are collected as garbage.
//
// A rule holds at once, after every row mutation and as time passes. A collected version never
// returns: not when a newer one is deleted, and not when the rule is loosened. Compaction only
// gives back the space.
//
// A rule is checked when a family is given it: a bad argument is InvalidArgument there.
class GcRule {
 public:
  enum class Kind : std::uint8_t { kNever, kMaxVersions, kMaxAge, kUnion, kIntersection };

  // Collects nothing.
  GcRule() = default;
  static GcRule Never() { return {}; }
  // Collects all but the newest `versions` of each column. At least 1.
  static GcRule MaxVersions(int versions);
  static void MaxVersions(const internal::FloatingPoint auto& versions) = delete;
  // Collects cells whose timestamp is more than `age` before now. At least 1 ms.
  static GcRule MaxAge(std::chrono::microseconds age);
  // Collects what any of `rules` would. At least one rule.
  static GcRule Union(std::vector<GcRule> rules);
  // Collects what all of `rules` would. At least one rule.
  static GcRule Intersection(std::vector<GcRule> rules);

  Kind kind() const { return kind_; }
  // The argument that the rule was built from. Each has a meaning only for its own kind.
  int max_versions() const { return max_versions_; }
  std::chrono::microseconds max_age() const { return max_age_; }
  std::span<const GcRule> rules() const ABSL_ATTRIBUTE_LIFETIME_BOUND { return rules_; }

  // In the words of Google's cbt: "maxage=30d or (maxage=1h and maxversions=1)", "never".
  std::string ToString() const;

  // Whether two rules were built alike.
  friend bool operator==(const GcRule& a, const GcRule& b);

 private:
  Kind kind_ = Kind::kNever;
  int max_versions_ = 0;
  std::chrono::microseconds max_age_{0};
  std::vector<GcRule> rules_;
};

}  // namespace widetable

#endif  // WIDETABLE_GC_RULE_H_
