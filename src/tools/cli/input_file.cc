#include "tools/cli/input_file.h"

#include <cerrno>
#include <filesystem>
#include <iostream>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tools/cli/arguments.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"

namespace widetable::cli {
namespace {

constexpr std::string_view kStandardInput = "-";

absl::StatusOr<char> AsDelimiter(std::string_view text) {
  if (text == "tab" || text == "\\t") return '\t';
  const std::string bytes = UnescapeBytes(text);
  if (bytes.size() != 1) return BadUsage("%s is not one byte, or tab", InQuotes(text));
  return bytes.front();
}

}  // namespace

void InputFile::DeclarePath(Syntax& syntax) {
  syntax.Argument("FILE", "The file, which may be .gz or .zst, or - for standard input", path_,
                  AsText);
}

void InputFile::DeclareOptions(Syntax& syntax) {
  syntax.Flag("--skip-bad", "Report bad lines and go on, instead of stopping", skip_bad_);
  syntax.Option(
      "--input-format", "FORMAT", "csv, tsv or jsonl; by default, found from the file", format_,
      OneOf<Format>({{"csv", Format::kCsv}, {"tsv", Format::kTsv}, {"jsonl", Format::kJsonLines}}));
  syntax.Option("--delimiter", "CHAR", "By default, found from the header among , ; | and tab",
                file_options_.delimiter, AsDelimiter);
  syntax.Option("--skip-lines", "N", "The lines above the header; by default, found",
                file_options_.skip_lines, AsCount);
  syntax.List("--header", "FIELD,...", "The fields' names, for a file that has no header",
              file_options_.header, AsNames);
  syntax.Option("--encoding", "NAME", "For text that is not UTF-8: windows-1252, shift_jis, ...",
                file_options_.encoding, AsText);
  syntax.Option("--names", "HOW", "keep the fields' names, or lower: \"Dep Delay\" is dep_delay",
                file_options_.names,
                OneOf<FieldNames>({{"keep", FieldNames::kKeep}, {"lower", FieldNames::kLower}}));
  syntax.Flag("--no-quotes", "Take a quote for an ordinary character", no_quotes_);
  syntax.Flag("--multiline", "Let quotes join lines even if each looks like a whole record",
              file_options_.multiline);
  syntax.Flag("--trim", "Drop the spaces around fields", trim_);
  syntax.Flag("--no-trim", "Keep them, even if the header has a space after each delimiter",
              no_trim_);
  syntax.Flag("--ragged", "Allow lines with fewer fields than the header, or more empty ones",
              file_options_.ragged);
  syntax.Option("--time-zone", "ZONE",
                "For times without one: UTC by default, Europe/Paris, +05:30", time_options_.zone,
                AsText);
  syntax.Option("--date-order", "ORDER", "dmy or mdy, for dates such as 01/02/2013",
                time_options_.date_order,
                OneOf<DateOrder>({{"dmy", DateOrder::kDayFirst}, {"mdy", DateOrder::kMonthFirst}}));
  syntax.Option("--time-format", "FORMAT",
                "A strptime pattern, or unix, unix-ms, unix-us or unix-ns", time_options_.format,
                AsText);
  syntax.Option(
      "--clock-change", "WHICH",
      "before or after: the offset for an hour that comes twice or is skipped",
      file_options_.clock_change,
      OneOf<ClockChange>({{"before", ClockChange::kBefore}, {"after", ClockChange::kAfter}}));
  syntax.Flag("--allow-1970", "Believe a long count that falls in 1970", file_options_.allow_1970);
}

absl::StatusOr<FileOptions> InputFile::file_options() const {
  if (trim_ && no_trim_) return BadUsage("--trim and --no-trim contradict each other");
  if (no_quotes_ && file_options_.multiline) {
    return BadUsage("--no-quotes and --multiline contradict each other");
  }
  FileOptions file = file_options_;
  if (trim_ || no_trim_) file.trim = trim_;
  file.quotes = !no_quotes_;
  if (format_)
    file.format = format_ == Format::kJsonLines ? FileFormat::kJsonLines : FileFormat::kCsv;
  if (format_ == Format::kTsv && !file.delimiter) file.delimiter = '\t';
  file.on_note = [this](std::string_view note) {
    Tell("note: " + About({note.data(), note.size()}));
  };
  return file;
}

std::function<void(const absl::Status&)> InputFile::on_bad_line() const {
  if (!skip_bad_) return nullptr;
  return [this](const absl::Status& fault) { Tell("skipped: " + About(fault.message())); };
}

absl::StatusOr<std::istream*> InputFile::Open() {
  if (path_ == kStandardInput) return &std::cin;
  file_.open(path_, std::ios::binary);
  if (file_.is_open()) file_.peek();  // A directory opens, and fails only when it is read.
  if (!file_)
    return Failure("cannot read %s: %s", InQuotes(path_), std::generic_category().message(errno));
  file_.clear();
  return &file_;
}

std::optional<std::uint64_t> InputFile::Size() const {
  std::error_code error;
  const std::uint64_t size =
      std::filesystem::file_size(path_ == kStandardInput ? "/dev/stdin" : path_, error);
  return error ? std::nullopt : std::optional(size);
}

Readers InputFile::readers() const {
  return Readers::Of(path_ == kStandardInput ? "/dev/stdin" : path_);
}

bool InputFile::IsAt(const std::string& path) const {
  std::error_code error;
  return std::filesystem::equivalent(path_ == kStandardInput ? "/dev/stdin" : path_, path, error);
}

std::string InputFile::About(absl::string_view message) const {
  return absl::StrCat(path_ == kStandardInput ? "standard input" : path_, ": ", message);
}

}  // namespace widetable::cli
