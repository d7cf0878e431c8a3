// The commands that write and delete rows.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/cli/arguments.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/gc_policy.h"
#include "tools/cli/selection.h"
#include "tools/cli/table_text.h"
#include "widetable/byte_range.h"
#include "widetable/filter.h"
#include "widetable/gc_rule.h"
#include "widetable/mutation.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/row_set.h"
#include "widetable/schema.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable::cli {
namespace {

using Arity = Syntax::Arity;
using Mode = Target::Mode;

class Set final : public Command {
  CommandHelp help() const override {
    return {"set", "Write cells to a row, all or none",
            "sensors dev-4 state:firmware=1.5 state:site=Lyon"};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Argument("KEY", "The row's key, or all its fields as in 'id=7 day=2013-12-31'", key_,
                    AsText);
    syntax.List("CELL", "", "FAMILY:QUALIFIER=VALUE", cells_, AsAssignment, Arity::kOneOrMore);
    syntax.Option("--timestamp", "TIME", "The cells' timestamp, instead of the time of the write",
                  timestamp_, AsTimestamp);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Mode::kWrite));
    WT_CLI_ASSIGN(const TableText text, TableText::Of(table));
    WT_CLI_ASSIGN(key_, text.KeyFrom(key_));
    Mutation mutation;
    for (const Assignment& cell : cells_) {
      WT_CLI_ASSIGN(const std::string value,
                    text.ValueFrom(cell.family, cell.qualifier, cell.value));
      mutation.Set(cell.family, cell.qualifier, value, timestamp_);
    }
    return table.Apply(key_, mutation);
  }

  std::string table_;
  std::string key_;
  std::vector<Assignment> cells_;
  std::optional<Timestamp> timestamp_;
};

class Increment final : public Command {
  CommandHelp help() const override {
    return {"increment", "Add to a counter, and print its new value",
            "sensors dev-4 state:reboots 1",
            "A counter is a cell of 8 bytes, big-endian. One that does not exist counts as 0."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Argument("KEY", "The row's key, or all its fields as in 'id=7 day=2013-12-31'", key_,
                    AsText);
    syntax.Argument("COLUMN", "FAMILY:QUALIFIER", column_, AsColumn);
    syntax.Argument("AMOUNT", "What to add: 1 by default", amount_, AsInteger, Arity::kOptional);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Mode::kWrite));
    WT_CLI_ASSIGN(const TableText text, TableText::Of(table));
    WT_CLI_ASSIGN(key_, text.KeyFrom(key_));
    WT_CLI_ASSIGN(const std::int64_t total,
                  table.Increment(key_, column_.family, *column_.qualifier, amount_));
    return Print(absl::StrCat(total, "\n"));
  }

  std::string table_;
  std::string key_;
  ColumnArgument column_;
  std::int64_t amount_ = 1;
};

class AddToCell final : public Command {
  CommandHelp help() const override {
    return {"addtocell", "Fold numbers into the cells of an aggregate family",
            "sensors dev-4 totals:errors=3 --timestamp 2013-12-31"};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Argument("KEY", "The row's key, or all its fields as in 'id=7 day=2013-12-31'", key_,
                    AsText);
    syntax.List("CELL", "", "FAMILY:QUALIFIER=INTEGER", cells_, AsAssignment, Arity::kOneOrMore);
    syntax.Option("--timestamp", "TIME", "Which of a column's accumulators: 0 by default",
                  timestamp_, AsTimestamp);
  }

