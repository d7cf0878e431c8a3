// The commands that turn a change stream on and off, and print it.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "tools/cli/arguments.h"
#include "tools/cli/change_output.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/gc_policy.h"
#include "tools/cli/output.h"
#include "tools/cli/selection.h"
#include "widetable/changes.h"
#include "widetable/database.h"
#include "widetable/index.h"
#include "widetable/row_set.h"
#include "widetable/schema.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable::cli {
namespace {

class SetChangeStream final : public Command {
  CommandHelp help() const override {
    return {"setchangestream", "Turn a table's change stream on or off", "sensors --retention 1d",
            "The stream begins now. On a table that has one, this changes the retention."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Option("--retention", "AGE",
                  "How long a record is kept, in d, h, m, s or ms; 1d for a new stream", retention_,
                  ParseAge);
    syntax.Flag("--off", "Turn it off, which deletes its records", off_);
    syntax.Flag("--yes", "Do not ask", yes_);
  }

  absl::Status Run(Target& target) override {
    if (off_ && retention_) return BadUsage("--off and --retention do not go together");
    WT_CLI_ASSIGN(const Database database, target.Open(Target::Mode::kWrite));
    WT_CLI_ASSIGN(const Table table, database.OpenTable(table_));
    WT_CLI_ASSIGN(const TableSchema schema, table.GetSchema());
    if (off_) return schema.change_stream ? TurnOff(database, table) : absl::OkStatus();
    ChangeStream stream = schema.change_stream.value_or(ChangeStream());
    if (retention_) stream.retention = *retention_;
    return table.Alter(SchemaChange().SetChangeStream(stream));
  }

  absl::Status TurnOff(const Database& database, const Table& table) const {
    WT_CLI_ASSIGN(const std::vector<Index> indexes, Index::List(database, table_));
    for (const Index& index : indexes) {
      if (!index.schema().asynchronous) continue;
      return Failure("the index %s needs the change stream; run dropindex first",
                     index.schema().name);
    }
    if (!yes_)
      WT_CLI_CHECK(Confirm(absl::StrFormat("delete the change stream of the table %s", table_)));
    return table.Alter(SchemaChange().SetChangeStream(std::nullopt));
  }

  std::string table_;
  std::optional<std::chrono::microseconds> retention_;
  bool off_ = false;
  bool yes_ = false;
};

class Changes final : public Command {
  CommandHelp help() const override {
    return {
        "changes", "Print a table's change stream", "sensors --prefix dev-4 --format jsonl",
        "It starts with the oldest record that is retained, unless told otherwise, and ends by\n"
        "saying which --token would go on from there."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    syntax.Option("--since", "TIME", "Commits from this time on, or at most this old, as in 1h",
                  since_, AsStartTime);
    syntax.Option("--token", "TOKEN", "The records after the one that has this token", token_,
                  ChangeToken::Parse);
    rows_.Declare(syntax);
    syntax.Flag("--follow", "Wait for more, until interrupted", follow_);
    syntax.Option("--limit", "N", "At most this many records", room_, AsPositive);
    DeclareFormat(syntax, format_);
  }

  absl::Status Run(Target& target) override {
    if (since_ && token_) return BadUsage("--since and --token do not go together");
    WT_CLI_ASSIGN(const RowSet rows, rows_.Rows(target, table_));
    WT_CLI_CHECK(target.Close());
    if (rows.ranges().size() != 1) {
      return BadUsage("the options must choose one range of keys, and they choose %d",
                      rows.ranges().size());
    }
    ChangePrinter printer(format_);
    while (true) {
      const absl::Status status = PrintNew(target, rows.ranges().front(), printer);
      // What came before a failure is still printed.
      if (status.ok() || printed_) WT_CLI_CHECK(printer.Flush());
      WT_CLI_CHECK(status);
      if (!follow_ || room_ == 0) break;
      std::this_thread::sleep_for(pause_);
    }
    Tell("to go on from here: --token " + token_->ToString());
    return absl::OkStatus();
  }

  // A read-only database never changes, so each pass opens it again. In between it is closed, and
  // the writer may delete its files.
  absl::Status PrintNew(Target& target, const RowRange& rows, ChangePrinter& printer) {
    const auto started = std::chrono::steady_clock::now();
    WT_CLI_ASSIGN(const std::string address, target.Address());
    WT_CLI_ASSIGN(const Database database,
                  target.is_url()
                      ? target.Open(Target::Mode::kRead)
                      : Database::Open(address, {.create_if_missing = false, .read_only = true}));
    // Opening replays the writer's log, which must not take much of a core.
    pause_ = std::max(kShortestPause, 4 * (std::chrono::steady_clock::now() - started));
    WT_CLI_ASSIGN(const Table table, database.OpenTable(table_));
    WT_CLI_ASSIGN(const TableText text, TableText::Of(table));
    if (!text.schema().change_stream)
      return Failure("the table %s has no change stream; setchangestream turns one on", table_);

    ChangeOptions options = {
        .start = ChangeStart::kOldest, .rows = rows, .follow = follow_ && target.is_url()};
    if (since_) options.start = *since_;
    if (token_) options.start = *token_;
    for (const absl::StatusOr<ChangeRecord>& record : table.ReadChanges(options)) {
      WT_CLI_CHECK(record.status());
      token_ = record->token;
      if (options.follow && printed_ && record->kind == ChangeRecord::Kind::kHeartbeat)
        WT_CLI_CHECK(printer.Flush());
      // A time that is still to come lies beyond the token of an earlier pass.
      if (record->kind == ChangeRecord::Kind::kHeartbeat || record->time < since_) continue;
      WT_CLI_CHECK(printer.Add(*record, text));
      printed_ = true;
      if (room_ && --*room_ == 0) break;
    }
    return absl::OkStatus();
  }

  static constexpr std::chrono::steady_clock::duration kShortestPause =
      std::chrono::milliseconds(200);

  std::string table_;
  std::optional<Timestamp> since_;
  RowSelection rows_;
  bool follow_ = false;
  OutputFormat format_ = OutputFormat::kTable;

  // These move on as records are printed.
  std::optional<ChangeToken> token_;
  std::optional<std::int64_t> room_;
  bool printed_ = false;
  std::chrono::steady_clock::duration pause_ = kShortestPause;
};

}  // namespace

Commands ChangeCommands() { return MakeCommands<SetChangeStream, Changes>(); }

}  // namespace widetable::cli
