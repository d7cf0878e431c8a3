// The commands that make, change, list and delete tables and families.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tools/cli/arguments.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/gc_policy.h"
#include "tools/cli/output.h"
#include "tools/cli/selection.h"
#include "widetable/byte_range.h"
#include "widetable/database.h"
#include "widetable/filter.h"
#include "widetable/gc_rule.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/schema.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable::cli {
namespace {

using Arity = Syntax::Arity;
using Mode = Target::Mode;

constexpr std::string_view kFamilyDetails =
    "A family is NAME[:POLICY[:TYPE]]. POLICY is as for setgcpolicy, and never by default.\n"
    "TYPE is bytes, the default, or for an aggregate family intsum, intmin, intmax or inthll.";

absl::StatusOr<Aggregation> AsType(std::string_view text) {
  std::vector<std::pair<std::string_view, Aggregation>> types;
  for (const Aggregation type : {Aggregation::kNone, Aggregation::kSum, Aggregation::kMin,
                                 Aggregation::kMax, Aggregation::kDistinctCount})
    types.emplace_back(TypeName(type), type);
  return OneOf(std::move(types))(text);
}

absl::StatusOr<Family> AsFamily(std::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), absl::MaxSplits(':', 2));
  Family family = {.name = parts[0]};
  if (parts.size() > 1 && !parts[1].empty()) {
    WT_CLI_ASSIGN(family.gc, ParseGcPolicy(parts[1]));
  }
  if (parts.size() > 2) {
    WT_CLI_ASSIGN(family.aggregation, AsType(parts[2]));
  }
  return family;
}

// It also takes cbt's spelling, "families=a,b".
absl::StatusOr<std::vector<Family>> AsFamilies(std::string_view text) {
  constexpr std::string_view kCbtPrefix = "families=";
  if (text.starts_with(kCbtPrefix)) text.remove_prefix(kCbtPrefix.size());
  WT_CLI_ASSIGN(const std::vector<std::string> names, AsNames(text));
  std::vector<Family> families;
  for (const std::string& name : names) {
    WT_CLI_ASSIGN(families.emplace_back(), AsFamily(name));
  }
  return families;
}

// An argument of createtable: families, or as in cbt "splits=KEY,KEY".
absl::Status AddToSchema(std::string_view text, TableSchema& schema) {
  constexpr std::string_view kSplits = "splits=";
  if (text.starts_with(kSplits)) {
    WT_CLI_ASSIGN(const std::vector<std::string> keys, AsNames(text.substr(kSplits.size())));
    schema.split_keys.insert(schema.split_keys.end(), keys.begin(), keys.end());
  } else {
    WT_CLI_ASSIGN(const std::vector<Family> families, AsFamilies(text));
    schema.families.insert(schema.families.end(), families.begin(), families.end());
  }
  return absl::OkStatus();
}

struct Toll {
  std::uint64_t cells = 0;
  std::uint64_t collected = 0;
};

// The cells that a family has, and how many of them `rule` would collect now.
absl::StatusOr<Toll> MeasureToll(const Table& table, std::string_view family, const GcRule& rule) {
  constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
  const Filter filter = Filter::Chain({Filter::Family(family), Filter::StripValue()});
  const Timestamp now = Now();
  Toll toll;
  // The column of the last cell, which may go on in the next piece of a row.
  std::optional<std::string> qualifier;
  std::int64_t newer = 0;
  for (const absl::StatusOr<Row>& row :
       table.ReadRows(RowRange::All(), {.filter = filter, .piece_bytes = kPieceBytes})) {
    WT_CLI_CHECK(row.status());
    for (const Cell& cell : row->cells()) {
      newer = qualifier == cell.qualifier() ? newer + 1 : 0;
      qualifier = cell.qualifier();
      ++toll.cells;
      if (Collects(rule, now - cell.timestamp(), newer)) ++toll.collected;
    }
    if (!row->continues()) qualifier.reset();
  }
  return toll;
}

class CreateTable final : public Command {
  CommandHelp help() const override {
    return {"createtable", "Create a table, and the database if need be",
            "sensors state:maxversions=1 readings:maxage=30d", kFamilyDetails};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.List("FAMILY", "", "Its column families; splits=KEY,... begins a tablet at each key",
                words_, AsWord);
    syntax.Option("--key", "TEMPLATE", "The template that its keys are built with",
                  schema_.key_format, AsText);
    syntax.Flag("--milliseconds", "Keep timestamps in milliseconds, as Cloud Bigtable does",
                milliseconds_);
    syntax.Option("--tablet-bytes", "N", "Split a tablet at this size", schema_.tablet_bytes,
                  AsPositive);
  }

  absl::Status Run(Target& target) override {
    for (const std::string& word : words_) WT_CLI_CHECK(AddToSchema(word, schema_));
    if (milliseconds_) schema_.granularity = Granularity::kMilliseconds;
    WT_CLI_ASSIGN(const Database database, target.Open(Mode::kCreate));
    return database.CreateTable(table_, schema_).status();
  }

  std::string table_;
  std::vector<std::string> words_;
  TableSchema schema_;
  bool milliseconds_ = false;
};

class CreateFamily final : public Command {
  CommandHelp help() const override {
    return {"createfamily", "Add a column family to a table", "sensors totals:never:intsum",
            kFamilyDetails};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Argument("FAMILY", "The new family", family_, AsFamily);
    syntax.Option("--locality-group", "NAME", "Store it apart from the families of other groups",
                  storage_.locality_group, AsText);
    syntax.Option("--compression", "KIND", "zstd (the default) or none", storage_.compression,
                  OneOf<Compression>({{"zstd", Compression::kZstd}, {"none", Compression::kNone}}));
  }

  absl::Status Run(Target& target) override {
    family_.storage = storage_;
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Mode::kWrite));
    return table.Alter(SchemaChange().AddFamily(family_));
  }

  std::string table_;
  Family family_;
  Storage storage_;
};

class SetGcPolicy final : public Command {
  CommandHelp help() const override {
    return {
        "setgcpolicy", "Set which versions of a family's cells are collected",
        "sensors readings maxage=30d or maxversions=100",
        "A policy is maxversions=N, maxage=AGE (in d, h, m, s, ms or us) or never, or several\n"
        "joined by \"and\" or \"or\", with parentheses where both are used. It holds at once,\n"
        "and what it collects never returns. If that is more than half of the family's cells, it\n"
        "asks first."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Argument("FAMILY", "The family", family_, AsText);
    syntax.List("POLICY", "", "The policy, as one argument or several", words_, AsWord,
                Arity::kOneOrMore);
    syntax.Flag("--yes", "Do not ask", yes_);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const GcRule rule, ParseGcPolicy(absl::StrJoin(words_, " ")));
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Mode::kWrite));
    if (!yes_ && rule != GcRule::Never()) {
      WT_CLI_ASSIGN(const Toll toll, MeasureToll(table, family_, rule));
      if (toll.collected > toll.cells / 2) {
        WT_CLI_CHECK(Confirm(absl::StrFormat("collect %s of the %s in the family %s for good",
                                             WithCommas(toll.collected),
                                             Counted(toll.cells, "cell"), family_)));
      }
    }
    return table.Alter(SchemaChange().SetGcRule(family_, rule));
  }

  std::string table_;
  std::string family_;
  std::vector<std::string> words_;
  bool yes_ = false;
};

class DeleteFamily final : public Command {
  CommandHelp help() const override {
    return {"deletefamily", "Delete a column family and its cells", "sensors totals --yes"};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Argument("FAMILY", "The family", family_, AsText);
    syntax.Flag("--yes", "Do not ask", yes_);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Mode::kWrite));
    if (!yes_) {
      RowReader first = table.ReadRows(RowRange::All(),
                                       {.filter = KeysOnly(Filter::Family(family_)), .limit = 1});
      WT_CLI_ASSIGN(const std::uint64_t rows, CountRows(first));
      if (rows > 0)
        WT_CLI_CHECK(Confirm(absl::StrFormat("delete the family %s and all its cells", family_)));
    }
    return table.Alter(SchemaChange().DropFamily(family_));
  }

  std::string table_;
  std::string family_;
  bool yes_ = false;
};

class DeleteTable final : public Command {
  CommandHelp help() const override {
    return {"deletetable", "Delete a table, its rows and its indexes", "sensors --yes"};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Flag("--yes", "Do not ask", yes_);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Database database, target.Open(Mode::kWrite));
    WT_CLI_CHECK(database.OpenTable(table_).status());
    if (!yes_)
      WT_CLI_CHECK(Confirm(absl::StrFormat("delete the table %s and all its rows", table_)));
    return database.DropTable(table_);
  }

  std::string table_;
  bool yes_ = false;
};

class SetProtection final : public Command {
  CommandHelp help() const override {
    return {"setprotection", "Keep a table and its families from being deleted", "sensors",
            "Rows can still be deleted."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Flag("--off", "Allow deleting them again", off_);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Mode::kWrite));
    return table.Alter(SchemaChange().SetDeletionProtection(!off_));
  }

  std::string table_;
  bool off_ = false;
};

class Ls final : public Command {
  CommandHelp help() const override {
    return {"ls", "List the tables, or a table's families or settings", "sensors"};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText, Arity::kOptional);
    syntax.Flag("--types", "Instead of its families: the types of its columns", types_);
    syntax.Flag(
        "--settings",
        "Instead of its families: granularity, key format, change stream, tablets and protection",
        settings_);
    DeclareFormat(syntax, format_);
  }

  absl::Status Run(Target& target) override {
    if (settings_ && types_) return BadUsage("--settings and --types do not go together");
    if (!table_ && types_) return BadUsage("--types needs a TABLE");
    if (!table_) return settings_ ? BadUsage("--settings needs a TABLE") : ListTables(target);
    WT_CLI_ASSIGN(const Table table, target.OpenTable(*table_, Mode::kRead));
    WT_CLI_ASSIGN(const TableSchema schema, table.GetSchema());
    if (types_) return ListTypes(schema);
    return settings_ ? ListSettings(schema) : ListFamilies(schema);
  }

  absl::Status ListTables(Target& target) const {
    WT_CLI_ASSIGN(const Database database, target.Open(Mode::kRead));
    WT_CLI_ASSIGN(const std::vector<std::string> names, database.ListTables());
    Listing listing(format_, {"table"});
    for (const std::string& name : names) WT_CLI_CHECK(listing.Add({name}));
    return listing.Finish();
  }

  absl::Status ListFamilies(const TableSchema& schema) const {
    Listing listing(format_, {"family", "gc_policy", "type", "compression", "locality_group"});
    for (const Family& family : schema.families) {
      WT_CLI_CHECK(listing.Add({family.name, family.gc.ToString(), TypeName(family.aggregation),
                                CompressionName(family.storage.compression),
                                family.storage.locality_group}));
    }
    return listing.Finish();
  }

  absl::Status ListTypes(const TableSchema& schema) const {
    Listing listing(format_, {"column", "type", "kind"});
    for (const ColumnType& type : schema.types) {
      WT_CLI_CHECK(
          listing.Add({type.qualifier ? type.family + ':' + *type.qualifier : type.family,
                       NameOf(type.type), std::string_view(type.noted ? "noted" : "declared")}));
    }
    return listing.Finish();
  }

  // Every value is text, so that the lines have one shape.
  absl::Status ListSettings(const TableSchema& schema) const {
    Listing listing(format_, {"setting", "value"});
    const std::string_view granularity =
        schema.granularity == Granularity::kMilliseconds ? "milliseconds" : "microseconds";
    WT_CLI_CHECK(listing.Add({"granularity", granularity}));
    if (schema.key_format) WT_CLI_CHECK(listing.Add({"key_format", *schema.key_format}));
    if (schema.change_stream) {
      WT_CLI_CHECK(
          listing.Add({"change_stream_retention", AgeText(schema.change_stream->retention)}));
    }
    if (schema.deletion_protection) WT_CLI_CHECK(listing.Add({"deletion_protection", "on"}));
    if (const auto& bytes = schema.tablet_bytes)
      WT_CLI_CHECK(listing.Add({"tablet_bytes", std::to_string(*bytes)}));
    if (const auto& rate = schema.tablet_rows_per_second)
      WT_CLI_CHECK(listing.Add({"tablet_rows_per_second", std::to_string(*rate)}));
    for (const std::string& key : schema.split_keys)
      WT_CLI_CHECK(listing.Add({"split_key", Listing::Key{key}}));
    return listing.Finish();
  }

  std::optional<std::string> table_;
  bool settings_ = false;
  bool types_ = false;
  OutputFormat format_ = OutputFormat::kTable;
};

}  // namespace

Commands SchemaCommands() {
  return MakeCommands<CreateTable, CreateFamily, SetGcPolicy, DeleteFamily, DeleteTable,
                      SetProtection, Ls>();
}

}  // namespace widetable::cli