  absl::Status Run(Target& target) override {
    Mutation mutation;
    for (const Assignment& cell : cells_) {
      WT_CLI_ASSIGN(const std::int64_t input, AsInteger(cell.value));
      mutation.AddToCell(cell.family, cell.qualifier, input, timestamp_.value_or(Timestamp()));
    }
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Mode::kWrite));
    WT_CLI_ASSIGN(const TableText text, TableText::Of(table));
    WT_CLI_ASSIGN(key_, text.KeyFrom(key_));
    if (!timestamp_) WT_CLI_CHECK(CheckKeptAtTimeZero(table));
    return table.Apply(key_, mutation);
  }

  // Or the command would succeed, and its input be gone at once.
  absl::Status CheckKeptAtTimeZero(const Table& table) const {
    WT_CLI_ASSIGN(const TableSchema schema, table.GetSchema());
    for (const Assignment& cell : cells_) {
      const Family* family = schema.FindFamily(cell.family);
      // The write says what is wrong with any other family.
      if (family == nullptr || family->aggregation == Aggregation::kNone ||
          family->gc == GcRule::Never()) {
        continue;
      }
      WT_CLI_ASSIGN(const Row row,
                    table.ReadRow(key_, {.filter = Filter::Column(cell.family, cell.qualifier)}));
      const std::int64_t newer = std::ranges::count_if(
          row.cells(), [](const Cell& version) { return version.timestamp() > Timestamp(); });
      if (Collects(family->gc, Now().time_since_epoch(), newer)) {
        return BadUsage(
            R"(the family %s has the policy "%s", which would collect a cell at time 0 )"
            "at once; give --timestamp",
            family->name, family->gc.ToString());
      }
    }
    return absl::OkStatus();
  }

  std::string table_;
  std::string key_;
  std::vector<Assignment> cells_;
  std::optional<Timestamp> timestamp_;
};

class DeleteRow final : public Command {
  CommandHelp help() const override {
    return {"deleterow", "Delete a row, or some of its columns", "sensors dev-4"};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Argument("KEY", "The row's key, or all its fields as in 'id=7 day=2013-12-31'", key_,
                    AsText);
    syntax.List("--columns", "F:Q,F,...", "Only these columns, and whole families", columns_,
                AsColumns);
  }

  absl::Status Run(Target& target) override {
    Mutation mutation;
    if (columns_.empty()) mutation.DeleteRow();
    for (const ColumnArgument& column : columns_) {
      if (column.qualifier) {
        mutation.DeleteColumn(column.family, *column.qualifier);
      } else {
        mutation.DeleteFamily(column.family);
      }
    }
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Mode::kWrite));
    WT_CLI_ASSIGN(const TableText text, TableText::Of(table));
    WT_CLI_ASSIGN(key_, text.KeyFrom(key_));
    // A conditional write would do both, but only the leader of a replicated database takes one.
    WT_CLI_ASSIGN(const Row row, table.ReadRow(key_, {.filter = KeysOnly()}));
    return row.empty() ? Failure("there is no row %s", InQuotes(key_))
                       : table.Apply(key_, mutation);
  }

  std::string table_;
  std::string key_;
  std::vector<ColumnArgument> columns_;
};

class DropRows final : public Command {
  CommandHelp help() const override {
    return {"droprows", "Delete a range of rows", "sensors --prefix 'dev-4#' --yes",
            "It counts the rows, and asks before it deletes them."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    rows_.Declare(syntax);
    syntax.Flag("--all", "Every row", all_);
    syntax.Flag("--yes", "Do not ask", yes_);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const RowSet rows, rows_.Rows(target, table_, Mode::kWrite));
    // An unset variable in a script must not empty the table.
    const bool everything = rows.ranges().size() == 1 && rows.ranges().front() == RowRange::All();
    if (all_ ? rows_.narrowed() : everything) {
      return BadUsage(
          "give either --all, or a --prefix, --start, --end or --where that is not empty");
    }
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Mode::kWrite));
    if (!yes_) {
      RowReader reader = table.ReadRows(rows, {.filter = KeysOnly()});
      WT_CLI_ASSIGN(const std::uint64_t count, CountRows(reader));
      if (count > 0)
        WT_CLI_CHECK(
            Confirm(absl::StrFormat("delete %s of the table %s", Counted(count, "row"), table_)));
    }
    for (const RowRange& range : rows.ranges()) WT_CLI_CHECK(table.DropRows(range));
    return absl::OkStatus();
  }

  std::string table_;
  RowSelection rows_;
  bool all_ = false;
  bool yes_ = false;
};

}  // namespace

Commands WriteCommands() { return MakeCommands<Set, Increment, AddToCell, DeleteRow, DropRows>(); }

}  // namespace widetable::cli
