#include "engine/engine.h"

#include <algorithm>
#include <system_error>
#include <utility>
#include <vector>

#include "base/directory.h"
#include "base/out_of_memory.h"
#include "base/sprintf.h"
#include "base/status.h"
#include "compaction/expiry.h"
#include "engine/engine_statistics.h"
#include "wal/sync_mark.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

TimeSource TimeSourceFor(const Options& options, const Environment& environment) {
  const auto* function = options.clock.target<Timestamp (*)()>();
  const bool is_default = function != nullptr && *function == &Now;
  return is_default ? environment.system_time : TimeSource{options.clock};
}

// A clock of the user's own is believed, and so is the time that a database has reached. But that
// time may have come from a system clock that was ahead, and was never trusted.
absl::Status CheckFitForUsersClock(const StoredDatabase& stored, Timestamp users_clock,
                                   Timestamp system_clock) {
  if (!stored.manifest.clock) return absl::OkStatus();
  const Timestamp reached = std::max({stored.manifest.clock->trusted, users_clock, system_clock});
  if (stored.last.time - reached <= kLeap) return absl::OkStatus();
  return FailedPrecondition(
      "%s was written under a system clock that was ahead. Run `widetable resetclock` (ResetClock "
      "in the library) before you open it with a clock of your own",
      QuotePath(stored.directory.path));
}

}  // namespace

absl::StatusOr<std::shared_ptr<Engine>> Engine::Open(const std::filesystem::path& directory,
                                                     const Options& options,
                                                     const Environment& environment) {
  if (options.memory_budget < kMinMemoryBudget) {
    return InvalidArgument("memory_budget is %d bytes, and the least is %d (kMinMemoryBudget)",
                           options.memory_budget, kMinMemoryBudget);
  }
  if (options.clock == nullptr) return InvalidArgument("Options::clock may not be empty");
  WT_ASSIGN_OR_RETURN(Directory where, Directory::At(environment.file_system, directory));

  const Budget budget = Budget::Divide(options.memory_budget, environment);
  TimeSource time = TimeSourceFor(options, environment);
  const Timestamp started = time.clock();
  std::shared_ptr<Engine> engine;
  LogTail tail;
  {
    StoredDatabase stored(std::move(where), budget, environment.file_shape);
    WT_RETURN_IF_ERROR(OpenDirectory(stored, options));
    if (time.steady_clock == nullptr) {
      WT_RETURN_IF_ERROR(CheckFitForUsersClock(stored, started, environment.system_time.clock()));
    }
    tail = stored.dropped_tail;
    engine =
        std::make_shared<Engine>(std::move(stored), options, std::move(time), environment.executor);
  }
  if (tail.bytes > 0) {
    engine->core_.monitor.Report(Event::Kind::kLogTailDropped,
                                 "left out the last %d byte(s) of the log, from %s on, which hold "
                                 "no whole commit that follows "
                                 "the others; a crash most likely cut a write short",
                                 tail.bytes, QuotePath(tail.path));
  }
  engine->housekeeper_.ReportClock();
  if (options.read_only) {
    engine->frozen_at_ = std::max(started, engine->core_.timeline.floor());
  } else {
    WT_RETURN_IF_ERROR(engine->StartWriting(budget.compaction_threads));
  }
  return engine;
}

Engine::Engine(StoredDatabase stored, const Options& options, TimeSource time,
               std::shared_ptr<Executor> executor)
    : read_only_(options.read_only),
      memtables_(stored.memtables),
      writer_lock_(std::move(stored.writer_lock)),
      pins_(std::move(stored.pins)),
      core_(std::move(time), options.on_event, std::move(executor), stored.store, stored.reaper,
            stored.manifest, std::move(stored.view), stored.last),
      reserve_(stored.directory, core_.ledger),
      compactor_(core_),
      committer_(core_, memtables_, reserve_, compactor_, change_signal_,
                 [this](Sequence synced) {
                   SyncMark{core_.store->database(), synced}.Write(writer_lock_->file());
                 }),
      housekeeper_(core_, committer_, reserve_) {
  if (read_only_) core_.reaper->Stop();
}

