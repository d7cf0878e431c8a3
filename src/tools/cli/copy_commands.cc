// The copy command: the checkpoints, and the words, around the library's CopyTable.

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
#include "tools/cli/arguments.h"
#include "tools/cli/checkpoint.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/permissions.h"
#include "tools/cli/selection.h"
#include "widetable/byte_range.h"
#include "widetable/copy.h"
#include "widetable/database.h"
#include "widetable/index.h"
#include "widetable/row_reader.h"
#include "widetable/statistics.h"
#include "widetable/table.h"

namespace widetable::cli {
namespace {

using Mode = Target::Mode;
using Phase = CopyProgress::Phase;
using Ranges = std::vector<RowRange>;

std::string Activity(std::string_view table, const CopyProgress& progress) {
  if (progress.phase == Phase::kChecking) return absl::StrFormat("%s: checking timestamps", table);
  if (progress.phase == Phase::kVerifying) {
    return absl::StrFormat("%s: %s verified", table, Counted(progress.cells_verified, "cell"));
  }
  return absl::StrFormat("%s: %s, %s", table, Counted(progress.rows, "row"),
                         SizeText(progress.bytes));
}

absl::StatusOr<bool> HasRows(const Database& database, std::string_view name) {
  const absl::StatusOr<Table> table = database.OpenTable(name);
  if (absl::IsNotFound(table.status())) return false;
  WT_CLI_CHECK(table.status());
  RowReader first = table->ReadRows(RowRange::All(), {.filter = KeysOnly(), .limit = 1});
  WT_CLI_ASSIGN(const std::uint64_t rows, CountRows(first));
  return rows > 0;
}

absl::Status TellWhatWasLeftOut(const Database& from, const Database& to, std::string_view table) {
  WT_CLI_ASSIGN(const Table original, from.OpenTable(table));
  WT_CLI_ASSIGN(const TableSchema schema, original.GetSchema());
  if (schema.change_stream) {
    Tell(absl::StrFormat("%s: left out the change stream; setchangestream turns one on", table));
  }
  if (schema.deletion_protection)
    Tell(absl::StrFormat("%s: left out deletion protection; setprotection turns it on", table));
  WT_CLI_ASSIGN(const Table copy, to.OpenTable(table));
  WT_CLI_ASSIGN(const TableSchema copied, copy.GetSchema());
  if (schema.key_format && !copied.key_format)
    Tell(absl::StrFormat("%s: left out the key format, which Bigtable cannot hold", table));
  if (copied.types.size() < schema.types.size())
    Tell(absl::StrFormat("%s: left out the types, which Bigtable cannot hold", table));
  WT_CLI_ASSIGN(const std::vector<Index> indexes, Index::List(from, table));
  for (const Index& index : indexes) {
    Tell(
        absl::StrFormat("%s: left out the index %s; except on Bigtable, createindex makes it again",
                        table, index.schema().name));
  }
  return absl::OkStatus();
}

// Database::ListTables leaves out the tables of a server's other instances. The statistics do not.
absl::Status TellOfOtherInstances(const Database& from) {
  WT_CLI_ASSIGN(const Statistics statistics, from.GetStatistics());
  for (const TableStatistics& table : statistics.tables) {
    if (!table.name.starts_with('@')) continue;
    Tell(absl::StrFormat(
        "left out %s, a table of another instance; serve the directory and copy from that "
        "instance's URL",
        table.name));
  }
  return absl::OkStatus();
}

class Copy final : public Command {
  CommandHelp help() const override {
    return {
        "copy", "Copy tables to another database, or to or from Cloud Bigtable",
        "bigtable://my-project/my-instance sensors --verify",
        "It creates the tables, which must otherwise be empty, and copies every version. Until\n"
        "all are done, it keeps a file TABLE.checkpoint for each, from which --resume goes on."};
  }

  void Declare(Syntax& syntax) override {
    syntax.Argument("DESTINATION", "A directory or a URL", destination_, AsText);
    syntax.List("TABLE", "", "The tables; by default, all", tables_, AsWord);
    syntax.Flag("--verify", "Then read both sides, and compare every cell", options_.verify);
    syntax.Flag("--resume", "Go on with a copy that stopped", resume_);
    syntax.Flag("--merge-versions",
                "Let versions in one millisecond become one: the newest, or their aggregate",
                options_.merge_versions);
    syntax.Option("--threads", "N", "The key ranges to work on at once: 4 by default",
                  options_.threads, AsPositive);
    syntax.Option("--checkpoints", "DIR", "Where the checkpoints go; by default, here",
                  checkpoints_, AsText);
  }

