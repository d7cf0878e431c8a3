// The import command: the options, and the words, around the library's Importer.

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/errors.h"
#include "widetable/database.h"
#include "widetable/import.h"
#include "widetable/key_format.h"
#include "widetable/schema.h"
#include "widetable/table.h"
#include "widetable/text.h"

namespace widetable::cli {
namespace {

using Mode = Target::Mode;

constexpr std::string_view kStandardInput = "-";

enum class InputFormat : std::uint8_t { kCsv, kTsv, kJsonLines };

absl::StatusOr<char> AsDelimiter(std::string_view text) {
  if (text == "tab" || text == "\\t") return '\t';
  const std::string bytes = UnescapeBytes(text);
  if (bytes.size() != 1) return BadUsage("%s is not one byte, or tab", InQuotes(text));
  return bytes.front();
}

class Import final : public Command {
  CommandHelp help() const override {
    return {
        "import", "Load a file of CSV, TSV or JSON Lines",
        "flights nycflights13.csv --create --family m --time time \\\n      --key "
        "'{carrier}#{time:time:desc}#{flight:int}'",
        "With --key, each field that is not empty becomes a cell named by its header. Without it,\n"
        "the file is an export, or has cbt's layout. In a key, a field is {name} for text, or\n"
        "{name:TYPE} for int, time, year, month, week, day, hour, minute, second or domain; :desc\n"
        "reverses its order, and {salt(8,name)} is a hash bucket."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Argument("FILE", "The file, or - for standard input", path_, AsText);
    syntax.Option("--key", "TEMPLATE", "How to build a row's key from a line's fields",
                  options_.key, KeyFormat::Compile);
    syntax.Option("--family", "NAME", "Where cells go, if the table has several families or none",
                  options_.family, AsText);
    syntax.Option("--time", "FIELD", "The field that gives the cells their timestamp",
                  options_.time_field, AsBytes);
    syntax.List("--columns", "FIELD,...", "Store only these fields", options_.columns, AsNames);
    syntax.Flag("--create", "Create the database, the table and families as needed",
                options_.create_families);
    syntax.Flag("--dry-run", "Check and count, and write nothing", dry_run_);
    syntax.Flag("--skip-bad", "Report bad lines and go on, instead of stopping", skip_bad_);
    DeclareFileOptions(syntax);
    DeclareTimeOptions(syntax);
  }

  void DeclareFileOptions(Syntax& syntax) {
    FileOptions& file = options_.file;
    syntax.Option("--format", "FORMAT", "csv, tsv or jsonl; by default, found from the file",
                  format_,
                  OneOf<InputFormat>({{"csv", InputFormat::kCsv},
                                      {"tsv", InputFormat::kTsv},
                                      {"jsonl", InputFormat::kJsonLines}}));
    syntax.Option("--delimiter", "CHAR", "By default, found from the header among , ; | and tab",
                  file.delimiter, AsDelimiter);
    syntax.Option("--skip-lines", "N", "The lines above the header; by default, found",
                  file.skip_lines, AsCount);
    syntax.Option("--names", "HOW", "keep the fields' names, or lower: \"Dep Delay\" is dep_delay",
                  file.names,
                  OneOf<FieldNames>({{"keep", FieldNames::kKeep}, {"lower", FieldNames::kLower}}));
    syntax.Flag("--no-quotes", "Take a quote for an ordinary character", no_quotes_);
    syntax.Flag("--trim", "Drop the spaces around fields", trim_);
    syntax.Flag("--no-trim", "Keep them, even if the header has a space after each delimiter",
                no_trim_);
    syntax.Flag("--ragged", "Allow lines with fewer fields than the header, or more empty ones",
                file.ragged);
  }

  void DeclareTimeOptions(Syntax& syntax) {
    TimeOptions& times = options_.times;
    syntax.Option("--time-zone", "ZONE",
                  "For times without one: UTC by default, Europe/Paris, +05:30", times.zone,
                  AsText);
    syntax.Option(
        "--date-order", "ORDER", "dmy or mdy, for dates such as 01/02/2013", times.date_order,
        OneOf<DateOrder>({{"dmy", DateOrder::kDayFirst}, {"mdy", DateOrder::kMonthFirst}}));
    syntax.Option("--time-format", "FORMAT",
                  "A strptime pattern, or unix, unix-ms, unix-us or unix-ns", times.format, AsText);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_CHECK(CompleteOptions());
    if (!dry_run_ || !options_.create_families) WT_CLI_CHECK(target.Directory().status());
    WT_CLI_ASSIGN(std::istream* const input, OpenInput());
    ProgressBar bar(InputSize());
    options_.on_progress = [&bar](const ImportReport& report) {
      bar.Show(report.bytes_read, report.lines_read);
    };

    absl::StatusOr<Importer> importer = Importer::Open(*input, std::move(options_));
    if (!importer.ok()) return Failure("%s", AboutFile(importer.status().message()));
    WT_CLI_ASSIGN(const TableSchema schema, CurrentSchema(target));
    if (const absl::Status status = importer->Check(schema); !status.ok())
      return Failure("%s", status.message());
    if (dry_run_) return Conclude((*std::move(importer)).DryRun(schema));

    WT_CLI_ASSIGN(const Database database, target.Open(create_ ? Mode::kCreate : Mode::kWrite));
    absl::StatusOr<Table> table = database.OpenTable(table_);
    if (absl::IsNotFound(table.status()) && create_) table = database.CreateTable(table_, {});
    WT_CLI_CHECK(table.status());
    const ImportReport report = (*std::move(importer)).Run(*table);
    // Nothing is called imported until it is durable.
    absl::Status closed = target.Close();
    return closed.ok() || !report.status.ok() ? Conclude(report) : closed;
  }

  absl::Status CompleteOptions() {
    create_ = options_.create_families;
    FileOptions& file = options_.file;
    if (trim_ && no_trim_) return BadUsage("--trim and --no-trim contradict each other");
    if (trim_ || no_trim_) file.trim = trim_;
    file.quotes = !no_quotes_;
    if (format_)
      file.format = format_ == InputFormat::kJsonLines ? FileFormat::kJsonLines : FileFormat::kCsv;
    if (format_ == InputFormat::kTsv && !file.delimiter) file.delimiter = '\t';
    file.on_note = [this](std::string_view note) {
      Tell("note: " + AboutFile({note.data(), note.size()}));
    };
    if (skip_bad_) {
      options_.on_bad_line = [this](const absl::Status& fault) {
        Tell("skipped: " + AboutFile(fault.message()));
      };
    }
    return CheckImportOptions(options_);
  }

  absl::StatusOr<std::istream*> OpenInput() {
    if (path_ == kStandardInput) return &std::cin;
    file_.open(path_, std::ios::binary);
    if (file_.is_open()) file_.peek();  // A directory opens, and fails only when it is read.
    if (!file_)
      return Failure("cannot read %s: %s", InQuotes(path_), std::generic_category().message(errno));
    file_.clear();
    return &file_;
  }

  std::optional<std::uint64_t> InputSize() const {
    std::error_code error;
    const std::uint64_t size =
        std::filesystem::file_size(path_ == kStandardInput ? "/dev/stdin" : path_, error);
    return error ? std::nullopt : std::optional(size);
  }

  // Empty for a table that is yet to be created. It creates nothing.
  absl::StatusOr<TableSchema> CurrentSchema(Target& target) const {
    if (!target.Directory().ok()) return TableSchema();
    const absl::StatusOr<Table> table =
        target.OpenTable(table_, dry_run_ ? Mode::kRead : Mode::kWrite);
    if (table.ok()) return table->GetSchema();
    if (!absl::IsNotFound(table.status())) return table.status();
    if (!create_) return Failure("%s; --create makes it", table.status().message());
    return TableSchema();
  }

  absl::Status Conclude(const ImportReport& report) const {
    std::string summary =
        absl::StrFormat("%s read, %s rejected", Counted(report.lines_read, "line"),
                        WithCommas(report.lines_rejected));
    if (report.lines_empty > 0)
      absl::StrAppend(&summary, ", ", WithCommas(report.lines_empty), " without a value");
    if (report.repeats)
      absl::StrAppend(&summary, ", ", WithCommas(*report.repeats), " repeated an earlier key");
    Tell(summary);
    Tell(absl::StrFormat("%s from %s %s the table %s", Counted(report.cells, "cell"),
                         Counted(report.lines_imported, "line"),
                         dry_run_ ? "would go into" : "went into", table_));
    if (report.repeats > 0U) {
      Tell(
          "warning: lines with the same key share a row, where the later can hide or replace the "
          "earlier; a field more in --key would keep them apart");
    }
    if (report.cells_expired > 0) {
      Tell(absl::StrFormat(
          "warning: the family's GC policy collects %s at once, as too old; see setgcpolicy",
          Counted(report.cells_expired, "cell")));
    }
    if (report.status.ok()) return absl::OkStatus();

    std::string outcome = "nothing was written";
    if (!dry_run_ && report.lines_imported > 0)
      outcome = absl::StrCat("the table holds the data up to line ", report.last_line);
    Tell(absl::StrCat("stopped: ", outcome,
                      absl::IsInvalidArgument(report.status) && !skip_bad_
                          ? "; --skip-bad goes on past bad lines"
                          : ""));
    return Failure("%s", AboutFile(report.status.message()));
  }

  std::string AboutFile(absl::string_view message) const {
    return absl::StrCat(path_ == kStandardInput ? "standard input" : path_, ": ", message);
  }

  std::string table_;
  std::string path_;
  ImportOptions options_;
  std::optional<InputFormat> format_;
  bool create_ = false;
  bool dry_run_ = false;
  bool skip_bad_ = false;
  bool no_quotes_ = false;
  bool trim_ = false;
  bool no_trim_ = false;
  std::ifstream file_;
};

}  // namespace

Commands ImportCommands() { return MakeCommands<Import>(); }

}  // namespace widetable::cli
