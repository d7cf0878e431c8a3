#include "storage/compaction/compactor.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/base/out_of_memory.h"
#include "common/base/status.h"

namespace widetable::internal {
namespace {

// The order of the oldest run that a job works on, if the tablet has any.
Sequence OldestInput(const Job& job) {
  const std::vector<Run>& runs = job.reserved.tablet->runs;
  if (job.plan.count > 0) return runs[job.plan.first + job.plan.count - 1].order;
  return runs.empty() ? Sequence{} : runs.back().order;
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

// Clears the record of failures. Not called for a job that succeeded only by leaving out the run
// that failed.
void NoteSuccess(TabletActivity& activity, Sequence oldest_input) {
  activity.failed = {};
  if (oldest_input <= activity.damaged) activity.damaged = {};
  activity.retry.Record(/*succeeded=*/true);
}

}  // namespace

bool Compactor::Poll() {
  bool found = false;
  const absl::Status status = CatchOutOfMemory([&] {
    std::optional<Job> job = Choose(RetryMode::kSkipFailing);
    found = job.has_value();
    if (found) return Run(*job);
    return unsaved_jobs_ > 0 ? Save() : absl::OkStatus();
  });
  if (!status.ok() && !stopped_) monitor_.ReportFailure("a compaction", status);
  return found && status.ok();
}

absl::StatusOr<bool> Compactor::RunOrAwaitJob() {
  const uint64_t releases = versions_.releases();
  if (std::optional<Job> job = Choose(RetryMode::kTryAll)) {
    WT_RETURN_IF_ERROR(Run(*job));
    return true;
  }
  if (stopped_) return DatabaseClosed();
  // A job that has ended since may have made another one due.
  if (busy() || versions_.releases() != releases) {
    versions_.AwaitRelease(releases);
    return true;
  }
  WT_RETURN_IF_ERROR(Save());
  return false;
}

absl::Status Compactor::CompactTable(TableId table) {
  for (std::optional<std::string> key = ""; key;) {
    const uint64_t releases = versions_.releases();
    bool taken = false;
    Plan plan{.reason = "it was asked for"};
    std::optional<Reservation> reserved =
        versions_.Reserve([&](const View& view) -> std::optional<TabletChoice> {
          const TableState* state = view.Find(table);
          if (state == nullptr) {
            key.reset();
            return std::nullopt;
          }
          const Tablet& tablet = *state->tablets[state->TabletOf(*key)];
          taken = tablet.activity->reserved;
          if (taken) return std::nullopt;
          key = tablet.rows.end();
          plan.count = MergeableRuns(state->definition, tablet, clock_.Peek().trusted);
          return plan.count > 0 ? std::optional(TabletChoice{table, tablet.rows.start()})
                                : std::nullopt;
        });
    if (std::optional<Job> job = MakeJob(std::move(plan), std::move(reserved)))
      WT_RETURN_IF_ERROR(Run(*job));
    if (stopped_) return DatabaseClosed();
    if (taken) versions_.AwaitRelease(releases);
  }
  return Save();
}

void Compactor::Stop() {
  stopped_ = true;
  versions_.StopReserving();
}

std::optional<Job> Compactor::Choose(RetryMode retry) {
  Plan plan;
  std::optional<Reservation> reserved =
      versions_.Reserve([&](const View& view) -> std::optional<TabletChoice> {
        const ReadTimes times = clock_.Peek();
        std::optional<PickedJob> picked =
            PickJob(view, times, load_.Ended(times.moment.time), retry);
        if (!picked) return std::nullopt;
        plan = std::move(picked->plan);
        return picked->tablet;
      });
  return MakeJob(std::move(plan), std::move(reserved));
}

std::optional<Job> Compactor::MakeJob(Plan plan, std::optional<Reservation> reserved) noexcept {
  if (!reserved) return std::nullopt;
  // A rule may have changed since the plan was made.
  if (plan.kind == Plan::Kind::kCompact &&
      plan.first + plan.count > MergeableRuns(reserved->table, *reserved->tablet, reserved->now)) {
    versions_.Release(*reserved, [](TabletActivity& /*activity*/) {});
    return std::nullopt;
  }
  return Job{std::move(plan), *std::move(reserved)};
}

absl::Status Compactor::Run(Job& job) noexcept {
  Reservation& reserved = job.reserved;
  const Sequence oldest_input = OldestInput(job);
  const bool avoids_failure =
      reserved.tablet->HasFailedRun() && oldest_input > reserved.activity->failed;
  absl::Status status =
      CatchOutOfMemory([&] { return RunJob(job, versions_, files_, monitor_, stopped_); });
  reserved.tablet = reserved.next_tablet = nullptr;  // So that the inputs can be deleted.
  files_.reaper().Sweep();

  // The manifest grows with the database and is rewritten in full, so when there are many tablets
  // it is saved only once for several jobs.
  constexpr size_t kTabletsForEachUnsavedJob = 64;
  if (status.ok() && ++unsaved_jobs_ > versions_.Current()->tablets / kTabletsForEachUnsavedJob)
    status = Save();
  versions_.Release(reserved, [&](TabletActivity& activity) {
    if (!status.ok()) NoteFailure(activity, oldest_input, status);
    if (status.ok() && !avoids_failure) NoteSuccess(activity, oldest_input);
  });
  return status;
}

absl::Status Compactor::Save() {
  unsaved_jobs_ = 0;
  return versions_.SaveAndDeleteObsoleteFiles();
}

}  // namespace widetable::internal
