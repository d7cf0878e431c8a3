#include "compaction/jobs.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "compaction/balance.h"
#include "compaction/core.h"
#include "compaction/policy.h"
#include "compaction/run_writer.h"
#include "model/key_range.h"
#include "model/schema.h"
#include "tablet/slice.h"
#include "tablet/tablet.h"
#include "tablet/view.h"
#include "widetable/byte_range.h"
#include "widetable/statistics.h"

namespace widetable::internal {
namespace {

using Tablets = std::vector<std::shared_ptr<const Tablet>>;

// Replaces the job's tablets with what `change` makes of them. It is given the table as it is by
// now, and the position of the first. If it returns none, nothing changes.
absl::Status Replace(Core& core, const Job& job,
                     absl::FunctionRef<absl::StatusOr<Tablets>(const TableState&, size_t)> change) {
  const std::lock_guard lock(core.tablets_mutex);
  const std::shared_ptr<const View> before = core.ledger.Current();
  const TableState* table = before->Find(job.table.id);
  if (table == nullptr) return absl::OkStatus();
  const size_t position = table->TabletOf(job.tablet->rows.start());
  WT_ASSIGN_OR_RETURN(const Tablets after, change(*table, position));
  if (after.empty()) return absl::OkStatus();
  core.ledger.Edit([&](View& view) {
    TableState* changed = view.Change(job.table.id);
    if (changed == nullptr) return;
    Tablets& tablets = changed->tablets;
    const auto first = tablets.begin() + position;
    const auto last = first + (job.next_tablet != nullptr ? 2 : 1);
    tablets.insert(tablets.erase(first, last), after.begin(), after.end());
    view.PruneRetired(job.table.id);
  });
  return absl::OkStatus();
}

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

absl::StatusOr<Tablets> Split(const Job& job, const Tablet& tablet) {
  std::vector<Mark> cuts;
  if (job.plan.cut) {
    cuts.push_back({*job.plan.cut});
  } else {
    WT_ASSIGN_OR_RETURN(cuts, CutsBySize(tablet, TabletBytes(job.table.rules->schema())));
  }
  Tablets tablets;
  for (size_t i = 0; !cuts.empty() && i <= cuts.size(); ++i) {
    KeyRange range = tablet.range();
    if (i > 0) range.start = cuts[i - 1].key;
    if (i < cuts.size()) range.end = cuts[i].key;
    Tablet part{range.ToOwned()};
    for (const Run& run : tablet.runs) {
      WT_ASSIGN_OR_RETURN(Run clipped, run.Clip(range));
      if (!clipped.slices.empty()) part.runs.push_back(std::move(clipped));
    }
    tablets.push_back(std::make_shared<const Tablet>(std::move(part)));
  }
  return tablets;
}

absl::Status RunSplit(Core& core, const Job& job) {
  Tablets parts;
  WT_RETURN_IF_ERROR(
      Replace(core, job, [&](const TableState& table, size_t position) -> absl::StatusOr<Tablets> {
        WT_ASSIGN_OR_RETURN(parts, Split(job, *table.tablets[position]));
        return parts;
      }));
  for (size_t i = 1; i < parts.size(); ++i) {
    core.monitor.Report(Event::Kind::kSplit, "split a %s tablet of table %s at %s",
                        job.plan.cut ? "busy" : "large", Quote(job.table.name),
                        Quote(parts[i]->rows.start()));
  }
  return absl::OkStatus();
}

absl::Status RunMerge(Core& core, const Job& job) {
  Tablets merged;
  WT_RETURN_IF_ERROR(Replace(core, job, [&](const TableState& table, size_t position) {
    const Tablet& left = *table.tablets[position];
    const Tablet& right = *table.tablets[position + 1];
    if (!MayMerge(table, left, right)) return merged;  // Rules have changed, or a flush has come.
    merged = {std::make_shared<const Tablet>(Merge(left, right))};
    merged[0]->activity->warm = std::max(left.activity->warm, right.activity->warm);
    return merged;
  }));
  if (!merged.empty()) {
    core.monitor.Report(Event::Kind::kMerge, "merged the tablets of table %s that met at %s",
                        Quote(job.table.name), Quote(job.next_tablet->rows.start()));
  }
  return absl::OkStatus();
}

std::span<const Run> InputsOf(const Job& job) {
  return std::span(job.tablet->runs).subspan(job.plan.first, job.plan.count);
}

// Puts `output` in the place of the job's inputs.
absl::Status Install(Core& core, const Job& job, Run output) {
  const std::span<const Run> inputs = InputsOf(job);
  return Replace(core, job, [&](const TableState& table, size_t position) {
    Tablet tablet = *table.tablets[position];
    for (const RowRange& trim : tablet.activity->trims) output.Trim(KeyRange::Of(trim));
    std::erase_if(tablet.runs, [&](const Run& run) {
      return run.order <= inputs.front().order && run.order >= inputs.back().order;
    });
    const auto place =
        std::ranges::find_if(tablet.runs, [&](const Run& run) { return run.order < output.order; });
    if (!output.slices.empty()) tablet.runs.insert(place, std::move(output));
    return Tablets{std::make_shared<const Tablet>(std::move(tablet))};
  });
}

absl::Status RunJoin(Core& core, const Job& job) {
  Run joined = InputsOf(job).front();
  joined.Join(InputsOf(job).back());
  return Install(core, job, std::move(joined));
}

absl::Status RunCompaction(Core& core, const Job& job, const std::atomic<bool>& stop) {
  const std::span<const Run> inputs = InputsOf(job);
  const std::vector<Run>& runs = job.tablet->runs;
  const Run* next = job.plan.first > 0 ? &runs[job.plan.first - 1] : nullptr;
  RunWriter writer(
      core, job.table,
      {.output =
           {{}, inputs.front().order, inputs.front().epoch, inputs.back().oldest_write, job.now},
       .includes_oldest = &inputs.back() == &runs.back(),
       .next_epoch = next != nullptr ? next->epoch : job.memtable_epoch,
       .next_oldest_write = next != nullptr ? next->oldest_write : job.memtable_first_time});
  uint64_t bytes_before = 0;
  for (const Run& run : inputs) {
    writer.inputs().Add(run);
    bytes_before += run.bytes();
  }
  // Files of half a tablet are seldom shared by the halves of a split for long.
  const uint64_t file_bytes = TabletBytes(job.table.rules->schema()) / 2;
  const auto ends_file = [file_bytes](uint64_t bytes, std::string_view /*last*/,
                                      std::string_view /*next*/) { return bytes >= file_bytes; };
  WT_ASSIGN_OR_RETURN(Run output, writer.Write(ends_file, stop));
  const uint64_t bytes = output.bytes();
  WT_RETURN_IF_ERROR(Install(core, job, std::move(output)));

  if (inputs.size() == runs.size()) job.tablet->activity->read_debt = 0;
  core.monitor.compaction_bytes += bytes;
  core.monitor.Report(Event::Kind::kCompaction,
                      "compacted %d run(s) of table %s from %d to %d bytes, because %s",
                      inputs.size(), Quote(job.table.name), bytes_before, bytes, job.plan.reason);
  return absl::OkStatus();
}

}  // namespace

absl::Status RunJob(Core& core, const Job& job, const std::atomic<bool>& stop) {
  if (job.plan.kind == Plan::Kind::kSplit) return RunSplit(core, job);
  if (job.plan.kind == Plan::Kind::kMerge) return RunMerge(core, job);
  return job.plan.kind == Plan::Kind::kJoin ? RunJoin(core, job) : RunCompaction(core, job, stop);
}

}  // namespace widetable::internal
