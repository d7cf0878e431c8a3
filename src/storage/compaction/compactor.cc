#include "storage/compaction/compactor.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "storage/compaction/file_usage.h"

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
    std::vector<Job> jobs = Choose(RetryMode::kSkipFailing);
    found = !jobs.empty();
    if (found) return Run(jobs);
    return unsaved_jobs_ > 0 ? Save() : absl::OkStatus();
  });
  if (!status.ok() && !stopped_) monitor_.ReportFailure("a compaction", status);
  return found && status.ok();
}

absl::StatusOr<bool> Compactor::RunOrAwaitJob() {
  const uint64_t releases = versions_.releases();
  if (std::vector<Job> jobs = Choose(RetryMode::kTryAll); !jobs.empty()) {
    WT_RETURN_IF_ERROR(Run(jobs));
    return true;
  }
  if (stopped_) return DatabaseClosed();
  // A job that has ended since may have made another one due.
  if (busy() || versions_.releases() != releases) {
    HelpUntilRelease(releases);
    return true;
  }
  WT_RETURN_IF_ERROR(Save());
  return false;
}

absl::Status Compactor::CompactTable(TableId table) {
  std::set<FileId> old_files;
  const auto all_runs = [&](const Tablet& tablet) {
    for (const internal::Run& run : tablet.runs) {
      for (const Slice& slice : run.slices) old_files.insert(slice.file->data()->id());
    }
    return tablet.runs.size();
  };
  WT_RETURN_IF_ERROR(CompactEachTablet(table, all_runs));

  // Other tables may share those files, and would keep this table's old rows on the disk.
  const auto is_in_old_file = [&](const Slice& slice) {
    return old_files.contains(slice.file->data()->id());
  };
  const auto runs_in_old_files = [&](const Tablet& tablet) {
    size_t count = tablet.runs.size();
    while (count > 0 && std::ranges::none_of(tablet.runs[count - 1].slices, is_in_old_file))
      --count;
    return count;
  };
  std::set<TableId> sharing;
  if (const std::shared_ptr<const View> view = versions_.Current()) {
    const FileUsage usage(*view);
    for (const auto& other : view->tables) {
      other->ForEachSlice([&](const Slice& slice) {
        // The table may have left that file in an earlier compaction.
        if (usage.SharesFileWithUnused(slice)) old_files.insert(slice.file->data()->id());
        if (other->id() != table && is_in_old_file(slice)) sharing.insert(other->id());
      });
    }
  }
  for (const TableId other : sharing)
    WT_RETURN_IF_ERROR(CompactEachTablet(other, runs_in_old_files));
  return Save();
}

absl::Status Compactor::CompactEachTablet(TableId table,
                                          absl::FunctionRef<size_t(const Tablet&)> newest_runs) {
  for (std::optional<std::string> key = ""; key;) {
    const uint64_t releases = versions_.releases();
    bool taken = false;
    std::vector<Job> jobs = Reserve([&](const View& view) -> std::vector<PickedJob> {
      const TableState* state = view.Find(table);
      if (state == nullptr) {
        key.reset();
        return {};
      }
      const Tablet& tablet = *state->tablets[state->TabletOf(*key)];
      taken = tablet.activity->reserved;
      if (taken) return {};
      key = tablet.rows.end();
      size_t count = newest_runs(tablet);
      // Some of the runs can be merged only if the same rules apply to all.
      if (count > 0 && !state->definition.retired.empty())
        count = MergeableRuns(state->definition, tablet, clock_.Peek().trusted);
      if (count == 0) return {};
      return {{{table, tablet.rows.start()}, {.count = count, .reason = "it was asked for"}}};
    });
    if (!jobs.empty()) WT_RETURN_IF_ERROR(Run(jobs));
    if (stopped_) return DatabaseClosed();
    if (taken) HelpUntilRelease(releases);
  }
  return absl::OkStatus();
}

void Compactor::Stop() {
  stopped_ = true;
  versions_.StopReserving();
}

std::vector<Job> Compactor::Choose(RetryMode retry) {
  return Reserve([&](const View& view) {
    const ReadTimes times = clock_.Peek();
    return PickJobs(view, times, load_.Ended(times.moment.time), files_.store()->shape(), retry);
  });
}

std::vector<Job> Compactor::Reserve(absl::FunctionRef<std::vector<PickedJob>(const View&)> pick) {
  std::vector<PickedJob> picked;
  std::vector<Job> jobs;
  std::vector<std::optional<Reservation>> reservations = versions_.Reserve([&](const View& view) {
    picked = pick(view);
    jobs.reserve(picked.size());  // Nothing may fail once the tablets are reserved.
    std::vector<TabletChoice> choices;
    choices.reserve(picked.size());
    for (const PickedJob& job : picked) choices.push_back(job.tablet);
    return choices;
  });
  for (size_t i = 0; i < reservations.size(); ++i) {
    std::optional<Reservation>& reserved = reservations[i];
    if (!reserved) continue;
    Plan& plan = picked[i].plan;
    // A rule may have changed since the plan was made.
    if (plan.kind == Plan::Kind::kCompact &&
        plan.first + plan.count >
            MergeableRuns(reserved->table, *reserved->tablet, reserved->now)) {
      versions_.Release(*reserved, [](TabletActivity& /*activity*/) {});
      continue;
    }
    Job& job = jobs.emplace_back(
        Job{std::move(plan), std::move(picked[i].linkable), *std::move(reserved)});
    job.oldest_input = OldestInput(job);
    job.failed_before = job.reserved.tablet->HasFailedRun();
  }
  return jobs;
}

absl::Status Compactor::Run(std::span<Job> jobs) noexcept {
  RunJobs(jobs, {versions_, files_, monitor_, helpers_, stopped_});
  // So that the inputs can be deleted.
  for (Job& job : jobs) job.reserved.tablet = job.reserved.next_tablet = nullptr;
  files_.reaper().Sweep();

  // The manifest grows with the database and is rewritten in full, so when there are many tablets
  // it is saved only once for several jobs.
  constexpr size_t kTabletsForEachUnsavedJob = 64;
  const size_t done = std::ranges::count_if(jobs, [](const Job& job) { return job.status.ok(); });
  const bool due = done > 0 && (unsaved_jobs_ += done) >
                                   versions_.Current()->tablets / kTabletsForEachUnsavedJob;
  const absl::Status saved = due ? Save() : absl::OkStatus();

  absl::Status first_failure;
  for (Job& job : jobs) {
    job.status.Update(saved);
    first_failure.Update(job.status);
    versions_.Release(job.reserved, [&](TabletActivity& activity) {
      const bool avoids_failure = job.failed_before && job.oldest_input > activity.failed;
      if (!job.status.ok()) NoteFailure(activity, job.oldest_input, job.status);
      if (job.status.ok() && !avoids_failure) NoteSuccess(activity, job.oldest_input);
    });
  }
  return first_failure;
}

void Compactor::HelpUntilRelease(uint64_t releases) {
  constexpr std::chrono::milliseconds kPatience(1);
  while (helpers_.Help() ? versions_.releases() == releases
                         : !versions_.AwaitRelease(releases, kPatience)) {
  }
}

absl::Status Compactor::Save() {
  unsaved_jobs_ = 0;
  return versions_.SaveAndDeleteObsoleteFiles();
}

}  // namespace widetable::internal
