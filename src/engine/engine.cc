#include "engine/engine.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "base/directory.h"
#include "base/executor.h"
#include "base/ids.h"
#include "base/status.h"
#include "engine/budget.h"
#include "engine/committer.h"
#include "engine/environment.h"
#include "engine/recovery.h"
#include "tablet/slice.h"
#include "tablet/tablet.h"
#include "tablet/view.h"
#include "widetable/database.h"
#include "widetable/limits.h"
#include "widetable/statistics.h"

namespace widetable::internal {
namespace {

TableStatistics StatisticsOf(const TableState& table) {
  TableStatistics statistics{.name = table.definition.name, .tablets = table.tablets.size()};
  std::set<FileId> files;
  table.ForEachSlice([&](const Slice& slice) {
    if (files.insert(slice.file->id()).second) statistics.disk_bytes += slice.file->summary().size;
  });
  statistics.files = files.size();
  for (const std::shared_ptr<const Tablet>& tablet : table.tablets) {
    statistics.runs += tablet->runs.size();
    statistics.max_runs = std::max<uint64_t>(statistics.max_runs, tablet->runs.size());
  }
  return statistics;
}

uint64_t Excess(uint64_t all, uint64_t part) { return all - std::min(all, part); }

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

  std::shared_ptr<Engine> engine;
  bool recovering = false;
  const Budget budget = Budget::Divide(options.memory_budget, environment);
  const Timestamp started = options.clock();
  {
    StoredDatabase stored(std::move(where), budget, environment.file_shape);
    WT_RETURN_IF_ERROR(OpenDirectory(stored, options));
    recovering = stored.view.recovering;
    engine = std::make_shared<Engine>(std::move(stored), options, environment.executor);
  }
  if (options.read_only) {
    engine->frozen_at_ = std::max(started, engine->core_.timeline.floor());
  } else {
    engine->StartWriting(recovering, budget.compaction_threads);
  }
  return engine;
}

Engine::Engine(StoredDatabase stored, const Options& options, std::shared_ptr<Executor> executor)
    : read_only_(options.read_only),
      memtables_(stored.memtables),
      core_(options, std::move(executor), stored.store, stored.reaper, stored.manifest,
            std::move(stored.view), stored.last),
      compactor_(core_),
      committer_(core_, memtables_, compactor_, change_signal_),
      lock_(std::move(stored.lock)) {
  if (read_only_) core_.reaper->Stop();
}

void Engine::StartWriting(bool recovering, size_t compaction_threads) {
  core_.reaper->Sweep();
  if (recovering) {
    const uint64_t commits =
        Number(core_.timeline.last()) - Number(core_.ledger.Current()->flushed);
    core_.monitor.Report(
        Event::Kind::kRecovery,
        absl::StrFormat("the database had not been closed; replayed %d commit(s)", commits));
    // If the disk is full, reads work all the same.
    if (const absl::Status status = committer_.Flush(); !status.ok()) {
      core_.monitor.ReportFailure("saving the recovered writes", status);
    }
  }
  std::vector<Executor::Worker> workers = {[this] {
    if (!maintenance_retry_.Due()) return false;
    const absl::StatusOr<bool> worked = Maintain();
    maintenance_retry_.Record(worked.ok());
    if (!worked.ok()) core_.monitor.ReportFailure("a flush", worked.status());
    return worked.value_or(false);
  }};
  workers.resize(1 + compaction_threads, [this] { return compactor_.Poll(); });
  core_.executor->Start(std::move(workers));
}

absl::StatusOr<bool> Engine::Maintain() {
  core_.load.Ended(core_.timeline.Peek());  // Windows must end even while compactions are long.
  core_.reaper->Sweep();
  WT_ASSIGN_OR_RETURN(const bool flushed, committer_.FlushIfDue());
  if (core_.ledger.last_save_failed()) WT_RETURN_IF_ERROR(core_.ledger.Save());
  return flushed;
}

absl::StatusOr<Committer*> Engine::committer() {
  if (!read_only_) [[likely]]
    return &committer_;
  if (core_.ledger.closed()) return DatabaseClosed();
  return FailedPrecondition("the database was opened read-only");
}

absl::Status Engine::CompactTable(TableId table) {
  WT_ASSIGN_OR_RETURN(Committer* const writer, committer());
  WT_RETURN_IF_ERROR(writer->Flush());
  absl::Status status = compactor_.CompactTable(table);
  core_.executor->Wake();
  return status;
}

absl::Status Engine::WaitForCompaction() {
  if (core_.ledger.closed()) return DatabaseClosed();
  for (bool worked = !read_only_; worked;) {
    WT_ASSIGN_OR_RETURN(worked, Maintain());
    if (worked) continue;
    WT_ASSIGN_OR_RETURN(worked, compactor_.Help());
  }
  return absl::OkStatus();
}

void Engine::Tidy() {
  core_.ledger.Save().IgnoreError();
  core_.reaper->Sweep();
}

absl::StatusOr<Statistics> Engine::GetStatistics() {
  const std::shared_ptr<const View> view = core_.ledger.Current();
  if (view == nullptr) return DatabaseClosed();
  Statistics statistics;
  uint64_t disk_bytes = 0;
  for (const std::shared_ptr<const TableState>& table : view->tables) {
    if (table->definition.is_stream()) continue;
    TableStatistics& figures = statistics.tables.emplace_back(StatisticsOf(*table));
    const auto& link = table->definition.stream;
    if (const TableState* stream = link ? view->Find(link->table) : nullptr) {
      figures.change_stream_bytes = StatisticsOf(*stream).disk_bytes;
    }
    disk_bytes += figures.disk_bytes + figures.change_stream_bytes;
  }
  std::ranges::sort(statistics.tables, {}, &TableStatistics::name);
  for (const auto& memtable : view->memtables) statistics.memtable_bytes += memtable->bytes_held();
  statistics.cache_bytes = core_.store->cache().usage();
  statistics.pinned_memory_bytes = Excess(memtables_.bytes_held(), statistics.memtable_bytes);
  statistics.pinned_disk_bytes = Excess(core_.store->live_bytes(), disk_bytes);
  core_.monitor.Fill(statistics);
  return statistics;
}

absl::Status Engine::Close() {
  const std::lock_guard lock(close_mutex_);
  if (core_.ledger.closed()) return absl::OkStatus();
  absl::Status status;
  if (!read_only_) {
    compactor_.Stop();
    core_.executor->Stop();
    status = committer_.Close();
    if (status.ok()) status = core_.ledger.SaveWithTimeFloor();
    core_.reaper->Sweep();
    core_.reaper->Stop();
  }
  core_.ledger.Close();
  change_signal_.Raise();
  core_.store->Clear();
  memtables_.FreeIdleMemory();
  lock_.reset();
  return status;
}

}  // namespace widetable::internal
