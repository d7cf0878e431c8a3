#include "storage/compaction/jobs.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/schema.h"
#include "storage/compaction/balance.h"
#include "storage/compaction/output_files.h"
#include "storage/compaction/run_writer.h"

namespace widetable::internal {
namespace {

absl::StatusOr<std::vector<Mark>> CutsBySize(const Tablet& tablet, uint64_t tablet_bytes) {
  // In two, unless the halves would soon be too large again.
  const uint64_t bytes = tablet.bytes();
  const uint64_t parts = std::max<uint64_t>(2, bytes / (tablet_bytes - tablet_bytes / 3) + 1);
  const uint64_t spacing = bytes / parts;
  WT_ASSIGN_OR_RETURN(std::vector<Mark> cuts, tablet.Divide(spacing, /*at_least_one=*/true));
  if (cuts.size() > 1 && bytes - cuts.back().bytes < spacing / 4) cuts.pop_back();
  if (cuts.empty()) tablet.activity->unsplittable_bytes = bytes;
  return cuts;
}

absl::Status RunSplit(const Job& job, VersionSet& versions, Monitor& monitor) {
  const TableDefinition& table = job.reserved.table;
  std::vector<Mark> cuts;
  if (job.plan.cut) {
    cuts.push_back({*job.plan.cut});
  } else {
    WT_ASSIGN_OR_RETURN(cuts, CutsBySize(*job.reserved.tablet, TabletBytes(table.rules->schema())));
  }
  WT_ASSIGN_OR_RETURN(const bool split, versions.InstallSplit(job.reserved, cuts));
  if (!split) return absl::OkStatus();
  for (const Mark& cut : cuts) {
    monitor.Report(Event::Kind::kSplit, "split a %s tablet of table %s at %s",
                   job.plan.cut ? "busy" : "large", Quote(table.name), Quote(cut.key));
  }
  return absl::OkStatus();
}

// Null if rules have changed, or a flush has come, since the merge was planned.
std::shared_ptr<const Tablet> MergeIfFit(const TableState& table, const Tablet& left,
                                         const Tablet& right) {
  if (!MayMerge(table, left, right)) return nullptr;
  auto merged = std::make_shared<const Tablet>(Merge(left, right));
  merged->activity->warm = std::max(left.activity->warm, right.activity->warm);
  return merged;
}

void RunMerge(const Job& job, VersionSet& versions, Monitor& monitor) {
  if (!versions.InstallMerge(job.reserved, MergeIfFit)) return;
  monitor.Report(Event::Kind::kMerge, "merged the tablets of table %s that met at %s",
                 Quote(job.reserved.table.name), Quote(job.reserved.next_tablet->rows.start()));
}

std::span<const Run> InputsOf(const Job& job) {
  return std::span(job.reserved.tablet->runs).subspan(job.plan.first, job.plan.count);
}

void RunJoin(const Job& job, VersionSet& versions) {
  Run joined = InputsOf(job).front();
  joined.Join(InputsOf(job).back());
  versions.InstallCompaction(job.reserved, InputsOf(job), std::move(joined));
}

uint64_t InputBytes(const Job& job) {
  uint64_t bytes = 0;
  for (const Run& run : InputsOf(job)) bytes += run.bytes();
  return bytes;
}

absl::StatusOr<Run> WriteOutput(const Job& job, const JobContext& context, OutputFiles& output) {
  const Reservation& reserved = job.reserved;
  const std::span<const Run> inputs = InputsOf(job);
  const std::vector<Run>& runs = reserved.tablet->runs;
  const Run* next = job.plan.first > 0 ? &runs[job.plan.first - 1] : nullptr;
  const RunPlan plan{
      .table = &reserved.table,
      .scope = {.output = {{},
                           inputs.front().order,
                           inputs.front().epoch,
                           inputs.back().oldest_write,
                           reserved.now},
                .includes_oldest = &inputs.back() == &runs.back(),
                .next_epoch = next != nullptr ? next->epoch : reserved.memtable_epoch,
                .next_oldest_write =
                    next != nullptr ? next->oldest_write : reserved.memtable_first_time},
      .runs = inputs,
      .older = std::span(runs).subspan(job.plan.first + job.plan.count),
      // A tablet splits in the middle. With files of half its size, the two halves share few of
      // them.
      .file_bytes = TabletBytes(reserved.table.rules->schema()) / 2,
      .files = {.linkable = job.linkable},
      .stop = &context.stop};
  // A compaction that leaves the values where they are has too little work to divide.
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> cuts,
                      DivideRuns(job.linkable.empty() ? inputs : inputs.first(0),
                                 context.files.store()->shape().part_bytes));
  return WriteRun(plan, cuts, output, context.helpers);
}

void InstallOutput(const Job& job, Run output, const JobContext& context) {
  const Reservation& reserved = job.reserved;
  const std::span<const Run> inputs = InputsOf(job);
  const uint64_t bytes = output.bytes();
  uint64_t written = 0;
  for (const Slice& slice : output.slices) written += slice.file->summary().size;
  // The linked files keep what the inputs had of garbage, so its time to go is not put off.
  if (!job.linkable.empty())
    output.written = std::ranges::min_element(inputs, {}, &Run::written)->written;
  context.versions.InstallCompaction(reserved, inputs, std::move(output));
  if (inputs.size() == reserved.tablet->runs.size()) reserved.activity->read_debt = 0;
  context.monitor.compaction_bytes += written;
  context.monitor.Report(
      Event::Kind::kCompaction, "compacted %d run(s) of table %s from %d to %d bytes, because %s",
      inputs.size(), Quote(reserved.table.name), InputBytes(job), bytes, job.plan.reason);
}

absl::Status RunCompaction(const Job& job, const JobContext& context) {
  OutputFiles files(context.files);
  WT_ASSIGN_OR_RETURN(Run output, WriteOutput(job, context, files));
  WT_RETURN_IF_ERROR(files.Finish());
  InstallOutput(job, std::move(output), context);
  return absl::OkStatus();
}

absl::Status RunJob(const Job& job, const JobContext& context) {
  switch (job.plan.kind) {
    case Plan::Kind::kSplit:
      return RunSplit(job, context.versions, context.monitor);
    case Plan::Kind::kCompact:
      return RunCompaction(job, context);
    case Plan::Kind::kMerge:
      RunMerge(job, context.versions, context.monitor);
      break;
    case Plan::Kind::kJoin:
      RunJoin(job, context.versions);
      break;
  }
  return absl::OkStatus();
}

bool IsSmallCompaction(const Job& job) {
  return job.plan.kind == Plan::Kind::kCompact && InputBytes(job) < OutputFiles::kSmallBytes;
}

// Runs the small compactions into shared files. Damaged input fails only its own job. Any other
// failure may have spoiled those files, and is returned for all.
absl::Status RunSmallCompactions(std::span<Job> jobs, const JobContext& context) {
  OutputFiles files(context.files, OutputFiles::Mode::kPacked);
  std::vector<std::pair<const Job*, Run>> outputs;
  for (Job& job : jobs) {
    if (!IsSmallCompaction(job)) continue;
    absl::StatusOr<Run> output = WriteOutput(job, context, files);
    job.status = output.status();
    if (absl::IsDataLoss(job.status)) continue;
    WT_RETURN_IF_ERROR(job.status);
    outputs.emplace_back(&job, *std::move(output));
  }
  WT_RETURN_IF_ERROR(files.Finish());
  for (auto& [job, output] : outputs) InstallOutput(*job, std::move(output), context);
  return absl::OkStatus();
}

}  // namespace

void RunJobs(std::span<Job> jobs, const JobContext& context) noexcept {
  // A job that has failed before runs alone, so that a bad sector cannot hold up the others.
  const auto others =
      std::ranges::partition(jobs, [](const Job& job) { return !job.failed_before; });
  const std::span<Job> sound(jobs.begin(), others.begin());
  const bool pack = std::cmp_greater_equal(std::ranges::count_if(sound, IsSmallCompaction),
                                           context.files.store()->shape().least_packed_files);
  const absl::Status packed =
      pack ? CatchOutOfMemory([&] { return RunSmallCompactions(sound, context); })
           : absl::OkStatus();
  for (size_t i = 0; i < jobs.size(); ++i) {
    Job& job = jobs[i];
    job.status.Update(pack && i < sound.size() && IsSmallCompaction(job)
                          ? packed
                          : CatchOutOfMemory([&] { return RunJob(job, context); }));
  }
}

}  // namespace widetable::internal
