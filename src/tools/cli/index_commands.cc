// The commands that make, query, list, catch up and drop secondary indexes.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "tools/cli/arguments.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/output.h"
#include "tools/cli/selection.h"
#include "tools/cli/table_text.h"
#include "widetable/byte_range.h"
#include "widetable/database.h"
#include "widetable/index.h"
#include "widetable/row_reader.h"
#include "widetable/text.h"

namespace widetable::cli {
namespace {

using Arity = Syntax::Arity;
using Mode = Target::Mode;
using State = IndexProgress::State;

std::string_view StateName(State state) {
  if (state == State::kFilling) return "filling";
  if (state == State::kCurrent) return "current";
  return state == State::kBehind ? "behind" : "rebuilding";
}

std::string_view KindName(const IndexSchema& schema) {
  if (schema.unique) return "unique";
  return schema.asynchronous ? "asynchronous" : "synchronous";
}

std::uint64_t LagSeconds(const IndexProgress& progress) {
  return std::chrono::ceil<std::chrono::seconds>(progress.lag).count();
}

// The commands that name one index.
class OnIndex : public Command {
 protected:
  void DeclareIndex(Syntax& syntax) {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Argument("NAME", "The index", name_, AsText);
  }

  const std::string& table() const { return table_; }
  const std::string& name() const { return name_; }

 private:
  std::string table_;
  std::string name_;
};

class CreateIndex final : public OnIndex {
  CommandHelp help() const override {
    return {
        "createindex", "Index a table by the newest value of a column", "flights by-tail m:tailnum",
        "It fills the index; if it is interrupted, catchupindex goes on. Each later write updates\n"
        "the index in its own commit. An asynchronous index turns the change stream on instead,\n"
        "and catchupindex, serve or a program's Indexer applies the writes to it."};
  }

  void Declare(Syntax& syntax) override {
    DeclareIndex(syntax);
    syntax.Argument("COLUMN", "FAMILY:QUALIFIER", column_, AsColumn);
    syntax.Flag("--unique", "Refuse a write that gives two rows the same value", unique_);
    syntax.Flag("--asynchronous", "Follow the change stream, so that writes do not wait",
                asynchronous_);
  }

  absl::Status Run(Target& target) override {
    if (unique_ && asynchronous_) return BadUsage("an asynchronous index cannot be unique");
    WT_CLI_ASSIGN(const Database database, target.Open(Mode::kWrite));
    WT_CLI_ASSIGN(const Index index, Index::Create(database, {.table = table(),
                                                              .name = name(),
                                                              .family = column_.family,
                                                              .qualifier = *column_.qualifier,
                                                              .unique = unique_,
                                                              .asynchronous = asynchronous_}));
    return index.CatchUp();
  }

  ColumnArgument column_;
  bool unique_ = false;
  bool asynchronous_ = false;
};

class QueryIndex final : public OnIndex {
  CommandHelp help() const override {
    return {
        "queryindex", "Print the rows that have a value, by an index",
        "flights by-tail N380HA --columns m:dest --limit 3",
        "Rows come in the order of their values, and then of their keys. The answer is complete\n"
        "even if an asynchronous index is behind, but it then takes longer."};
  }

  void Declare(Syntax& syntax) override {
    DeclareIndex(syntax);
    syntax.Argument("VALUE", "The value", value_, AsBytes, Arity::kOptional);
    syntax.Option("--prefix", "BYTES", "Instead, values that begin with this", prefix_, AsBytes);
    syntax.Option("--start", "VALUE", "Instead, values from this on", start_, AsBytes);
    syntax.Option("--end", "VALUE", "Instead, values before this", end_, AsBytes);
    cells_.Declare(syntax);
    syntax.Option("--limit", "N", "At most this many rows", options_.limit, AsCount);
    syntax.Flag("--keys-only", "Print only the keys", keys_only_);
    syntax.Flag("--stats", "Say how many rows and cells were seen, and how many returned", stats_);
    DeclareFormat(syntax, format_);
  }

  absl::Status Run(Target& target) override {
    if (int{value_.has_value()} + int{prefix_.has_value()} + int{start_ || end_} != 1)
      return BadUsage("give one of VALUE, --prefix, and --start or --end");
    options_.filter = keys_only_ ? KeysOnly(cells_.ToFilter()) : cells_.ToFilter();
    options_.piece_bytes = kPrintedPieceBytes;
    WT_CLI_CHECK(options_.filter.status());
    WT_CLI_ASSIGN(const Database database, target.Open(Mode::kRead));
    WT_CLI_ASSIGN(const Table indexed, database.OpenTable(table()));
    WT_CLI_ASSIGN(const TableText text, TableText::Of(indexed));
    WT_CLI_ASSIGN(const Index index, Index::Open(database, table(), name()));
    WT_CLI_CHECK(EncodeValues(text, index.schema()));
    WT_CLI_ASSIGN(const ByteRange values, Values());
    WT_CLI_CHECK(WarnIfBehind(index));

    RowReader rows = index.Query(values, options_);
    WT_CLI_CHECK(keys_only_ ? PrintKeys(rows, format_) : PrintCells(rows, format_, text));
    return stats_ ? TellCost(rows.stats()) : absl::OkStatus();
  }

