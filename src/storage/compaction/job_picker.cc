#include "storage/compaction/job_picker.h"

#include <algorithm>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "common/model/schema.h"
#include "storage/compaction/balance.h"

namespace widetable::internal {
namespace {

// Not an absl::flat_hash_map, which is left broken if it fails to grow.
using LiveBytes = std::unordered_map<FileId, uint64_t>;

// The run's share of the bytes in its files that no tablet uses. A file's unused bytes are divided
// among the slices that keep it alive, in proportion to their sizes.
uint64_t DeadBytes(const Run& run, const LiveBytes& live_bytes) {
  double dead = 0;
  for (const Slice& slice : run.slices) {
    const auto size = static_cast<double>(slice.file->summary().size);
    const auto live = static_cast<double>(live_bytes.at(slice.file->id()));
    if (size > live && live > 0) dead += (size - live) * static_cast<double>(slice.bytes) / live;
  }
  return static_cast<uint64_t>(dead);
}

bool HasRulesInDoubt(const TableDefinition& table, Timestamp trusted) {
  return std::ranges::any_of(table.retired, [trusted](const RetiredRules& retired) {
    return retired.RestsOnDoubt(trusted);
  });
}

PolicyInput PolicyInputFor(const View& view, const TableState& table, Timestamp now) {
  const Memtable& oldest = *view.memtables.back();
  const std::vector<RetiredRules>& retired = table.definition.retired;
  const Sequence rules_changed = retired.empty() ? Sequence{} : retired.back().change.sequence;
  return {.now = now,
          .horizon = std::min(now, oldest.first_time()),
          .tablet_bytes = TabletBytes(table.rules().schema()),
          .rules_changed = rules_changed,
          .rules_flushed = oldest.first() >= rules_changed,
          .rules_in_doubt = HasRulesInDoubt(table.definition, now)};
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

}  // namespace

size_t MergeableRuns(const TableDefinition& table, const Tablet& tablet, Timestamp trusted) {
  if (!HasRulesInDoubt(table, trusted)) return tablet.runs.size();
  return std::ranges::count_if(
      tablet.runs, [&](const Run& run) { return !table.retired.back().Binds(run.epoch); });
}

std::optional<PickedJob> PickJob(const View& view, const ReadTimes& times, const LoadWindows& load,
                                 RetryMode retry) {
  if (view.recovering) return std::nullopt;
  const Timestamp now = times.moment.time;
  std::optional<PickedJob> best;
  for (const std::shared_ptr<const TableState>& table : view.tables) {
    LiveBytes live_bytes;
    table->ForEachSlice([&](const Slice& slice) { live_bytes[slice.file->id()] += slice.bytes; });
    PolicyInput input = PolicyInputFor(view, *table, times.trusted);
    NoteWarmth(*table, load, now);
    for (size_t position = 0; position < table->tablets.size(); ++position) {
      const std::shared_ptr<const Tablet>& tablet = table->tablets[position];
      TabletActivity& activity = *tablet->activity;
      if (activity.reserved) continue;
      input.damaged = activity.damaged;
      if (retry == RetryMode::kSkipFailing && !activity.retry.Due()) {
        // A bad sector may fail for good, and newer runs must not pile up behind it.
        if (!tablet->HasFailedRun()) continue;
        input.damaged = std::max(activity.damaged, activity.failed);
      }
      input.may_split = tablet->bytes() != activity.unsplittable_bytes;
      input.dead_bytes.clear();
      for (const Run& run : tablet->runs) {
        input.dead_bytes.push_back(DeadBytes(run, live_bytes));
      }
      input.read_debt = activity.read_debt.load(std::memory_order_relaxed);
      std::optional<Plan> plan;
      if (input.damaged == Sequence{}) plan = PlanForLoad(*table, position, load, now);
      if (!plan) plan = PlanFor(*tablet, input);
      if (!plan || (best && best->plan.urgency >= plan->urgency)) continue;
      best = {{table->id(), tablet->rows.start(), plan->kind == Plan::Kind::kMerge},
              *std::move(plan)};
    }
  }
  return best;
}

}  // namespace widetable::internal
