// From the text of an argument to its value. Wherever bytes are expected, \xHH stands for one.

#ifndef WIDETABLE_TOOLS_CLI_ARGUMENTS_H_
#define WIDETABLE_TOOLS_CLI_ARGUMENTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "widetable/timestamp.h"

namespace widetable::cli {

absl::StatusOr<std::string> AsText(std::string_view text);
absl::StatusOr<std::string> AsBytes(std::string_view text);
absl::StatusOr<std::int64_t> AsInteger(std::string_view text);
// From 0, and from 1.
absl::StatusOr<std::int64_t> AsCount(std::string_view text);
absl::StatusOr<std::int64_t> AsPositive(std::string_view text);
// Microseconds since 1970, which "us" may follow, "now", or what ParseTime reads. So that it suits
// a table of either granularity, "now" is the start of this millisecond, where such a table puts a
// write of this moment.
absl::StatusOr<Timestamp> AsTimestamp(std::string_view text);
// For the bounds of a range. They also take an age, such as "1h", for that long ago. At the end,
// which is left out, "now" is the end of this millisecond, after every write so far.
absl::StatusOr<Timestamp> AsStartTime(std::string_view text);
absl::StatusOr<Timestamp> AsEndTime(std::string_view text);

// For Syntax::List: the text as it is, and the bytes between its commas.
absl::StatusOr<std::vector<std::string>> AsWord(std::string_view text);
absl::StatusOr<std::vector<std::string>> AsNames(std::string_view text);

// FAMILY:QUALIFIER, or FAMILY alone.
struct ColumnArgument {
  std::string family = {};
  std::optional<std::string> qualifier = std::nullopt;
};

// One that has a qualifier.
absl::StatusOr<ColumnArgument> AsColumn(std::string_view text);
// Any, between commas.
absl::StatusOr<std::vector<ColumnArgument>> AsColumns(std::string_view text);

struct Assignment {
  std::string family = {};
  std::string qualifier = {};
  std::string value = {};
};

// For Syntax::List: one FAMILY:QUALIFIER=VALUE.
absl::StatusOr<std::vector<Assignment>> AsAssignment(std::string_view text);

// A parser that takes one of a few words.
template <class T>
auto OneOf(std::vector<std::pair<std::string_view, T>> choices) {
  return [choices = std::move(choices)](std::string_view text) -> absl::StatusOr<T> {
    std::string words;
    for (const auto& [word, value] : choices) {
      if (word == text) return value;
      words.append(words.empty() ? "" : ", ").append(word);
    }
    return BadUsage("%s is not one of %s", InQuotes(text), words);
  };
}

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_ARGUMENTS_H_
