#include "compaction/compactor.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/ids.h"
#include "base/out_of_memory.h"
#include "base/status.h"
#include "compaction/balance.h"
#include "compaction/core.h"
#include "compaction/jobs.h"
#include "compaction/policy.h"
#include "memtable/memtable.h"
#include "model/schema.h"
#include "tablet/load.h"
#include "tablet/slice.h"
#include "tablet/table_definition.h"
#include "tablet/tablet.h"
#include "tablet/view.h"
#include "widetable/timestamp.h"

namespace widetable::internal {
namespace {

// Not an absl::flat_hash_map, which is left broken if it fails to grow.
using LiveBytes = std::unordered_map<FileId, uint64_t>;

// A file's unused bytes are charged to the tablets that keep it alive, by their use of it.
uint64_t DeadBytes(const Run& run, const LiveBytes& live_bytes) {
  double dead = 0;
  for (const Slice& slice : run.slices) {
    const auto size = static_cast<double>(slice.file->summary().size);
    const auto live = static_cast<double>(live_bytes.at(slice.file->id()));
    if (size > live && live > 0) dead += (size - live) * static_cast<double>(slice.bytes) / live;
  }
  return static_cast<uint64_t>(dead);
}

bool HasRulesInDoubt(const TableState& table, Timestamp trusted) {
  return std::ranges::any_of(table.definition.retired, [trusted](const RetiredRules& retired) {
    return retired.RestsOnDoubt(trusted);
  });
}

// How many of the tablet's runs, from the newest, one compaction may merge.
size_t MergeableRuns(const TableState& table, const Tablet& tablet, Timestamp trusted) {
  if (!HasRulesInDoubt(table, trusted)) return tablet.runs.size();
  return std::ranges::count_if(tablet.runs, [&](const Run& run) {
    return !table.definition.retired.back().Binds(run.epoch);
  });
}

Circumstances CircumstancesOf(const View& view, const TableState& table, Timestamp now) {
  const Memtable& oldest = *view.memtables.back();
  const std::vector<RetiredRules>& retired = table.definition.retired;
  const Sequence rules_changed = retired.empty() ? Sequence{} : retired.back().change.sequence;
  return {.now = now,
          .horizon = std::min(now, oldest.first_time()),
          .tablet_bytes = TabletBytes(table.rules().schema()),
          .rules_changed = rules_changed,
          .rules_flushed = oldest.first() >= rules_changed,
          .rules_in_doubt = HasRulesInDoubt(table, now)};
}

// Whether the tablet has long been cold, and nothing else stands in the way of a merge.
bool IsAtRest(const Tablet& tablet, Timestamp now) {
  const TabletActivity& activity = *tablet.activity;
  return !activity.reserved && activity.damaged == Sequence{} && activity.warm &&
         SaturatingAdd(*activity.warm, kColdBeforeMerge) < now;
}

// A split or a merge that the load calls for. Both are quick, and so come before compactions.
std::optional<Plan> PlanForLoad(const TableState& table, size_t position, const LoadWindows& load,
                                Timestamp now) {
  const Tablet& tablet = *table.tablets[position];
  if (std::optional<std::string> cut = FindBusyCut(table, tablet, load)) {
    return Plan{.kind = Plan::Kind::kSplit, .urgency = SIZE_MAX, .cut = std::move(cut)};
  }
  if (position + 1 == table.tablets.size()) return std::nullopt;
  const Tablet& next = *table.tablets[position + 1];
  if (!IsAtRest(tablet, now) || !IsAtRest(next, now) || !MayMerge(table, tablet, next)) {
    return std::nullopt;
  }
  return Plan{.kind = Plan::Kind::kMerge, .urgency = SIZE_MAX};
}

void NoteWarmth(const TableState& table, const LoadWindows& load, Timestamp now) {
  for (const std::shared_ptr<const Tablet>& tablet : table.tablets) {
    if (!tablet->activity->warm || !IsCold(table, *tablet, load)) tablet->activity->warm = now;
  }
}

// The order of the oldest run that a job works on, if the tablet has any.
Sequence OldestInput(const Job& job) {
  const std::vector<Run>& runs = job.tablet->runs;
  if (job.plan.count > 0) return runs[job.plan.first + job.plan.count - 1].order;
  return runs.empty() ? Sequence{} : runs.back().order;
}

// Whether the tablet still has the run at which a job failed.
bool HasFailedRun(const Tablet& tablet) {
  return !tablet.runs.empty() && tablet.runs.back().order <= tablet.activity->failed;
}

// An error does not tell which input is at fault. So only the oldest is blamed, and each further
// failure blames a newer one, until the runs that are left can be merged.
void NoteFailure(TabletActivity& activity, Sequence oldest_input, const absl::Status& status) {
  activity.failed = std::max(activity.failed, oldest_input);
  // The damaged rows may have been dropped while the job ran.
  if (absl::IsDataLoss(status) && activity.trims.empty()) {
    activity.damaged = std::max(activity.damaged, oldest_input);
  }
  activity.retry.Record(/*succeeded=*/false);
}

// For a job that did not merely keep clear of an earlier failure.
void NoteSuccess(TabletActivity& activity, Sequence oldest_input) {
  activity.failed = {};
  if (oldest_input <= activity.damaged) activity.damaged = {};
  activity.retry.Record(/*succeeded=*/true);
}

}  // namespace

bool Compactor::Poll() {
  bool found = false;
  const absl::Status status = CatchOutOfMemory([&] {
    std::unique_lock lock(core_.tablets_mutex);
    std::optional<Job> job = Choose(Patience::kSkipFailing);
    found = job.has_value();
    if (found) return Run(*std::exchange(job, std::nullopt), lock);
    return unsaved_jobs_ > 0 ? Save(lock) : absl::OkStatus();
  });
  if (!status.ok() && !stopped_) core_.monitor.ReportFailure("a compaction", status);
  return found && status.ok();
}

absl::StatusOr<bool> Compactor::Help() {
  std::unique_lock lock(core_.tablets_mutex);
  if (stopped_) return DatabaseClosed();
  if (std::optional<Job> job = Choose(Patience::kTryAll)) {
    WT_RETURN_IF_ERROR(Run(*std::exchange(job, std::nullopt), lock));
    return true;
  }
  if (!busy()) {
    WT_RETURN_IF_ERROR(Save(lock));
    return false;
  }
  job_ended_.wait(lock);
  return true;
}

absl::Status Compactor::CompactTable(TableId table) {
  std::unique_lock lock(core_.tablets_mutex);
  for (std::optional<std::string> key = ""; key;) {
    if (stopped_) return DatabaseClosed();
    std::shared_ptr<const View> view = core_.ledger.Current();
    const TableState* state = view->Find(table);
    if (state == nullptr) break;
    const Tablet& tablet = *state->tablets[state->TabletOf(*key)];
    if (tablet.activity->reserved) {
      view.reset();
      job_ended_.wait(lock);
      continue;
    }
    const std::string start = *std::exchange(key, tablet.rows.end());
    std::optional<Job> job;
    if (const size_t count = MergeableRuns(*state, tablet, core_.timeline.Peek().trusted);
        count > 0) {
      job = Reserve(table, start, {.count = count, .reason = "it was asked for"});
    }
    view.reset();
    if (job) WT_RETURN_IF_ERROR(Run(*std::exchange(job, std::nullopt), lock));
  }
  return Save(lock);
}

void Compactor::Stop() {
  stopped_ = true;
  std::unique_lock lock(core_.tablets_mutex);
  job_ended_.wait(lock, [this] { return !busy(); });
}

std::optional<Job> Compactor::Choose(Patience patience) {
  if (stopped_) return std::nullopt;
  const std::shared_ptr<const View> view = core_.ledger.Current();
  if (view->recovering) return std::nullopt;
  const ReadTimes times = core_.timeline.Peek();
  const Timestamp now = times.moment.time;
  const LoadWindows load = core_.load.Ended(now);

  std::optional<Plan> best;
  TableId best_table{};
  std::string_view best_key;
  for (const std::shared_ptr<const TableState>& table : view->tables) {
    LiveBytes live_bytes;
    table->ForEachSlice([&](const Slice& slice) { live_bytes[slice.file->id()] += slice.bytes; });
    Circumstances circumstances = CircumstancesOf(*view, *table, times.trusted);
    NoteWarmth(*table, load, now);
    for (size_t position = 0; position < table->tablets.size(); ++position) {
      const std::shared_ptr<const Tablet>& tablet = table->tablets[position];
      TabletActivity& activity = *tablet->activity;
      if (activity.reserved) continue;
      circumstances.damaged = activity.damaged;
      if (patience == Patience::kSkipFailing && !activity.retry.Due()) {
        // A bad sector may fail for good, and newer runs must not pile up behind it.
        if (!HasFailedRun(*tablet)) continue;
        circumstances.damaged = std::max(activity.damaged, activity.failed);
      }
      circumstances.may_split = tablet->bytes() != activity.unsplittable_bytes;
      circumstances.dead_bytes.clear();
      for (const internal::Run& run : tablet->runs) {
        circumstances.dead_bytes.push_back(DeadBytes(run, live_bytes));
      }
      circumstances.read_debt = activity.read_debt.load(std::memory_order_relaxed);
      std::optional<Plan> plan;
      if (circumstances.damaged == Sequence{}) plan = PlanForLoad(*table, position, load, now);
      if (!plan) plan = PlanFor(*tablet, circumstances);
      if (!plan || (best && best->urgency >= plan->urgency)) continue;
      best = plan;
      best_table = table->id();
      best_key = tablet->rows.start();
    }
  }
  return best ? Reserve(best_table, best_key, *best) : std::nullopt;
}

// Nothing if the table has just been dropped. Its tablets cannot have changed.
std::optional<Job> Compactor::Reserve(TableId table, std::string_view key, const Plan& plan) {
  const Reading reading = core_.ReadNow();
  const TableState* state = reading.view->Find(table);
  if (state == nullptr) return std::nullopt;
  const size_t position = state->TabletOf(key);
  const std::shared_ptr<const Tablet>& tablet = state->tablets[position];
  const std::shared_ptr<const Tablet> next =
      plan.kind == Plan::Kind::kMerge ? state->tablets[position + 1] : nullptr;
  const Memtable& memtable = *reading.view->memtables.back();
  std::optional<Job> job =
      Job{plan,           state->definition, tablet, next, memtable.first(), memtable.first_time(),
          reading.trusted};
  // A rule may have changed since the plan was made.
  if (plan.kind == Plan::Kind::kCompact &&
      plan.first + plan.count > MergeableRuns(*state, *tablet, reading.trusted)) {
    return std::nullopt;
  }
  tablet->activity->reserved = true;
  if (next != nullptr) next->activity->reserved = true;
  ++running_;
  return job;
}

absl::Status Compactor::Save(std::unique_lock<std::mutex>& lock) {
  unsaved_jobs_ = 0;
  lock.unlock();
  absl::Status status = core_.ledger.Save();
  core_.reaper->Sweep();
  lock.lock();
  return status;
}

absl::Status Compactor::Run(Job job, std::unique_lock<std::mutex>& lock) {
  const Sequence oldest_input = OldestInput(job);
  const bool avoids_failure =
      HasFailedRun(*job.tablet) && oldest_input > job.tablet->activity->failed;
  lock.unlock();
  const std::shared_ptr<TabletActivity> activity = job.tablet->activity;
  const std::shared_ptr<TabletActivity> next_activity =
      job.next_tablet != nullptr ? job.next_tablet->activity : activity;
  absl::Status status = CatchOutOfMemory([&] { return RunJob(core_, job, stopped_); });
  job.tablet = job.next_tablet = nullptr;  // So that the inputs can be deleted.
  core_.reaper->Sweep();

  lock.lock();
  // The manifest is as large as the database, so with many tablets several jobs share a save.
  constexpr size_t kTabletsForEachUnsavedJob = 64;
  if (status.ok() &&
      ++unsaved_jobs_ > core_.ledger.Current()->tablets / kTabletsForEachUnsavedJob) {
    status = Save(lock);
  }
  if (!status.ok()) NoteFailure(*activity, oldest_input, status);
  if (status.ok() && !avoids_failure) NoteSuccess(*activity, oldest_input);
  for (TabletActivity* const released : {activity.get(), next_activity.get()}) {
    released->reserved = false;
    released->trims.clear();
  }
  --running_;
  job_ended_.notify_all();
  return status;
}

}  // namespace widetable::internal
