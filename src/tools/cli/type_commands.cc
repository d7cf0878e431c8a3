// The commands that say what a table's keys and values mean.

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/cli/arguments.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/output.h"
#include "widetable/filter.h"
#include "widetable/key_format.h"
#include "widetable/schema.h"
#include "widetable/table.h"
#include "widetable/text.h"

namespace widetable::cli {
namespace {

class SetType final : public Command {
  CommandHelp help() const override {
    return {
        "settype", "Declare the type of a column, or of a family's columns",
        "sensors readings:celsius double",
        "TYPE is bytes, text, int64, double, time, floats, number (in text) or none. Writes that "
        "do\n"
        "not fit are refused from then on. If a stored cell does not fit, nothing is declared."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Argument("COLUMN", "FAMILY:QUALIFIER, or FAMILY", columns_, AsColumns);
    syntax.Argument("TYPE", "The type", name_, AsText);
    syntax.Flag("--noted", "Only note the type: check no cell, and refuse no write", noted_);
  }

  absl::Status Run(Target& target) override {
    const std::optional<ValueType> type = ValueTypeNamed(name_);
    if (!type && name_ != "none") {
      return BadUsage("%s is not one of bytes, text, int64, double, time, floats, number, none",
                      InQuotes(name_));
    }
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Target::Mode::kWrite));
    SchemaChange change;
    for (const ColumnArgument& column : columns_) {
      if (!type) {
        change.ClearType(column.family, column.qualifier);
        continue;
      }
      const ColumnType declared = {column.family, column.qualifier, *type, noted_};
      if (!noted_ && !target.is_bigtable()) WT_CLI_CHECK(CheckStoredCells(table, declared));
      change.SetType(declared);
    }
    return table.Alter(change);
  }

  static absl::Status CheckStoredCells(const Table& table, const ColumnType& type) {
    WT_CLI_ASSIGN(const TableSchema schema, table.GetSchema());
    // It can have no type at all, as Alter will say.
    const Family* family = schema.FindFamily(type.family);
    if (family != nullptr && family->aggregation == Aggregation::kDistinctCount)
      return absl::OkStatus();
    std::set<std::string_view> with_own_type;
    for (const ColumnType& other : schema.types) {
      if (!type.qualifier && other.qualifier && other.family == type.family)
        with_own_type.insert(*other.qualifier);
    }
    const Filter filter =
        type.qualifier ? Filter::Column(type.family, *type.qualifier) : Filter::Family(type.family);
    for (const absl::StatusOr<Row>& row :
         table.ReadRows(RowRange::All(), {.filter = filter, .piece_bytes = kPrintedPieceBytes})) {
      WT_CLI_CHECK(row.status());
      for (const Cell& cell : row->cells()) {
        if (with_own_type.contains(cell.qualifier()) || cell.is_null()) continue;
        // Digits may have the length of a binary number, but were surely meant as text.
        const bool spelled = IsEncoded(type.type) && Fits(ValueType::kNumber, cell.value());
        if (Fits(type.type, cell.value()) && !spelled) continue;
        return Failure(
            "the row %s has %s in %s:%s, which is not of the type %s; %s", InQuotes(row->key()),
            InQuotes(cell.value()), type.family, EscapeBytes(cell.qualifier()), NameOf(type.type),
            spelled ? "numbers in text have the type number" : "--noted sets the type anyway");
      }
    }
    return absl::OkStatus();
  }

  std::string table_;
  std::vector<ColumnArgument> columns_;
  std::string name_;
  bool noted_ = false;
};

class SetKeyFormat final : public Command {
  CommandHelp help() const override {
    return {"setkeyformat", "Store the template that a table's keys are built with",
            "sensors '{device}#{time:time:desc}'",
            "Other commands then show and take the fields of a key. No key changes."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Argument("TEMPLATE", "As for import's --key", template_, AsText,
                    Syntax::Arity::kOptional);
    syntax.Flag("--off", "Forget it", off_);
  }

  absl::Status Run(Target& target) override {
    if (off_ == template_.has_value()) return BadUsage("give either TEMPLATE or --off");
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Target::Mode::kWrite));
    return table.Alter(SchemaChange().SetKeyFormat(template_));
  }

  std::string table_;
  std::optional<std::string> template_;
  bool off_ = false;
};

}  // namespace

Commands TypeCommands() { return MakeCommands<SetType, SetKeyFormat>(); }

}  // namespace widetable::cli
