#ifndef WIDETABLE_TOOLS_CLI_GC_POLICY_H_
#define WIDETABLE_TOOLS_CLI_GC_POLICY_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "widetable/gc_rule.h"

namespace widetable::cli {

// "30d", "90m": a whole number and a unit, as in a policy. At least 1 ms.
absl::StatusOr<std::chrono::microseconds> ParseAge(std::string_view text);
std::string AgeText(std::chrono::microseconds age);

// The inverse of GcRule::ToString. As in cbt, && and || may stand for "and" and "or".
absl::StatusOr<GcRule> ParseGcPolicy(std::string_view text);

// Whether `rule` collects a cell of this age that has `newer` versions before it.
bool Collects(const GcRule& rule, std::chrono::microseconds age, std::int64_t newer);

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_GC_POLICY_H_
