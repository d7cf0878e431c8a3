#include "storage/compaction/jobs.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "common/model/schema.h"
#include "storage/compaction/balance.h"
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

absl::Status RunCompaction(const Job& job, VersionSet& versions, FileAllocator& files,
                           Monitor& monitor, const std::atomic<bool>& stop) {
  const Reservation& reserved = job.reserved;
  const std::span<const Run> inputs = InputsOf(job);
  const std::vector<Run>& runs = reserved.tablet->runs;
  const Run* next = job.plan.first > 0 ? &runs[job.plan.first - 1] : nullptr;
  RunWriter writer(
      files, reserved.table,
      {.output = {{},
                  inputs.front().order,
                  inputs.front().epoch,
                  inputs.back().oldest_write,
                  reserved.now},
       .includes_oldest = &inputs.back() == &runs.back(),
       .next_epoch = next != nullptr ? next->epoch : reserved.memtable_epoch,
       .next_oldest_write = next != nullptr ? next->oldest_write : reserved.memtable_first_time});
  uint64_t bytes_before = 0;
  for (const Run& run : inputs) {
    writer.inputs().Add(run);
    bytes_before += run.bytes();
  }

  // A tablet splits in the middle. With files of half its size, the two halves share few of them.
  const uint64_t file_bytes = TabletBytes(reserved.table.rules->schema()) / 2;
  const auto ends_file = [file_bytes](uint64_t bytes, std::string_view /*last*/,
                                      std::string_view /*next*/) { return bytes >= file_bytes; };
  WT_ASSIGN_OR_RETURN(Run output, writer.Write(ends_file, stop));
  const uint64_t bytes = output.bytes();
  versions.InstallCompaction(reserved, inputs, std::move(output));

  if (inputs.size() == runs.size()) reserved.activity->read_debt = 0;
  monitor.compaction_bytes += bytes;
  monitor.Report(Event::Kind::kCompaction,
                 "compacted %d run(s) of table %s from %d to %d bytes, because %s", inputs.size(),
                 Quote(reserved.table.name), bytes_before, bytes, job.plan.reason);
  return absl::OkStatus();
}

}  // namespace

absl::Status RunJob(const Job& job, VersionSet& versions, FileAllocator& files, Monitor& monitor,
                    const std::atomic<bool>& stop) {
  switch (job.plan.kind) {
    case Plan::Kind::kSplit:
      return RunSplit(job, versions, monitor);
    case Plan::Kind::kCompact:
      return RunCompaction(job, versions, files, monitor, stop);
    case Plan::Kind::kMerge:
      RunMerge(job, versions, monitor);
      break;
    case Plan::Kind::kJoin:
      RunJoin(job, versions);
      break;
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal
