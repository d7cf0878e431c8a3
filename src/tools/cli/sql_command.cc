// The sql command.

#include <cmath>
#include <cstdint>
#include <iostream>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tools/cli/arguments.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/output.h"
#include "tools/cli/table_text.h"
#include "widetable/encoding.h"
#include "widetable/export.h"
#include "widetable/sql.h"
#include "widetable/text.h"

namespace widetable::cli {
namespace {

// The results of statements, one after another.
class ResultPrinter {
 public:
  explicit ResultPrinter(OutputFormat format) : format_(format) {}

  absl::Status Start(std::span<const std::string> names) {
    WT_CLI_CHECK(Finish());
    names_.clear();
    for (const std::string& name : names)
      names_.push_back(format_ == OutputFormat::kCsv ? CsvField(name) : EscapeBytes(name));
    if (format_ == OutputFormat::kTable) table_.emplace(names_);
    return format_ == OutputFormat::kCsv ? Print(absl::StrJoin(names_, ",") + '\n')
                                         : absl::OkStatus();
  }

  absl::Status Add(std::span<const sql::Value> row) {
    std::vector<std::string> fields;
    fields.reserve(row.size());
    for (const sql::Value& value : row)
      fields.push_back(format_ == OutputFormat::kJsonLines ? Member(names_[fields.size()], value)
                                                           : Field(value));
    if (table_) return table_->Add(std::move(fields));
    const std::string line = absl::StrJoin(fields, ",");
    return Print(format_ == OutputFormat::kCsv ? line + '\n' : absl::StrCat("{", line, "}\n"));
  }

  absl::Status Finish() { return table_ ? table_->Flush() : absl::OkStatus(); }

 private:
  static std::optional<std::string> NumberText(const sql::Value& value) {
    if (const auto* integer = std::get_if<std::int64_t>(&value)) return std::to_string(*integer);
    if (const auto* real = std::get_if<double>(&value))
      return FormatValue(ValueType::kDouble, EncodeDouble(*real));
    return std::nullopt;
  }

  static const std::string* BytesIn(const sql::Value& value) {
    const auto* blob = std::get_if<sql::Blob>(&value);
    return blob != nullptr ? &blob->bytes : std::get_if<std::string>(&value);
  }

  std::string Field(const sql::Value& value) const {
    if (const std::string* bytes = BytesIn(value))
      return table_ ? EscapeBytes(*bytes) : CsvField(*bytes);
    return NumberText(value).value_or(table_ ? "NULL" : "");
  }

  static std::string Member(const std::string& name, const sql::Value& value) {
    const std::string quoted = JsonString(name);
    if (const std::string* bytes = BytesIn(value))
      return JsonMember(quoted.substr(1, quoted.size() - 2), *bytes);
    // JSON has no infinity, but every reader takes this for it.
    if (const auto* real = std::get_if<double>(&value); real != nullptr && std::isinf(*real))
      return quoted + (*real > 0 ? ":9e999" : ":-9e999");
    return quoted + ':' + NumberText(value).value_or("null");
  }

  const OutputFormat format_;
  std::vector<std::string> names_;
  std::optional<AlignedTable> table_;
};

class Sql final : public Command {
  CommandHelp help() const override {
    return {"sql", "Run SQL statements, in SQLite's dialect",
            "\"SELECT dest, count(*) n FROM flights WHERE carrier = 'HA' GROUP BY dest\"",
            "A table has _key, the fields of its key, and its columns. cells('TABLE') has every "
            "version\n"
            "of every cell. Statements that only read work beside a writer, and on a URL."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("SQL", "The statements, or - to read them from standard input", text_, AsText);
    syntax.List("--param", "TEXT", "The value of the next ?, as text", parameters_, AsWord);
    syntax.Flag("--explain", "Say what would be read, and run nothing", explain_);
    DeclareFormat(syntax, format_);
  }

  absl::Status Run(Target& target) override {
    if (text_ == "-") text_.assign(std::istreambuf_iterator<char>(std::cin), {});
    WT_CLI_ASSIGN(sql::Session session, OpenSession(target, Target::Mode::kRead));
    if (explain_) return Explain(session);
    WT_CLI_ASSIGN(const bool writes, session.MayWrite(text_));
    if (writes) {
      WT_CLI_CHECK(target.Close());
      WT_CLI_ASSIGN(session, OpenSession(target, Target::Mode::kWrite));
    }
    ResultPrinter printer(format_);
    const absl::StatusOr<std::int64_t> changes = session.Stream(
        text_, {parameters_.begin(), parameters_.end()},
        {.on_columns =
             [&printer](std::span<const std::string> names) { return printer.Start(names); },
         .on_row = [&printer](std::span<const sql::Value> row) { return printer.Add(row); }});
    WT_CLI_CHECK(printer.Finish());
    WT_CLI_CHECK(changes.status());
    if (writes && session.in_transaction())
      return Failure("a BEGIN has no COMMIT, so its changes are rolled back");
    if (*changes > 0) Tell("the last statement changed " + Counted(*changes, "row"));
    return absl::OkStatus();
  }

  static absl::StatusOr<sql::Session> OpenSession(Target& target, Target::Mode mode) {
    WT_CLI_ASSIGN(const Database database, target.Open(mode));
    return sql::Session::Open(database);
  }

  absl::Status Explain(sql::Session& session) const {
    WT_CLI_ASSIGN(const std::vector<std::string> steps, session.Explain(text_));
    for (const std::string& step : steps) WT_CLI_CHECK(Print(EscapeBytes(step) + '\n'));
    return absl::OkStatus();
  }

  std::string text_;
  std::vector<std::string> parameters_;
  bool explain_ = false;
  OutputFormat format_ = OutputFormat::kTable;
};

}  // namespace

Commands SqlCommands() { return MakeCommands<Sql>(); }

}  // namespace widetable::cli
