// The commands that inspect, check, copy and repair a database.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "tools/cli/arguments.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/output.h"
#include "widetable/byte_range.h"
#include "widetable/database.h"
#include "widetable/index.h"
#include "widetable/maintenance.h"
#include "widetable/replication.h"
#include "widetable/statistics.h"
#include "widetable/table.h"
#include "widetable/text.h"

namespace widetable::cli {
namespace {

using Arity = Syntax::Arity;
using Mode = Target::Mode;

// The key before every other is no bound.
Listing::Key StartOf(const RowRange& range) {
  return {range.start().empty() ? std::nullopt : std::optional(range.start())};
}

std::string SecondsText(std::chrono::microseconds time) {
  return absl::FormatDuration(absl::FromChrono(std::chrono::round<std::chrono::seconds>(time)));
}

void TellOfDroppedTail(std::uint64_t bytes) {
  if (bytes == 0) return;
  Tell(
      absl::StrFormat("the log ends in %s that recovery leaves out: a write that was not known to "
                      "be synced is cut short or damaged",
                      SizeText(bytes)));
}

// Database::ListTables leaves out the tables of a server's other instances. The statistics do not.
absl::StatusOr<std::vector<std::string>> TablesOfAllInstances(const Database& database) {
  WT_CLI_ASSIGN(const Statistics statistics, database.GetStatistics());
  std::vector<std::string> names;
  names.reserve(statistics.tables.size());
  for (const TableStatistics& table : statistics.tables) names.push_back(table.name);
  return names;
}

absl::StatusOr<std::uint64_t> DiskBytes(const Table& table) {
  WT_CLI_ASSIGN(const std::vector<TabletInfo> tablets, table.ListTablets());
  std::uint64_t bytes = 0;
  for (const TabletInfo& tablet : tablets) bytes += tablet.disk_bytes;
  return bytes;
}

class Stats final : public Command {
  CommandHelp help() const override {
    return {"stats", "Show the size and shape of each table", "flights",
            "Writes that a running writer has yet to flush are not counted."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "Only this table", table_, AsText, Arity::kOptional);
    DeclareFormat(syntax, format_);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Database database, target.Open(Mode::kRead));
    if (table_) WT_CLI_CHECK(database.OpenTable(*table_).status());
    WT_CLI_ASSIGN(const Statistics statistics, database.GetStatistics());
    Listing listing(format_, {"table", "disk_bytes", "files", "tablets", "runs", "max_runs",
                              "change_stream_bytes", "index_bytes"});
    for (const TableStatistics& table : statistics.tables) {
      if (table_.value_or(table.name) != table.name) continue;
      WT_CLI_CHECK(
          listing.Add({table.name, table.disk_bytes, table.files, table.tablets, table.runs,
                       table.max_runs, table.change_stream_bytes, table.index_bytes}));
    }
    WT_CLI_CHECK(listing.Finish());
    if (table_ || format_ != OutputFormat::kTable) return absl::OkStatus();
    WT_CLI_CHECK(FlushOutput());
    Tell(absl::StrFormat("the directory holds %s, with %s of logs and a reserve of %s",
                         SizeText(statistics.directory_bytes), SizeText(statistics.log_disk_bytes),
                         SizeText(statistics.reserve_disk_bytes)));
    if (statistics.clock_behind > std::chrono::microseconds::zero()) {
      Tell(absl::StrFormat(
          "the system clock is %s behind the database's time; see `widetable help resetclock`",
          SecondsText(statistics.clock_behind)));
    } else if (statistics.clock_ahead > std::chrono::microseconds::zero()) {
      Tell(absl::StrFormat(
          "the system clock is %s ahead of the time that the database trusts so far",
          SecondsText(statistics.clock_ahead)));
    }
    return absl::OkStatus();
  }

  std::optional<std::string> table_;
  OutputFormat format_ = OutputFormat::kTable;
};

class Tablets final : public Command {
  CommandHelp help() const override {
    return {"tablets", "List a table's tablets", "flights",
            "A tablet holds the keys from its start up to, but not including, its end."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "The table", table_, AsText);
    DeclareFormat(syntax, format_);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Table table, target.OpenTable(table_, Mode::kRead));
    WT_CLI_ASSIGN(const std::vector<TabletInfo> tablets, table.ListTablets());
    Listing listing(format_, {"disk_bytes", "runs", "start", "end"});
    for (const TabletInfo& tablet : tablets) {
      WT_CLI_CHECK(listing.Add({tablet.disk_bytes, std::uint64_t{tablet.runs}, StartOf(tablet.rows),
                                Listing::Key{tablet.rows.end()}}));
    }
    return listing.Finish();
  }