  absl::Status Run(Target& source) override {
    WT_CLI_CHECK(options_.status());
    WT_CLI_ASSIGN(const Database from, source.Open(Mode::kRead));
    if (tables_.empty()) {
      WT_CLI_ASSIGN(tables_, from.ListTables());
      if (!source.is_url()) WT_CLI_CHECK(TellOfOtherInstances(from));
    }
    for (const std::string& table : tables_) WT_CLI_CHECK(from.OpenTable(table).status());

    Target destination(destination_);
    WT_CLI_ASSIGN(const std::string from_address, source.Address());
    WT_CLI_ASSIGN(const std::string to_address, destination.Address());
    if (!destination.is_url()) {
      WT_CLI_CHECK(
          PrepareDirectory(to_address, source.is_url() ? Readers() : Readers::Of(from_address)));
    }
    WT_CLI_ASSIGN(const Database to, destination.Open(Mode::kCreate));
    std::vector<Checkpoint> checkpoints;
    for (const std::string& table : tables_) {
      checkpoints.emplace_back(checkpoints_ / (table + ".checkpoint"), from_address, to_address);
      WT_CLI_CHECK(CopyOne(from, to, table, checkpoints.back()));
      WT_CLI_CHECK(TellWhatWasLeftOut(from, to, table));
    }
    WT_CLI_CHECK(destination.Close());
    for (const Checkpoint& checkpoint : checkpoints) WT_CLI_CHECK(checkpoint.Remove());
    return absl::OkStatus();
  }

  absl::Status CopyOne(const Database& from, const Database& to, const std::string& table,
                       const Checkpoint& checkpoint) const {
    CopyOptions options = options_;
    WT_CLI_ASSIGN(options.resume, checkpoint.Load());
    // A checkpoint may outlive its table, and then must not excuse the next one from any row.
    WT_CLI_ASSIGN(const bool resumes, resume_ ? HasRows(to, table) : false);
    if (!resumes) options.resume.reset();

    // The first is saved at once, so that none from an earlier copy can pass for this one's.
    std::optional<Ranges> latest;
    Phase phase = Phase::kChecking;
    std::chrono::steady_clock::time_point next_save;
    ProgressBar bar(std::nullopt);
    options.on_progress = [&](const CopyProgress& progress) {
      bar.ShowPart(progress.ranges_done, progress.ranges, Activity(table, progress));
      phase = progress.phase;
      if (latest == progress.remaining) return absl::OkStatus();
      latest = progress.remaining;
      const auto now = std::chrono::steady_clock::now();
      if (now < next_save && !latest->empty()) return absl::OkStatus();
      next_save = now + std::chrono::seconds(1);
      return checkpoint.Save(*latest);
    };

    const absl::StatusOr<CopyProgress> done = CopyTable(from, to, table, options);
    if (done.ok()) {
      Summarize(table, *done);
      return absl::OkStatus();
    }
    if (phase == Phase::kCopying && checkpoint.Save(*latest).ok())
      Tell(
          "stopped: the destination may hold part of the table; the same command with --resume "
          "goes on from here, and counts nothing twice");
    return FailureFrom(done.status(), absl::StrFormat("%s: %s", table, done.status().message()));
  }

  void Summarize(std::string_view table, const CopyProgress& done) const {
    Tell(absl::StrFormat("%s: copied %s, %s, %s", table, Counted(done.rows, "row"),
                         Counted(done.cells, "cell"), SizeText(done.bytes)));
    if (done.timestamps_rounded > 0 || done.versions_merged > 0) {
      Tell(absl::StrFormat("%s: rounded %s down to the millisecond, and merged %s", table,
                           Counted(done.timestamps_rounded, "timestamp"),
                           Counted(done.versions_merged, "version")));
    }
    if (options_.verify)
      Tell(absl::StrFormat("%s: verified %s", table, Counted(done.cells_verified, "cell")));
  }

  std::string destination_;
  std::vector<std::string> tables_;
  CopyOptions options_;
  bool resume_ = false;
  std::filesystem::path checkpoints_;
};

}  // namespace

Commands CopyCommands() { return MakeCommands<Copy>(); }

}  // namespace widetable::cli
