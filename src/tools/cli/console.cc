#include "tools/cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <iostream>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/cli/errors.h"
#include "widetable/text.h"

namespace widetable::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

// Whether a ProgressBar is on the terminal's last line.
bool bar_is_showing = false;

void EraseBar() {
  if (std::exchange(bar_is_showing, false)) std::cerr << kEraseLine;
}

absl::Status OutputError() {
  return Failure("standard output could not be written: %s",
                 std::generic_category().message(errno));
}

}  // namespace

absl::Status Print(std::string_view data) {
  return std::fwrite(data.data(), 1, data.size(), stdout) == data.size() ? absl::OkStatus()
                                                                         : OutputError();
}

absl::Status FlushOutput() { return std::fflush(stdout) == 0 ? absl::OkStatus() : OutputError(); }

void Tell(std::string_view message) {
  EraseBar();
  // Parts of it may have been escaped already, and must not be twice.
  std::cerr << EscapeBytes(UnescapeBytes(message)) + '\n';
}

absl::Status Confirm(std::string_view action) {
  if (isatty(STDIN_FILENO) == 0) return Failure("this would %s; pass --yes to go ahead", action);
  std::cerr << "This will " << action << ". Go ahead? [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  answer = absl::AsciiStrToLower(absl::StripAsciiWhitespace(answer));
  return answer == "y" || answer == "yes" ? absl::OkStatus() : Failure("nothing was changed");
}

std::string Counted(std::uint64_t count, std::string_view noun) {
  return absl::StrFormat("%s %s%s", WithCommas(count), noun, count == 1 ? "" : "s");
}

std::string WithCommas(std::uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return absl::StrFormat("%s,%03d", WithCommas(count / 1000), count % 1000);
}

std::string SizeText(std::uint64_t bytes) {
  if (bytes < 1024) return Counted(bytes, "byte");
  std::string_view units = "KMGTPE";
  double size = static_cast<double>(bytes) / 1024;
  while (size >= 1024) {
    size /= 1024;
    units.remove_prefix(1);
  }
  return absl::StrFormat("%.1f %ciB", size, units.front());
}

std::string InQuotes(std::string_view bytes) {
  constexpr std::size_t kMaxBytes = 200;
  return absl::StrFormat("\"%s%s\"", EscapeBytes(bytes.substr(0, kMaxBytes)),
                         bytes.size() > kMaxBytes ? "..." : "");
}

ProgressBar::~ProgressBar() { EraseBar(); }

void ProgressBar::Show(std::uint64_t bytes, std::uint64_t lines) {
  ShowPart(bytes, total_bytes_.value_or(0),
           absl::StrCat(Counted(lines, "line"), ", ", SizeText(bytes)));
}

void ProgressBar::ShowPart(std::uint64_t done, std::uint64_t total, std::string_view text) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_ || isatty(STDERR_FILENO) == 0) return;
  next_draw_ = now + std::chrono::milliseconds(100);

  std::string line(kEraseLine);
  if (total > 0) {
    constexpr std::size_t kWidth = 30;
    const std::uint64_t percent = std::min(done, total) * 100 / total;
    absl::StrAppendFormat(&line, "[%-*s] %3d%%  ", kWidth, std::string(percent * kWidth / 100, '#'),
                          percent);
  }
  std::cerr << line.append(text);
  bar_is_showing = true;
}

}  // namespace widetable::cli
