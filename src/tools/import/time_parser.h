#ifndef WIDETABLE_TOOLS_IMPORT_TIME_PARSER_H_
#define WIDETABLE_TOOLS_IMPORT_TIME_PARSER_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "tools/import/time_pattern.h"
#include "widetable/import.h"
#include "widetable/text.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// ParseTime for a column of times. It remembers the last spelling, and the last time.
class TimeParser {
 public:
  // InvalidArgument if the zone or the format cannot be used. `file` says which doubtful times
  // pass.
  static absl::StatusOr<TimeParser> Create(const TimeOptions& options, const FileOptions& file);

  absl::StatusOr<Timestamp> Parse(std::string_view text);
  bool HasOptions(const TimeOptions& options) const {
    return options.zone == options_.zone && options.date_order == options_.date_order &&
           options.format == options_.format;
  }

 private:
  TimeParser() = default;

  absl::StatusOr<absl::Time> ParseCount(std::string_view text) const;
  absl::StatusOr<absl::Time> ParseSpelled(std::string_view text);
  std::optional<SpelledTime> MatchUsualPatterns(std::string_view text);
  // The moment that `text`, which spells `time`, stands for.
  absl::StatusOr<absl::Time> Locate(const SpelledTime& time, std::string_view text) const;
  absl::Status Explain(std::string_view text) const;

  TimeOptions options_;
  absl::TimeZone zone_;
  ClockChange clock_change_ = ClockChange::kRefuse;
  bool allow_1970_ = false;
  // Times are counts since 1970 of `unit_`, or fit `pattern_`, or else fit one of `patterns_`.
  std::optional<absl::Duration> unit_;
  std::optional<TimePattern> pattern_;
  // No text has two meanings among these, so the order in which they are tried is free.
  std::vector<std::string> patterns_;
  // The commonest of them, in a form that is quicker to match.
  std::optional<TimePattern> rfc3339_;
  std::size_t last_pattern_ = 0;
  std::string last_text_;
  std::optional<Timestamp> last_time_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_TIME_PARSER_H_
