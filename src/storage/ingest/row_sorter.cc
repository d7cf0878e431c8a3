#include "storage/ingest/row_sorter.h"

#include <algorithm>
#include <utility>

#include "common/base/status.h"
#include "common/model/schema.h"
#include "storage/compaction/output_files.h"

namespace widetable::internal {
namespace {

// All mutations of an ingest count as one commit of its memtable.
constexpr Sequence kOnlyCommit{1};

size_t FanInFor(size_t memtable_bytes) {
  constexpr size_t kBytesForEachRun = 64 << 10;
  return std::clamp<size_t>(memtable_bytes / kBytesForEachRun, 4, 64);
}

}  // namespace

RowSorter::RowSorter(const IngestContext& context, TableId table)
    : context_(context),
      table_(table),
      fan_in_(FanInFor(context.memtables.capacity())),
      memtable_(NewMemtable()) {}

RowSorter::~RowSorter() {
  spill_.reset();
  context_.files.store()->cache().Unreserve(reserved_bytes_);
}

absl::Status RowSorter::Spill(const TableDefinition& table) {
  WT_RETURN_IF_ERROR(AwaitSpill());
  // Other writers may be using all the memtables of the budget, so the cache makes way for these.
  Cache& cache = context_.files.store()->cache();
  const size_t needed = 2 * context_.memtables.capacity();
  if (reserved_bytes_ == 0 && cache.TryReserve(needed, cache.capacity() - cache.capacity() / 4))
    reserved_bytes_ = needed;

  // A single row may have filled it with more than the budget.
  const bool oversized = memtable_->bytes_used() > needed;
  spill_.emplace(context_.long_tasks, [this, table, full = memtable_]() mutable {
    return context_.gate.Pass([&] { return WriteSpill(table, *std::exchange(full, nullptr)); });
  });
  memtable_ = NewMemtable();
  if (oversized) return AwaitSpill();
  context_.executor.Wake();
  return absl::OkStatus();
}

absl::StatusOr<Run> RowSorter::Finish(const TableState& table) {
  WT_RETURN_IF_ERROR(AwaitSpill());
  TableDefinition definition = table.definition;
  definition.retired.clear();
  RunPlan plan = PlanFor(definition);
  plan.memtable = memtable_.get();
  plan.runs = runs_;
  plan.wakes = &context_.executor;
  plan.onto = &table;
  plan.file_bytes = TabletBytes(table.rules().schema()) / 2;

  const size_t part_bytes = context_.files.store()->shape().part_bytes;
  memtable_->rows().Order();
  // Temporary runs are not compressed, so it takes more of them to make a part.
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> cuts,
                      runs_.empty()
                          ? memtable_->rows().Divide(table_, memtable_->bytes_used() / part_bytes)
                          : DivideRuns(runs_, 2 * part_bytes));
  Run run;
  WT_RETURN_IF_ERROR(context_.gate.Pass([&]() -> absl::Status {
    OutputFiles output(context_.files);
    WT_ASSIGN_OR_RETURN(run, WriteRun(plan, cuts, output, context_.tasks));
    return output.Finish();
  }));
  return run;
}

std::shared_ptr<Memtable> RowSorter::NewMemtable() const {
  std::shared_ptr<Memtable> memtable = context_.memtables.Make(kOnlyCommit);
  memtable->Begin({kOnlyCommit, kFirstTime});
  return memtable;
}

absl::Status RowSorter::AwaitSpill() {
  if (!spill_) return absl::OkStatus();
  absl::Status status = spill_->Await();
  spill_.reset();
  return status;
}

// The rows are not committed yet, so retired rules do not apply to them. Their order is a guess,
// which only a salvage without a manifest would use.
RunPlan RowSorter::PlanFor(const TableDefinition& table) const {
  const Sequence next = After(context_.clock.last());
  return {.table = &table,
          .scope = {.output = {{}, next, next, kFirstTime, context_.clock.Peek().trusted},
                    .next_epoch = next,
                    .next_oldest_write = kFirstTime},
          .visible = kLastSequence,
          .stop = &context_.gate.closed()};
}

absl::Status RowSorter::WriteSpill(TableDefinition table, const Memtable& memtable) {
  table.retired.clear();
  RunPlan plan = PlanFor(table);
  plan.memtable = &memtable;
  WT_RETURN_IF_ERROR(AddTemporaryRun(plan, 0));
  plan.memtable = nullptr;
  // A merge needs a buffer for each of its runs, so there may be only so many of one size.
  while (runs_.size() >= fan_in_ && levels_.front() == levels_[fan_in_ - 1]) {
    const std::vector<Run> inputs(runs_.begin(), runs_.begin() + fan_in_);
    const size_t level = levels_.front() + 1;
    runs_.erase(runs_.begin(), runs_.begin() + fan_in_);
    levels_.erase(levels_.begin(), levels_.begin() + fan_in_);
    plan.runs = inputs;
    WT_RETURN_IF_ERROR(AddTemporaryRun(plan, level));
  }
  context_.files.reaper().Sweep();
  return absl::OkStatus();
}

absl::Status RowSorter::AddTemporaryRun(RunPlan plan, size_t level) {
  plan.files.temporary = true;
  OutputFiles output(context_.files, OutputFiles::Mode::kTemporary);
  WT_ASSIGN_OR_RETURN(Run run, WriteRun(plan, {}, output, context_.tasks));
  WT_RETURN_IF_ERROR(output.Finish());
  if (run.slices.empty()) return absl::OkStatus();
  runs_.insert(runs_.begin(), std::move(run));
  levels_.insert(levels_.begin(), level);
  return absl::OkStatus();
}

}  // namespace widetable::internal
