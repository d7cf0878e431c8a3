// Standard output is for data. Everything else goes to standard error.

#ifndef WIDETABLE_TOOLS_CLI_CONSOLE_H_
#define WIDETABLE_TOOLS_CLI_CONSOLE_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace widetable::cli {

// Both fail if standard output cannot be written.
absl::Status Print(std::string_view data);
absl::Status FlushOutput();

// One line on standard error, with whatever a terminal would act on escaped.
void Tell(std::string_view message);

// Succeeds if the user agrees to `action`, as in "delete the table t". Only a terminal is asked.
absl::Status Confirm(std::string_view action);

// For messages: "1,234 rows", "1 row", "5.2 MiB", and bytes in quotes.
std::string Counted(std::uint64_t count, std::string_view noun);
std::string WithCommas(std::uint64_t count);
std::string SizeText(std::uint64_t bytes);
std::string InQuotes(std::string_view bytes);

// One line on standard error, redrawn in place, if that is a terminal. Tell erases it.
class ProgressBar {
 public:
  explicit ProgressBar(std::optional<std::uint64_t> total_bytes) : total_bytes_(total_bytes) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Show(std::uint64_t bytes, std::uint64_t lines);
  // For work that is not measured in bytes. A `total` of 0 shows only the text.
  void ShowPart(std::uint64_t done, std::uint64_t total, std::string_view text);

 private:
  std::optional<std::uint64_t> total_bytes_;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_CONSOLE_H_
