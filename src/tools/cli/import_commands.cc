// The import command: the options, and the words, around the library's Importer.

#include <algorithm>
#include <istream>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/cli/arguments.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/input_file.h"
#include "widetable/database.h"
#include "widetable/import.h"
#include "widetable/key_format.h"
#include "widetable/limits.h"
#include "widetable/schema.h"
#include "widetable/status.h"
#include "widetable/table.h"

namespace widetable::cli {
namespace {

using Mode = Target::Mode;

class Import final : public Command {
  CommandHelp help() const override {
    return {
        "import", "Load a file of CSV, TSV or JSON Lines",
        "flights nycflights13.csv --create --family m --time time \\\n      --key "
        "'{carrier}#{time:time:desc}#{flight:int}'",
        "Each field that is not empty becomes a cell named by its header. An export or a file in\n"
        "cbt's layout needs no --key, and nor does a table that has a key format. In a key, a\n"
        "field is {name} for text, or {name:TYPE} for int, time, year, month, week, day, hour,\n"
        "minute, second or domain; :desc reverses its order, and {salt(8,name)} is a hash bucket.\n"
        "In JSON, user.id is a nested field."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    input_.DeclarePath(syntax);
    syntax.Option("--key", "TEMPLATE",
                  "How to build a row's key; by default, the table's key format",
                  options_.key_format, KeyFormat::Compile);
    syntax.Option("--family", "NAME", "Where cells go, if the table has several families or none",
                  options_.family, AsText);
    syntax.Option("--time", "FIELD", "The field that gives the cells their timestamp",
                  options_.time_field, AsBytes);
    syntax.List("--columns", "FIELD,...", "Store only these fields", options_.fields, AsNames);
    syntax.Flag("--create",
                "Create the database, the table and families as needed, with an export's schema",
                options_.create_families);
    syntax.Flag("--allow-repeats", "Succeed even if lines with the same key and time lose values",
                options_.allow_repeats);
    syntax.Flag("--dry-run", "Check and count, and write nothing", dry_run_);
    input_.DeclareOptions(syntax);
  }

  absl::Status Run(Target& target) override {
    create_ = options_.create_families;
    WT_CLI_ASSIGN(options_.file, input_.file_options());
    options_.times = input_.time_options();
    options_.on_bad_line = input_.on_bad_line();
    if (!options_.key_format) {
      WT_CLI_ASSIGN(options_.default_key_format, StoredKeyFormat(target));
    }
    WT_CLI_CHECK(options_.status());
    if (!dry_run_ || !options_.create_families) WT_CLI_CHECK(target.Address().status());
    WT_CLI_ASSIGN(std::istream* const input, input_.Open());
    ProgressBar bar(input_.Size());
    options_.ingest = input_.Size().has_value();
    options_.on_progress = [&bar](const ImportReport& report) {
      bar.Show(report.bytes_read, report.lines_read);
    };

    absl::StatusOr<Importer> importer = Importer::Open(*input, std::move(options_));
    if (!importer.ok()) return Failure("%s", input_.About(importer.status().message()));
    if (const std::optional<KeyFormat> format = importer->key_format())
      key_format_ = format->text();
    WT_CLI_ASSIGN(const TableSchema schema, SchemaOfTable(target, *importer));
    if (const absl::Status status = importer->Check(schema); !status.ok())
      return Failure("%s", status.message());
    if (dry_run_) return Conclude((*std::move(importer)).DryRun(schema));

    WT_CLI_ASSIGN(const Database database, target.Open(create_ ? Mode::kCreate : Mode::kWrite));
    absl::StatusOr<Table> table = database.OpenTable(table_);
    std::vector<ColumnType> types = importer->schema().value_or(TableSchema()).types;
    if (absl::IsNotFound(table.status()) && create_) {
      table = database.CreateTable(table_, schema);
    } else {
      NoteTypesLeftOut(std::exchange(types, {}), schema);
    }
    WT_CLI_CHECK(table.status());
    ImportReport report = (*std::move(importer)).Run(*table);
    if (report.finished && create_ && !target.is_bigtable())
      report.status.Update(AddTypes(*table, std::move(types), report));
    // Nothing is called imported until it is durable.
    if (const absl::Status closed = target.Close(); !closed.ok()) {
      if (!report.status.ok()) Tell("error: " + input_.About(report.status.message()));
      Tell(MayHaveWritten(report) ? "stopped: the table may hold any part of the file, and none of "
                                    "it is known to be durable"
                                  : "stopped: no line was written");
      return closed;
    }
    return Conclude(report);
  }

  // A table that exists may hold cells that the export's types would misread.
  static void NoteTypesLeftOut(const std::vector<ColumnType>& types, const TableSchema& schema) {
    const auto lacking = [&schema](const ColumnType& type) {
      return schema.TypeOf(type.family, type.qualifier.value_or("")) != type.type;
    };
    if (std::ranges::none_of(types, lacking)) return;
    Tell("note: the table exists, so it does not get the export's types; settype sets them");
  }

  // An export's `types` come after its rows, since cells that are older than a type need not fit
  // it.
  absl::Status AddTypes(const Table& table, std::vector<ColumnType> types,
                        const ImportReport& report) const {
    WT_CLI_ASSIGN(const TableSchema schema, table.GetSchema());
    // With more columns than that, the names are data.
    if (key_format_ && schema.types.size() + report.types.size() <= kMaxColumnTypes) {
      for (const ColumnType& noted : report.types) {
        const bool has_type = std::ranges::any_of(schema.types, [&](const ColumnType& other) {
          return other.family == noted.family &&
                 (!other.qualifier || other.qualifier == noted.qualifier);
        });
        if (!has_type) types.push_back(noted);
      }
    }
    SchemaChange change;
    for (ColumnType& type : types) change.SetType(std::move(type));
    return change.steps().empty() ? absl::OkStatus() : table.Alter(change);
  }

  static bool MayHaveWritten(const ImportReport& report) {
    return report.cells > 0 || IsOutcomeUnknown(report.status);
  }

  absl::StatusOr<Table> OpenExistingTable(Target& target) const {
    return target.OpenTable(table_, dry_run_ ? Mode::kRead : Mode::kWrite);
  }

  // Absent also if there is no such table.
  absl::StatusOr<std::optional<KeyFormat>> StoredKeyFormat(Target& target) const {
    if (!target.Address().ok()) return std::nullopt;
    const absl::StatusOr<Table> table = OpenExistingTable(target);
    if (absl::IsNotFound(table.status())) return std::nullopt;
    WT_CLI_CHECK(table.status());
    WT_CLI_ASSIGN(const TableSchema schema, table->GetSchema());
    if (!schema.key_format) return std::nullopt;
    WT_CLI_ASSIGN(KeyFormat format, KeyFormat::Compile(*schema.key_format));
    return format;
  }

  // The table's schema, or the one to create it with. It creates nothing.
  absl::StatusOr<TableSchema> SchemaOfTable(Target& target, const Importer& importer) const {
    if (target.Address().ok()) {
      const absl::StatusOr<Table> table = OpenExistingTable(target);
      if (table.ok()) return table->GetSchema();
      if (!absl::IsNotFound(table.status())) return table.status();
      if (!create_) return Failure("%s; --create makes it", table.status().message());
    }
    TableSchema schema = importer.schema().value_or(TableSchema());
    // The importer adds them, and so knows which came from the file.
    schema.families.clear();
    schema.types.clear();
    if (key_format_) schema.key_format = key_format_;
    if (target.is_bigtable() && schema.change_stream) {
      Tell("note: the file's change stream is left out, since the service charges for one");
      schema.change_stream.reset();
    }
    return schema;
  }

  // What the table holds of the file after an import that stopped short.
  std::string WhatWasWritten(const ImportReport& report) const {
    if (dry_run_) return "nothing was written";
    if (!MayHaveWritten(report)) return "no line was written";
    if (report.last_line == 0) return "the table may hold some of the file's lines";
    // Lines go in batches, and a failed write does not hold back the rest of its batch.
    const bool stopped_at_a_line =
        !IsOutcomeUnknown(report.status) &&
        report.lines_read == report.lines_imported + report.lines_rejected + report.lines_empty;
    return absl::StrCat("the table holds the data up to line ", report.last_line,
                        stopped_at_a_line ? "" : ", and may hold some later lines");
  }

  absl::Status Conclude(const ImportReport& report) const {
    std::string summary =
        absl::StrFormat("%s read, %s rejected", Counted(report.lines_read, "line"),
                        WithCommas(report.lines_rejected));
    if (report.lines_empty > 0)
      absl::StrAppend(&summary, ", ", WithCommas(report.lines_empty), " without a value");
    if (report.repeated_keys)
      absl::StrAppend(&summary, ", ", WithCommas(*report.repeated_keys),
                      " repeated an earlier key");
    if (report.values_lost > 0) {
      absl::StrAppend(&summary, ", ", Counted(report.values_lost, "value"),
                      " lost to a later line with the same key and time");
    }
    Tell(summary);
    std::string_view verb = dry_run_ ? "would go into" : "went into";
    if (IsOutcomeUnknown(report.status)) verb = "certainly went into";
    Tell(absl::StrFormat("%s from %s %s the table %s", Counted(report.cells, "cell"),
                         Counted(report.lines_imported, "line"), verb, table_));
    if (report.repeated_keys > 0U) {
      Tell(
          "note: lines with the same key are versions in one row, which keeps as many as the "
          "family's GC policy allows; a field more in --key would keep them apart");
    }
    if (report.cells_expired > 0) {
      Tell(absl::StrFormat(
          "warning: the family's GC policy collects %s at once, as too old; see setgcpolicy",
          Counted(report.cells_expired, "cell")));
    }
    if (report.status.ok()) return absl::OkStatus();

    if (!report.finished) {
      Tell(absl::StrCat("stopped: ", WhatWasWritten(report),
                        absl::IsInvalidArgument(report.status) && !input_.skips_bad_lines()
                            ? "; --skip-bad goes on past bad lines"
                            : ""));
    }
    return FailureFrom(report.status, input_.About(report.status.message()));
  }

  std::string table_;
  InputFile input_;
  ImportOptions options_;
  std::optional<std::string> key_format_;
  bool create_ = false;
  bool dry_run_ = false;
};

}  // namespace

Commands ImportCommands() { return MakeCommands<Import>(); }

}  // namespace widetable::cli
