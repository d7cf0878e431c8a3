#include "storage/engine/engine.h"

#include <algorithm>
#include <system_error>
#include <utility>
#include <vector>

#include "common/base/mutex.h"
#include "common/base/out_of_memory.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "storage/compaction/expiry.h"
#include "storage/engine/engine_statistics.h"
#include "storage/file/directory.h"
#include "storage/wal/sync_mark.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

TimeSource TimeSourceFor(const Options& options, const Environment& environment) {
  const auto* function = options.clock.target<Timestamp (*)()>();
  const bool is_default = function != nullptr && *function == &Now;
  return is_default ? environment.system_time : TimeSource{options.clock};
}

// With a user's clock, neither that clock nor the database's stored time is checked. So refuse to
// open a database whose stored time came from a system clock that was ahead and was never trusted.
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
    engine->monitor_.Report(Event::Kind::kLogTailDropped,
                            "left out the last %d byte(s) of the log, from %s on, which hold "
                            "no whole commit that follows "
                            "the others; a crash most likely cut a write short",
                            tail.bytes, QuotePath(tail.path));
  }
  engine->housekeeper_.ReportClock();
  if (options.read_only) {
    const Timestamp opened = std::max(started, engine->clock_.floor());
    engine->frozen_at_ = {opened, std::min(opened, engine->clock_.Peek().watermark.certain)};
  } else {
    WT_RETURN_IF_ERROR(engine->StartWriting(budget.compaction_threads));
  }
  return engine;
}

Engine::Engine(StoredDatabase stored, const Options& options, TimeSource time,
               std::shared_ptr<Executor> executor)
    : read_only_(options.read_only),
      pages_(stored.pages),
      memtables_(stored.memtables),
      writer_lock_(std::move(stored.writer_lock)),
      pins_(std::move(stored.pins)),
      executor_(std::move(executor)),
      monitor_(options.on_event),
      clock_(std::move(time), stored.last, stored.manifest.clock),
      files_(stored.store, stored.reaper, stored.manifest.next_file),
      loan_(stored.budget.lendable_bytes, memtables_.pool(), *stored.store),
      versions_(stored.manifest, std::move(stored.view), files_, clock_),
      load_(clock_.Peek().moment.time),
      read_meter_(monitor_, load_, *executor_),
      compactor_(versions_, files_, clock_, load_, monitor_, compaction_tasks_),
      reserve_(stored.directory, versions_, monitor_),
      rotator_(versions_, files_, clock_, monitor_, *executor_, tasks_, memtables_,
               [this](Sequence synced) { SyncMark{id(), synced}.Write(writer_lock_->file()); }),
      throttle_(memtables_.capacity(), compactor_, *executor_, monitor_, tasks_),
      committer_(versions_, clock_, rotator_, reserve_, throttle_, change_signal_, *executor_,
                 stored.store->cache()),
      housekeeper_(versions_, files_.reaper(), clock_, monitor_, committer_, reserve_),
      ingest_context_{versions_, files_,      clock_,     committer_, memtables_,
                      tasks_,    long_tasks_, *executor_, monitor_,   ingest_gate_},
      parts_{versions_, clock_, read_meter_, load_, read_only_ ? nullptr : &committer_} {
  if (read_only_) files_.reaper().Stop();
  clock_.SetPace(versions_.Current()->pace());
  versions_.manifest().set_log_sync([this] { return rotator_.SyncLog(); });
}

absl::Status Engine::StartWriting(size_t compaction_threads) {
  files_.reaper().Sweep();
  if (versions_.Current()->recovering) {
    const uint64_t commits = Number(clock_.last()) - Number(versions_.Current()->flushed);
    monitor_.Report(Event::Kind::kRecovery,
                    "the database had not been closed; replayed %d commit(s)", commits);
    // A failed flush does not fail the open, because reads still work.
    if (const absl::Status status = Flush(); !status.ok()) {
      monitor_.ReportFailure("saving the recovered writes", status);
    }
  } else if (const absl::Status status = housekeeper_.DeleteObsoleteFiles(); !status.ok()) {
    // A manifest of an earlier format is replaced here.
    monitor_.ReportFailure("saving the manifest", status);
  }
  reserve_.Fit();

  std::vector<Executor::Worker> workers = {[this] { return KeepHouse(); }};
  workers.resize(1 + compaction_threads, [this] {
    return tasks_.Help() || long_tasks_.Help() || compaction_tasks_.Help() || pages_->Refill() ||
           (!reserve_.lent() && compactor_.Poll());
  });
  pages_->Start(executor_);
  try {
    executor_->Start(std::move(workers));
  } catch (const std::system_error& error) {
    return absl::ResourceExhaustedError(Sprintf("cannot start a thread: %s", error.what()));
  }
  return absl::OkStatus();
}

bool Engine::KeepHouse() {
  // Poll the load sampler here, so that its windows end on time even while the compaction threads
  // are busy.
  const Timestamp now = clock_.Peek().moment.time;
  IgnoreOutOfMemory([&] { load_.Ended(now); });
  loan_.Review(now);
  return housekeeper_.Poll();
}

absl::StatusOr<Committer*> Engine::committer() {
  if (!read_only_) [[likely]]
    return &committer_;
  if (versions_.closed()) return DatabaseClosed();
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
  executor_->Wake();
  return status;
}

absl::Status Engine::WaitForCompaction() {
  if (versions_.closed()) return DatabaseClosed();
  for (bool worked = !read_only_; worked;) {
    WT_ASSIGN_OR_RETURN(worked, housekeeper_.Run());
    if (worked) continue;
    WT_ASSIGN_OR_RETURN(worked, compactor_.RunOrAwaitJob());
  }
  return absl::OkStatus();
}

absl::StatusOr<Statistics> Engine::GetStatistics() {
  const std::shared_ptr<const View> view = versions_.Current();
  if (view == nullptr) return DatabaseClosed();
  WT_ASSIGN_OR_RETURN(Statistics statistics, MeasureStorage(*view, files_, memtables_));
  monitor_.Fill(statistics);
  const ClockStatus clock = clock_.CheckClock();
  statistics.clock_ahead = clock.ahead;
  statistics.clock_behind = clock.behind;
  statistics.clock_leaps = clock.leaps;
  return statistics;
}

absl::Status Engine::Close() {
  const MutexLock lock(close_mutex_);
  if (versions_.closed()) return absl::OkStatus();
  absl::Status status = read_only_ ? absl::OkStatus() : StopWriting();
  versions_.Close();
  change_signal_.RaiseAll();
  files_.store()->Clear();
  memtables_.pool().FreeIdle();
  writer_lock_.reset();
  pins_.reset();
  return status;
}

absl::Status Engine::StopWriting() {
  ingest_gate_.Close();
  compactor_.Stop();
  executor_->Stop();
  pages_->Stop();
  housekeeper_.ReportClock();
  absl::Status status = RunWithRoom([&] {
    WT_RETURN_IF_ERROR(committer_.Close());
    // Drop expired files on close too, or a database that is only ever opened briefly would never
    // free them.
    DropExpiredFiles(versions_, monitor_);
    absl::Status saved = versions_.manifest().SaveWithTime();
    files_.reaper().Sweep();
    return saved;
  });
  rotator_.Close();
  files_.reaper().Sweep();
  files_.reaper().Stop();
  reserve_.Close();
  return status;
}

}  // namespace widetable::internal
