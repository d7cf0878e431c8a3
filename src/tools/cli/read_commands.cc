// The commands that read rows.

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "tools/cli/arguments.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/output.h"
#include "tools/cli/selection.h"
#include "widetable/export.h"
#include "widetable/import.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/row_set.h"
#include "widetable/schema.h"
#include "widetable/table.h"

namespace widetable::cli {
namespace {

using Mode = Target::Mode;

// What the commands share: a table, the cells to read from it, and the cost of that.
class Reading : public Command {
 protected:
  void DeclareTable(Syntax& syntax) { syntax.Argument("TABLE", "The table", table_, AsText); }

  void DeclareCells(Syntax& syntax) {
    cells_.Declare(syntax);
    syntax.Flag("--stats", "Say how many rows and cells were seen, and how many returned", stats_);
  }

  void DeclareScan(Syntax& syntax) {
    DeclareTable(syntax);
    rows_.Declare(syntax);
    cells_.DeclareKeyPattern(syntax);
    DeclareCells(syntax);
  }

  // The rows and cells that the options chose. With `keys_only`, each row has one empty cell.
  absl::StatusOr<RowReader> Scan(Target& target, ScanOptions options = {},
                                 bool keys_only = false) const {
    WT_CLI_ASSIGN(const RowSet rows, rows_.Rows(target, table_));
    return Scan(target, rows, std::move(options), keys_only);
  }

  absl::StatusOr<RowReader> Scan(Target& target, const RowSet& rows, ScanOptions options = {},
                                 bool keys_only = false) const {
    options.piece_bytes = kPrintedPieceBytes;
    options.filter = keys_only ? KeysOnly(cells_.ToFilter()) : cells_.ToFilter();
    WT_CLI_CHECK(options.filter.status());
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Mode::kRead));
    return table.ReadRows(rows, options);
  }

  absl::StatusOr<TableText> Text(Target& target) const {
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Mode::kRead));
    return TableText::Of(table);
  }

  absl::Status PrintCells(RowReader& rows, OutputFormat format, const TableText& text) const {
    WT_CLI_CHECK(cli::PrintCells(rows, format, text));
    return ReportCost(rows);
  }

  absl::Status ReportCost(const RowReader& rows) const {
    return stats_ ? TellCost(rows.stats()) : absl::OkStatus();
  }

  absl::StatusOr<TableSchema> Schema(Target& target) const {
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Mode::kRead));
    return table.GetSchema();
  }

  bool filtered() const { return cells_.narrowed(); }

 private:
  std::string table_;
  RowSelection rows_;
  CellSelection cells_;
  bool stats_ = false;
};

class Lookup final : public Reading {
  CommandHelp help() const override {
    return {"lookup", "Print one row", "sensors dev-4 --versions 1",
            "The exit status is 1 if there is no such row, or none of its cells is chosen."};
  }

  void Declare(Syntax& syntax) override {
    DeclareTable(syntax);
    syntax.Argument("KEY", "The row's key, or all its fields as in 'id=7 day=2013-12-31'", key_,
                    AsText);
    DeclareCells(syntax);
    DeclareFormat(syntax, format_);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const TableText text, Text(target));
    WT_CLI_ASSIGN(key_, text.KeyFrom(key_));
    WT_CLI_ASSIGN(RowReader rows, Scan(target, RowSet().AddKey(key_)));
    if (rows.begin() != RowReader::end()) return PrintCells(rows, format_, text);
    WT_CLI_CHECK(ReportCost(rows));
    return Failure("there is no row %s%s", InQuotes(key_), filtered() ? " with such cells" : "");
  }

  std::string key_;
  OutputFormat format_ = OutputFormat::kTable;
};

class Read final : public Reading {
  CommandHelp help() const override {
    return {"read", "Print rows, in the order of their keys",
            "flights --prefix 'HA#' --limit 1 --columns m:dest,m:dep_delay"};
  }

  void Declare(Syntax& syntax) override {
    DeclareScan(syntax);
    syntax.Option("--limit", "N", "At most this many rows", options_.limit, AsCount);
    syntax.Flag("--reversed", "From the last key to the first", options_.reversed);
    syntax.Flag("--keys-only", "Print only the keys", keys_only_);
    DeclareFormat(syntax, format_);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(RowReader rows, Scan(target, options_, keys_only_));
    if (!keys_only_) {
      WT_CLI_ASSIGN(const TableText text, Text(target));
      return PrintCells(rows, format_, text);
    }
    WT_CLI_CHECK(PrintKeys(rows, format_));
    return ReportCost(rows);
  }

  ScanOptions options_;
  bool keys_only_ = false;
  OutputFormat format_ = OutputFormat::kTable;
};

class Count final : public Reading {
  CommandHelp help() const override { return {"count", "Count rows", "flights --prefix 'HA#'"}; }

  void Declare(Syntax& syntax) override { DeclareScan(syntax); }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(RowReader rows, Scan(target, ScanOptions(), /*keys_only=*/true));
    WT_CLI_ASSIGN(const std::uint64_t count, CountRows(rows));
    WT_CLI_CHECK(Print(absl::StrCat(count, "\n")));
    return ReportCost(rows);
  }
};

class Export final : public Reading {
  CommandHelp help() const override {
    return {"export", "Print a table as a file that import restores exactly",
            "flights >flights.jsonl",
            "The file holds the schema, and every byte, version and timestamp, but no indexes."};
  }

  void Declare(Syntax& syntax) override {
    DeclareScan(syntax);
    syntax.Option(
        "--format", "FORMAT", "jsonl (the default) or csv", format_,
        OneOf<FileFormat>({{"jsonl", FileFormat::kJsonLines}, {"csv", FileFormat::kCsv}}));
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(RowReader rows, Scan(target));
    WT_CLI_ASSIGN(const TableSchema schema, Schema(target));
    Exporter exporter(schema, format_);
    for (const absl::StatusOr<Row>& row : rows) {
      WT_CLI_CHECK(row.status());
      WT_CLI_CHECK(Print(exporter.Add(*row)));
    }
    WT_CLI_CHECK(Print(exporter.Finish()));
    return ReportCost(rows);
  }

  FileFormat format_ = FileFormat::kJsonLines;
};

}  // namespace

Commands ReadCommands() { return MakeCommands<Lookup, Read, Count, Export>(); }

}  // namespace widetable::cli
