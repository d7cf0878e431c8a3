#include <algorithm>
#include <atomic>
#include <list>
#include <memory>
#include <set>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/time/time.h"
#include "common/base/out_of_memory.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/time.h"
#include "widetable/replication.h"

namespace widetable {
namespace {

using internal::FailedPrecondition;
using internal::Quote;
using internal::QuotePath;

// One table of the copy, and the changes that it lacks.
struct TableReplay {
  TableReplay(Table copy, ChangeReader reader)
      : table(std::move(copy)), changes(std::move(reader)) {}

  const absl::StatusOr<ChangeRecord>& next() { return *changes.begin(); }
  bool IsDueBefore(Timestamp time) {
    return next()->kind != ChangeRecord::Kind::kHeartbeat && next()->time < time;
  }

  // The records of a transaction must stay together, or they could break a unique index on the way.
  absl::Status ReplayCommit(const Database& copy) {
    if (next()->ends_commit) {
      WT_RETURN_IF_ERROR(table.ApplyChange(*next()));
      ++changes.begin();
      return next().status();
    }
    WT_ASSIGN_OR_RETURN(Transaction transaction, copy.BeginTransaction());
    for (bool ended = false; !ended;) {
      WT_RETURN_IF_ERROR(transaction.ApplyChange(table, *next()));
      ended = next()->ends_commit;
      ++changes.begin();
      WT_RETURN_IF_ERROR(next().status());
    }
    return transaction.Commit();
  }

  Table table;
  ChangeReader changes;
};

// Those of a server's other instances are among them.
absl::Status AddTableNames(const Database& database, std::set<std::string>& names) {
  WT_ASSIGN_OR_RETURN(const Statistics statistics, database.GetStatistics());
  for (const TableStatistics& table : statistics.tables) names.insert(table.name);
  return absl::OkStatus();
}

absl::Status StartReplay(const Database& copy, const Database& source, const std::string& name,
                         Timestamp time, std::list<TableReplay>& replays) {
  const absl::StatusOr<Table> table = copy.OpenTable(name);
  if (absl::IsNotFound(table.status())) return FailedPrecondition("the backup does not have it");
  WT_RETURN_IF_ERROR(table.status());
  const absl::StatusOr<Table> original = source.OpenTable(name);
  if (absl::IsNotFound(original.status()))
    return FailedPrecondition("it has been dropped, and its stream with it");
  WT_RETURN_IF_ERROR(original.status());
  const absl::StatusOr<ChangeToken> token = table->CurrentChangeToken();
  if (absl::IsFailedPrecondition(token.status()))
    return FailedPrecondition("it had no change stream when the backup was made");
  WT_RETURN_IF_ERROR(token.status());
  if (token->time() >= time) {
    return FailedPrecondition(
        "the backup has commits up to %s",
        absl::FormatTime(absl::FromUnixMicros(internal::Micros(token->time())),
                         absl::UTCTimeZone()));
  }
  const absl::Status& status =
      replays.emplace_back(*table, original->ReadChanges({.start = *token, .follow = false}))
          .next()
          .status();
  return absl::IsInvalidArgument(status)
             ? FailedPrecondition("the source's table is not the one that was backed up")
             : status;
}

absl::Status RollForward(const std::filesystem::path& directory, const Database& source,
                         Timestamp time, const RestoreUntilOptions& options) {
  // Each commit is repeated at its own time, so that the GC rules collect what they did then.
  const auto now = std::make_shared<std::atomic<Timestamp>>();
  WT_ASSIGN_OR_RETURN(const Database copy,
                      Database::Open(directory, {.clock = [now] { return now->load(); }}));
  std::set<std::string> names;
  if (options.tables) {
    names.insert(options.tables->begin(), options.tables->end());
  } else {
    WT_RETURN_IF_ERROR(AddTableNames(copy, names));
    WT_RETURN_IF_ERROR(AddTableNames(source, names));
  }
  std::list<TableReplay> replays;
  std::string refusals;
  for (const std::string& name : names) {
    const absl::Status status = StartReplay(copy, source, name, time, replays);
    if (!status.ok())
      internal::AppendSprintf(&refusals, "table %s cannot be brought to that time: %s; ",
                              Quote(name), status.message());
  }
  if (!refusals.empty())
    return FailedPrecondition("%sto bring only some tables forward, name them with --table",
                              refusals);

  while (true) {
    replays.remove_if([time](TableReplay& replay) { return !replay.IsDueBefore(time); });
    if (replays.empty()) return copy.Close();
    TableReplay& first = *std::ranges::min_element(
        replays, {}, [](TableReplay& replay) { return replay.next()->commit; });
    now->store(first.next()->time);
    if (const absl::Status status = first.ReplayCommit(copy); !status.ok())
      return internal::Explain("table " + Quote(first.table.name()), status);
  }
}

}  // namespace

// The work is done beside the destination, so that no crash leaves a database there that opens at
// the wrong moment.
absl::StatusOr<RestoreReport> RestoreUntil(const std::filesystem::path& backup,
                                           const std::filesystem::path& destination,
                                           const Database& source, Timestamp time,
                                           const RestoreUntilOptions& options) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<RestoreReport> {
    std::error_code error;
    if (std::filesystem::exists(destination, error) &&
        !std::filesystem::is_empty(destination, error))
      return FailedPrecondition("%s is not empty", QuotePath(destination.native()));
    std::filesystem::path scratch =
        destination.has_filename() ? destination : destination.parent_path();
    scratch += ".restoring";
    WT_RETURN_IF_ERROR(Restore(backup, scratch).status());
    const absl::Cleanup remove = [&] { std::filesystem::remove_all(scratch, error); };
    WT_RETURN_IF_ERROR(RollForward(scratch, source, time, options));
    WT_ASSIGN_OR_RETURN(const BackupReport moved,
                        Backup(scratch, destination, {.link_files = true}));
    return RestoreReport{.files = moved.files_linked + moved.files_copied, .bytes = moved.bytes};
  });
}

}  // namespace widetable