absl::Status Engine::StartWriting(size_t compaction_threads) {
  core_.reaper->Sweep();
  if (core_.ledger.Current()->recovering) {
    const uint64_t commits =
        Number(core_.timeline.last()) - Number(core_.ledger.Current()->flushed);
    core_.monitor.Report(Event::Kind::kRecovery,
                         "the database had not been closed; replayed %d commit(s)", commits);
    // If even this fails, reads work all the same.
    if (const absl::Status status = Flush(); !status.ok()) {
      core_.monitor.ReportFailure("saving the recovered writes", status);
    }
  }
  reserve_.Fit();

  std::vector<Executor::Worker> workers = {[this] { return housekeeper_.Poll(); }};
  workers.resize(1 + compaction_threads, [this] { return !reserve_.lent() && compactor_.Poll(); });
  try {
    core_.executor->Start(std::move(workers));
  } catch (const std::system_error& error) {
    return absl::ResourceExhaustedError(Sprintf("cannot start a thread: %s", error.what()));
  }
  return absl::OkStatus();
}

absl::StatusOr<Committer*> Engine::committer() {
  if (!read_only_) [[likely]]
    return &committer_;
  if (core_.ledger.closed()) return DatabaseClosed();
  return FailedPrecondition("the database was opened read-only");
}

absl::Status Engine::ChangeCatalog(
    absl::FunctionRef<absl::StatusOr<CatalogChange>(const View&)> decide) {
  WT_RETURN_IF_ERROR(committer().status());
  return RunWithRoom([&] { return committer_.ChangeCatalog(decide); });
}

absl::Status Engine::Flush() {
  WT_RETURN_IF_ERROR(committer().status());
  return RunWithRoom([&] { return committer_.Flush(); });
}

void Engine::FlushIfDiskIsNearlyFull() noexcept {
  IgnoreOutOfMemory([&] {
    if (reserve_.IsDiskNearlyFull()) Flush().IgnoreError();
  });
}

absl::Status Engine::CompactTable(TableId table) {
  WT_RETURN_IF_ERROR(Flush());
  WT_RETURN_IF_ERROR(housekeeper_.FreeSpace().status());
  absl::Status status = RunWithRoom([&] { return compactor_.CompactTable(table); });
  core_.executor->Wake();
  return status;
}

absl::Status Engine::WaitForCompaction() {
  if (core_.ledger.closed()) return DatabaseClosed();
  for (bool worked = !read_only_; worked;) {
    WT_ASSIGN_OR_RETURN(worked, housekeeper_.Run());
    if (worked) continue;
    WT_ASSIGN_OR_RETURN(worked, compactor_.Help());
  }
  return absl::OkStatus();
}

absl::StatusOr<Statistics> Engine::GetStatistics() { return CollectStatistics(core_, memtables_); }

absl::Status Engine::Close() {
  const std::lock_guard lock(close_mutex_);
  if (core_.ledger.closed()) return absl::OkStatus();
  absl::Status status = read_only_ ? absl::OkStatus() : StopWriting();
  {
    const std::lock_guard tablets(core_.tablets_mutex);
    core_.ledger.Close();
  }
  change_signal_.Raise();
  core_.store->Clear();
  memtables_.FreeIdleMemory();
  writer_lock_.reset();
  pins_.reset();
  return status;
}

absl::Status Engine::StopWriting() {
  compactor_.Stop();
  core_.executor->Stop();
  housekeeper_.ReportClock();
  absl::Status status = RunWithRoom([&] {
    WT_RETURN_IF_ERROR(committer_.Close());
    // A database that is only ever opened for a moment must give back its expired data too.
    DropExpiredFiles(core_);
    absl::Status saved = core_.ledger.SaveWithTimeFloor();
    core_.reaper->Sweep();
    return saved;
  });
  committer_.StopFlushing();
  core_.reaper->Sweep();
  core_.reaper->Stop();
  reserve_.Close();
  return status;
}

}  // namespace widetable::internal
