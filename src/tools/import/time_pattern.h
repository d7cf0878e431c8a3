#ifndef WIDETABLE_TOOLS_IMPORT_TIME_PATTERN_H_
#define WIDETABLE_TOOLS_IMPORT_TIME_PATTERN_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"

namespace widetable::internal {

// A time as some text spells it.
struct SpelledTime {
  absl::CivilSecond civil = {};
  absl::Duration fraction = {};
  // East of UTC. Absent for a local time.
  std::optional<absl::Duration> offset = std::nullopt;
  // What %Z matched, as a part of the text.
  std::string_view zone_name = {};
};

// A pattern as for strptime, with Abseil's additions, in which every directive counts. Neither of
// those will do: they accept %j, %Z and others and then ignore them, make up what a pattern leaves
// out, take "24" for a %Y, and read "130" by %H%M as 13:00.
class TimePattern {
 public:
  // InvalidArgument if it has a directive that is not known, or does not spell one time.
  static absl::StatusOr<TimePattern> Compile(std::string_view pattern);

  // Absent if `text` does not fit, or contradicts itself, as with the wrong day of the week.
  std::optional<SpelledTime> Match(std::string_view text) const;

  bool counts_seconds() const { return counts_seconds_; }

 private:
  struct Step {
    // The letter of a directive, or 0 for a `literal`.
    char directive = 0;
    char literal = 0;
    // Whether a number must have all its digits, because it touches another.
    bool full_width = false;
  };

  TimePattern() = default;

  absl::Status AddSteps(std::string_view pattern);
  absl::Status CheckComplete() const;
  // Whether it has any of these directives.
  bool Has(std::string_view directives) const;

  std::vector<Step> steps_;
  // The offset that its literal text gives, as Z, GMT and +01:00 do.
  std::optional<absl::Duration> offset_;
  bool counts_seconds_ = false;  // Whether it has %s.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_TIME_PATTERN_H_