  std::string table_;
  OutputFormat format_ = OutputFormat::kTable;
};

class Compact final : public Command {
  CommandHelp help() const override {
    return {"compact", "Give back the space of deleted and collected cells now", "flights",
            "A table's indexes are compacted with it."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("TABLE", "Only this table", table_, AsText, Arity::kOptional);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const Database database, target.Open(Mode::kWrite));
    WT_CLI_ASSIGN(const std::vector<std::string> names,
                  table_ ? std::vector{*table_} : TablesOfAllInstances(database));
    for (const std::string& name : names) {
      WT_CLI_ASSIGN(const Table table, database.OpenTable(name));
      WT_CLI_ASSIGN(const std::uint64_t before, DiskBytes(table));
      WT_CLI_CHECK(table.Compact());
      WT_CLI_ASSIGN(const std::uint64_t after, DiskBytes(table));
      Tell(absl::StrFormat("compacted %s from %s to %s", name, SizeText(before), SizeText(after)));
      WT_CLI_ASSIGN(const std::vector<Index> indexes, Index::List(database, name));
      for (const Index& index : indexes) {
        WT_CLI_CHECK(index.Compact());
        Tell(absl::StrFormat("compacted its index %s", index.schema().name));
      }
    }
    return absl::OkStatus();
  }

  std::optional<std::string> table_;
};

class VerifyCommand final : public Command {
  CommandHelp help() const override {
    return {"verify", "Check every byte of the database", "",
            "The exit status is 1 if it is damaged."};
  }

  void Declare(Syntax& /*syntax*/) override {}

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const std::filesystem::path directory, target.Directory());
    WT_CLI_ASSIGN(const VerifyReport report, Verify(directory));
    for (const absl::Status& problem : report.problems) Tell(std::string(problem.message()));
    TellOfDroppedTail(report.dropped_log_bytes);
    if (!report.problems.empty())
      return Failure("the database is damaged: %s found",
                     Counted(report.problems.size(), "problem"));
    Tell(absl::StrFormat("the database is sound: checked %s in %s of %s", SizeText(report.bytes),
                         Counted(report.files, "file"), Counted(report.tables, "table")));
    return absl::OkStatus();
  }
};

class BackupCommand final : public Command {
  CommandHelp help() const override {
    return {"backup", "Copy the database as it is at one moment", "backups/monday",
            "Every byte of the copy is checked. Unless everyone may read the database, only you "
            "may read\n"
            "the backup."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("DESTINATION", "A directory that is missing or empty", destination_, AsText);
    syntax.Flag("--link", "Make hard links where possible; damage to a file is then damage to both",
                options_.link_files);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const std::filesystem::path directory, target.Directory());
    WT_CLI_ASSIGN(const BackupReport report, Backup(directory, destination_, options_));
    TellOfDroppedTail(report.dropped_log_bytes);
    Tell(absl::StrFormat("backed up %s to %s: %s linked, %s copied", SizeText(report.bytes),
                         destination_, Counted(report.files_linked, "file"),
                         WithCommas(report.files_copied)));
    return absl::OkStatus();
  }

  std::string destination_;
  BackupOptions options_;
};

