#include "storage/compaction/job_picker.h"

#include <algorithm>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "common/model/schema.h"
#include "storage/compaction/balance.h"
#include "storage/compaction/file_usage.h"

namespace widetable::internal {
namespace {

struct Candidate {
  const TableState* table;
  size_t position;
  Plan plan;
};

// Takes the most urgent candidates, until their compactions add up to enough work.
std::vector<PickedJob> TakeBatch(std::vector<Candidate> candidates, const FileUsage& usage,
                                 const FileShape& shape) {
  constexpr uint64_t kBatchBytes = 8 << 20;
  constexpr uint64_t kBytesForEachJob = 8 << 10;
  std::ranges::sort(candidates, {}, [](const Candidate& candidate) {
    return std::tuple(SIZE_MAX - candidate.plan.urgency, candidate.table->id(), candidate.position);
  });
  std::vector<PickedJob> jobs;
  std::set<const Tablet*> taken;
  uint64_t bytes = 0;
  for (auto& [table, position, plan] : candidates) {
    const Tablet& tablet = *table->tablets[position];
    const bool with_next = plan.kind == Plan::Kind::kMerge;
    const Tablet* next = with_next ? table->tablets[position + 1].get() : nullptr;
    if (taken.contains(&tablet) || (with_next && taken.contains(next))) continue;
    const std::span<const Run> inputs = plan.kind == Plan::Kind::kCompact
                                            ? std::span(tablet.runs).subspan(plan.first, plan.count)
                                            : std::span<const Run>();
    bytes += kBytesForEachJob;
    for (const Run& run : inputs) bytes += run.bytes();
    if (!jobs.empty() && bytes > kBatchBytes) break;
    taken.insert({&tablet, next});
    // A small tablet can have only so much in each file.
    const uint64_t least_linked =
        std::min<uint64_t>(shape.least_linked_bytes, TabletBytes(table->rules().schema()) / 16);
    std::set<FileId> linkable =
        plan.copies_all_values ? std::set<FileId>() : usage.Linkable(inputs, least_linked);
    jobs.push_back(
        {{table->id(), tablet.rows.start(), with_next}, std::move(plan), std::move(linkable)});
  }
  return jobs;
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

std::vector<PickedJob> PickJobs(const View& view, const ReadTimes& times, const LoadWindows& load,
                                const FileShape& shape, RetryMode retry) {
  if (view.recovering) return {};
  const Timestamp now = times.moment.time;
  const FileUsage usage(view);
  std::vector<Candidate> candidates;
  for (const std::shared_ptr<const TableState>& table : view.tables) {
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
      input.dead_linked_bytes.clear();
      input.keeps_dead_rows = false;
      for (const Run& run : tablet->runs) {
        const FileUsage::DeadBytes dead = usage.DeadBytesOf(run);
        input.dead_bytes.push_back(dead.own);
        input.dead_linked_bytes.push_back(dead.linked);
        input.keeps_dead_rows |= usage.KeepsDeadRows(run);
      }
      input.read_debt = activity.read_debt.load(std::memory_order_relaxed);
      std::optional<Plan> plan;
      if (input.damaged == Sequence{}) plan = PlanForLoad(*table, position, load, now);
      if (!plan) plan = PlanFor(*tablet, input);
      if (plan) candidates.push_back({table.get(), position, *std::move(plan)});
    }
  }
  return TakeBatch(std::move(candidates), usage, shape);
}

}  // namespace widetable::internal
