// The commands that inspect, check, copy and repair a database.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/errors.h"
#include "cli/output.h"
#include "widetable/byte_range.h"
#include "widetable/database.h"
#include "widetable/index.h"
#include "widetable/maintenance.h"
#include "widetable/statistics.h"
#include "widetable/table.h"

namespace widetable::cli {
namespace {

using Arity = Syntax::Arity;
using Mode = Target::Mode;

// The key before every other is no bound.
Listing::Key StartOf(const RowRange& range) {
  return {range.start().empty() ? std::nullopt : std::optional(range.start())};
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
    return listing.Finish();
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
    return {
        "backup", "Copy the database as it is at one moment", "backups/monday",
        "On the same file system the files are hard links, which guard against mistakes but not\n"
        "against a bad disk."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("DESTINATION", "A directory that is missing or empty", destination_, AsText);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const std::filesystem::path directory, target.Directory());
    WT_CLI_ASSIGN(const BackupReport report, Backup(directory, destination_));
    Tell(absl::StrFormat("backed up %s to %s: %s linked, %s copied", SizeText(report.bytes),
                         destination_, Counted(report.files_linked, "file"),
                         WithCommas(report.files_copied)));
    return absl::OkStatus();
  }

  std::string destination_;
};

class RestoreCommand final : public Command {
  CommandHelp help() const override {
    return {"restore", "Verify a backup, and make the database a copy of it", "backups/monday",
            "The database's directory must be missing or empty: nothing is ever overwritten."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("BACKUP", "The backup's directory", backup_, AsText);
  }

  absl::Status Run(Target& target) override {
    WT_CLI_ASSIGN(const std::filesystem::path directory, target.Directory());
    WT_CLI_ASSIGN(const RestoreReport report, Restore(backup_, directory));
    Tell(absl::StrFormat("restored %s to %s: %s in %s", backup_, directory.native(),
                         SizeText(report.bytes), Counted(report.files, "file")));
    return absl::OkStatus();
  }

  std::string backup_;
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
    Tell(absl::StrFormat("copied %s to %s", Counted(report.rows_copied, "row"), destination_));
    for (const std::string& table : report.stopped_streams) {
      Tell(absl::StrFormat("the change stream of table %s is off in the copy", table));
    }
    if (report.damage.empty()) return absl::OkStatus();
    return Failure("rows are lost or in doubt in %s", Counted(report.damage.size(), "range"));
  }

  std::string destination_;
  OutputFormat format_ = OutputFormat::kTable;
};

}  // namespace

Commands MaintenanceCommands() {
  return MakeCommands<Stats, Tablets, Compact, VerifyCommand, BackupCommand, RestoreCommand,
                      SalvageCommand>();
}

}  // namespace widetable::cli