class RestoreCommand final : public Command {
  CommandHelp help() const override {
    return {"restore", "Verify a backup, and make the database a copy of it", "backups/monday",
            "The database's directory must be missing or empty: nothing is ever overwritten. With\n"
            "--until, the commits between the backup and that time are repeated from the change "
            "streams\n"
            "of --source, which may be in use. That brings back the moment before a mistake."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("BACKUP", "The backup's directory", backup_, AsText);
    syntax.Option("--until", "TIME", "Repeat the commits before this time", until_, AsStartTime);
    syntax.Option("--source", "DB", "The database that was backed up: a directory or a URL",
                  source_, AsText);
    syntax.List("--table", "TABLE", "Bring only these tables forward", tables_, AsNames);
  }

  absl::StatusOr<RestoreReport> RestoreTo(const std::filesystem::path& directory) const {
    if (!until_ && !source_ && tables_.empty()) return Restore(backup_, directory);
    if (!until_ || !source_)
      return BadUsage("bringing a backup forward needs both --until and --source");
    // It would repeat everything, and so the mistake too.
    if (*until_ > Now())
      return BadUsage("%s is in the future; for all commits so far, write --until now",
                      FormatTime(*until_));
    WT_CLI_ASSIGN(const Database source, Target(source_).Open(Mode::kRead));
    return RestoreUntil(backup_, directory, source, *until_,
                        {.tables = tables_.empty() ? std::nullopt : std::optional(tables_)});
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const std::filesystem::path directory, target.Directory());
    WT_CLI_ASSIGN(const RestoreReport report, RestoreTo(directory));
    Tell(absl::StrFormat("restored %s to %s: %s in %s", backup_, directory.native(),
                         SizeText(report.bytes), Counted(report.files, "file")));
    if (until_) Tell("it has the commits before " + FormatTime(*until_));
    return absl::OkStatus();
  }

  std::string backup_;
  std::optional<Timestamp> until_;
  std::optional<std::string> source_;
  std::vector<std::string> tables_;
};

class SalvageCommand final : public Command {
  CommandHelp help() const override {
    return {
        "salvage", "Copy what is readable of a damaged database to a new one", "rescued",
        "It lists the ranges of rows that are lost or in doubt, and then the exit status is 1.\n"
        "Every other row is exactly as it was. The damaged database is not changed."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("DESTINATION", "A directory that is missing or empty", destination_, AsText);
    DeclareFormat(syntax, format_);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const std::filesystem::path directory, target.Directory());
    WT_CLI_ASSIGN(const SalvageReport report, Salvage(directory, destination_));
    Listing listing(format_, {"table", "outcome", "start", "end", "cause"});
    for (const DamagedRange& damage : report.damage) {
      const std::string_view outcome =
          damage.outcome == DamagedRange::Outcome::kLost ? "lost" : "in_doubt";
      WT_CLI_CHECK(
          listing.Add({damage.table, outcome, StartOf(damage.rows), Listing::Key{damage.rows.end()},
                       std::string(damage.cause.message())}));
    }
    WT_CLI_CHECK(listing.Finish());
    WT_CLI_CHECK(FlushOutput());
    TellOfDroppedTail(report.dropped_log_bytes);
    Tell(absl::StrFormat("copied %s to %s", Counted(report.rows_copied, "row"), destination_));
    for (const std::string& table : report.stopped_streams) {
      Tell(absl::StrFormat("the change stream of table %s is off in the copy", table));
    }
    for (const auto& [table, index] : report.emptied_indexes) {
      Tell(absl::StrFormat(
          "the index %s of table %s is empty in the copy; run catchupindex there before any write",
          index, table));
    }
    if (report.damage.empty()) return absl::OkStatus();
    return Failure("rows are lost or in doubt in %s", Counted(report.damage.size(), "range"));
  }

  std::string destination_;
  OutputFormat format_ = OutputFormat::kTable;
};

class ResetClockCommand final : public Command {
  CommandHelp help() const override {
    return {
        "resetclock", "Set the database's time back to the system clock's", "",
        "Use it after the database has been written under a clock that was ahead. Make sure first\n"
        "that the clock is right now. Cells that the wrong clock stamped move back, in their "
        "order."};
  }
  void Declare(Syntax& syntax) override {
    syntax.Flag("--force", "Go ahead even if the database has no record of the leap",
                options_.force);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const std::filesystem::path directory, target.Directory());
    WT_CLI_ASSIGN(const ResetClockReport report, ResetClock(directory, options_));
    TellOfDroppedTail(report.dropped_log_bytes);
    if (report.set_back == std::chrono::microseconds::zero()) {
      Tell("the database's time is not ahead of the system clock; nothing was changed");
    } else {
      Tell(absl::StrFormat("set the database's time back by %s, and moved %s",
                           SecondsText(report.set_back), Counted(report.cells_moved, "cell")));
    }
    return absl::OkStatus();
  }

  ResetClockOptions options_;
};

}  // namespace

Commands MaintenanceCommands() {
  return MakeCommands<Stats, Tablets, Compact, VerifyCommand, BackupCommand, RestoreCommand,
                      SalvageCommand, ResetClockCommand>();
}

}  // namespace widetable::cli