  // An index is in the order of bytes, which is that of 8-byte numbers only from 0 up.
  absl::Status EncodeValues(const TableText& text, const IndexSchema& index) {
    const ValueType type = text.schema().TypeOf(index.family, index.qualifier);
    if (!IsEncoded(type) || prefix_) return absl::OkStatus();
    for (std::optional<std::string>* given : {&value_, &start_, &end_}) {
      if (!*given) continue;
      WT_CLI_ASSIGN(*given, text.ValueFrom(index.family, index.qualifier, **given));
    }
    if (value_) return absl::OkStatus();
    const std::string negatives = "\x80";
    if (type == ValueType::kFloats || !start_ || *start_ >= negatives || end_ >= negatives) {
      return BadUsage(
          "an index can find a range of the type %s only %s", NameOf(type),
          type == ValueType::kFloats ? "by --prefix" : "from a --start that is not negative");
    }
    end_ = end_.value_or(negatives);
    return absl::OkStatus();
  }

  absl::StatusOr<ByteRange> Values() const {
    if (value_) return ByteRange::Closed(*value_, *value_);
    if (prefix_) return ByteRange::Prefix(*prefix_);
    if (!end_) return ByteRange::StartingAt(*start_);
    if (!start_) return ByteRange::Before(*end_);
    if (*start_ >= *end_) return BadUsage("--start must come before --end");
    return ByteRange::RightOpen(*start_, *end_);
  }

  absl::Status WarnIfBehind(const Index& index) const {
    WT_CLI_ASSIGN(const IndexProgress progress, index.GetProgress());
    const std::string remedy = absl::StrFormat("run catchupindex %s %s", table(), name());
    if (progress.state == State::kFilling)
      return Failure("the index %s is not filled yet; %s", name(), remedy);
    if (progress.state != State::kCurrent) {
      Tell(absl::StrFormat("note: the index is %s behind, which slows queries; %s",
                           Counted(LagSeconds(progress), "second"), remedy));
    }
    return absl::OkStatus();
  }

  std::optional<std::string> value_;
  std::optional<std::string> prefix_;
  std::optional<std::string> start_;
  std::optional<std::string> end_;
  CellSelection cells_;
  IndexQueryOptions options_;
  bool keys_only_ = false;
  bool stats_ = false;
  OutputFormat format_ = OutputFormat::kTable;
};

class ListIndexes final : public Command {
  CommandHelp help() const override {
    return {"listindexes", "List the indexes, and how far behind each is", "flights",
            "The state is filling, current, behind or rebuilding, or orphaned if salvage lost the "
            "table."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "Only this table's", table_, AsText, Arity::kOptional);
    DeclareFormat(syntax, format_);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Database database, target.Open(Mode::kRead));
    WT_CLI_ASSIGN(const std::vector<Index> indexes, Index::List(database, table_));
    if (table_ && indexes.empty()) WT_CLI_CHECK(database.OpenTable(*table_).status());
    Listing listing(format_,
                    {"table", "index", "family", "qualifier", "state", "lag_seconds", "kind"});
    for (const Index& index : indexes) {
      const IndexSchema& schema = index.schema();
      const absl::StatusOr<IndexProgress> progress = index.GetProgress();
      if (!absl::IsNotFound(progress.status())) WT_CLI_CHECK(progress.status());
      WT_CLI_CHECK(listing.Add({schema.table, schema.name, schema.family, schema.qualifier,
                                progress.ok() ? StateName(progress->state) : "orphaned",
                                LagSeconds(progress.value_or(IndexProgress())), KindName(schema)}));
    }
    return listing.Finish();
  }

  std::optional<std::string> table_;
  OutputFormat format_ = OutputFormat::kTable;
};

class CatchUpIndex final : public Command {
  CommandHelp help() const override {
    return {"catchupindex", "Bring indexes up to date with their table", "flights by-tail",
            "An index that has fallen behind the change stream's retention is rebuilt."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Argument("NAME", "The index; by default, all of the table's", name_, AsText,
                    Arity::kOptional);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Database database, target.Open(Mode::kWrite));
    WT_CLI_CHECK(database.OpenTable(table_).status());
    if (name_) {
      WT_CLI_ASSIGN(const Index index, Index::Open(database, table_, *name_));
      return index.CatchUp();
    }
    WT_CLI_ASSIGN(const std::vector<Index> indexes, Index::List(database, table_));
    for (const Index& index : indexes) WT_CLI_CHECK(index.CatchUp());
    return absl::OkStatus();
  }

  std::string table_;
  std::optional<std::string> name_;
};

class DropIndex final : public OnIndex {
  CommandHelp help() const override {
    return {"dropindex", "Delete an index", "flights by-tail",
            "The table's rows and its change stream stay."};
  }

  void Declare(Syntax& syntax) override { DeclareIndex(syntax); }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Database database, target.Open(Mode::kWrite));
    return Index::Drop(database, table(), name());
  }
};

}  // namespace

Commands IndexCommands() {
  return MakeCommands<CreateIndex, QueryIndex, ListIndexes, CatchUpIndex, DropIndex>();
}

}  // namespace widetable::cli
