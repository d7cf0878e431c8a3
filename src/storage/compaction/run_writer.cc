#include "storage/compaction/run_writer.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/assert.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/key_range.h"
#include "storage/compaction/hidden_bytes.h"
#include "storage/file/directory.h"
#include "storage/read/fold.h"
#include "storage/read/row_fold.h"
#include "storage/sstable/file_writer.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/table_definition.h"
#include "storage/version/tablet.h"
#include "storage/version/version_set.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

namespace {

// The end of a run, which another thread may write to files of its own.
class RunPart {
 public:
  RunPart(const RunPlan& plan, const KeyRange& keys, const OutputFiles& like, TaskPool& helpers,
          bool syncs)
      : range(keys),
        task(helpers, [this, &plan, &files = like.allocator(), mode = like.mode(), syncs] {
          OutputFiles output(files, mode);
          RunWriter writer(plan, output);
          WT_RETURN_IF_ERROR(writer.Write(range));
          WT_ASSIGN_OR_RETURN(run, writer.Finish());
          if (syncs) return output.Finish();
          WT_ASSIGN_OR_RETURN(unsynced, output.HandOver());
          return absl::OkStatus();
        }) {}

  const KeyRange range;
  Run run;
  OutputFiles::Unsynced unsynced;
  TaskPool::Task task;
};

}  // namespace

absl::StatusOr<Run> WriteRun(const RunPlan& plan, std::span<const std::string> cuts,
                             OutputFiles& output, TaskPool& helpers) {
  const auto end_of = [&](size_t part) {
    return part < cuts.size() ? std::optional<std::string_view>(cuts[part]) : std::nullopt;
  };
  // A helper may be a throttled writer, whose caller is waiting, so it leaves its syncs to this
  // thread. That keeps its files open meanwhile, and so is only for a few parts.
  constexpr size_t kMostPartsUnsynced = 16;
  const bool helpers_sync = cuts.size() > kMostPartsUnsynced;
  std::deque<RunPart> parts;
  for (size_t i = 0; i < cuts.size(); ++i)
    parts.emplace_back(plan, KeyRange{cuts[i], end_of(i + 1)}, output, helpers, helpers_sync);
  if (plan.wakes != nullptr && !parts.empty()) plan.wakes->Wake();
  // Helpers take parts from the back. So this thread goes on in the same file until it meets them.
  RunWriter writer(plan, output);
  WT_RETURN_IF_ERROR(writer.Write({"", end_of(0)}));
  for (; !parts.empty() && parts.front().task.TakeBack(); parts.pop_front()) {
    WT_RETURN_IF_ERROR(writer.Write(parts.front().range));
  }
  WT_ASSIGN_OR_RETURN(Run run, writer.Finish());
  for (RunPart& part : parts) {
    WT_RETURN_IF_ERROR(part.task.Await());
    output.Adopt(std::move(part.unsynced));
    run.slices.insert(run.slices.end(), part.run.slices.begin(), part.run.slices.end());
  }
  return run;
}

RunWriter::RunWriter(const RunPlan& plan, OutputFiles& output)
    : plan_(plan),
      output_(output),
      run_(plan.scope.output),
      rules_(ChooseRules()),
      inputs_(/*reversed=*/false, /*families=*/nullptr, context_),
      row_(rules_, context_) {}

FoldRules RunWriter::ChooseRules() {
  const MergeScope& scope = plan_.scope;
  const TableDefinition& table = *plan_.table;
  // Retired rules can be applied permanently only if the inputs include every source that is
  // subject to them.
  const Sequence reach = scope.includes_oldest ? scope.next_epoch : run_.epoch;
  const auto pending = std::ranges::find_if(table.retired, [&](const RetiredRules& retired) {
    return retired.Binds(reach) ||
           (retired.Binds(run_.epoch) && retired.RestsOnDoubt(run_.written));
  });
  const std::span<const RetiredRules> applied(table.retired.begin(), pending);
  if (!applied.empty()) run_.epoch = std::max(run_.epoch, applied.back().change.sequence);

  const bool current = pending == table.retired.end();
  const Timestamp now = current ? run_.written : std::min(run_.written, pending->change.time);
  return {.retired = applied,
          .rules = current ? table.rules.get() : pending->rules.get(),
          .time = {now, std::min(now, scope.next_oldest_write)},
          .tombstones = scope.includes_oldest ? Tombstones::kDrop : Tombstones::kKeep,
          .outdated = !current};
}

absl::Status RunWriter::Write(const KeyRange& range) {
  // With no family left, nothing older is visible either, so not even tombstones are needed.
  if (rules_.rules->families().empty()) return absl::OkStatus();
  KeyRange rest = range;
  for (const KeyRange& left_out : Overlapping(plan_.left_out, range)) {
    WT_RETURN_IF_ERROR(WriteRows({rest.start, left_out.start}));
    if (!left_out.end) return absl::OkStatus();
    rest.start = *left_out.end;
  }
  return WriteRows(rest);
}

absl::StatusOr<Run> RunWriter::Finish() {
  if (file_ != nullptr) WT_RETURN_IF_ERROR(EndFile());
  return std::move(run_);
}

absl::Status RunWriter::WriteRows(const KeyRange& range) {
  if (range.empty()) return absl::OkStatus();
  inputs_.Reset(range);
  if (plan_.memtable != nullptr) inputs_.Add(*plan_.memtable, plan_.table->id, plan_.visible);
  for (const Run& run : plan_.runs) inputs_.Add(run);
  while (inputs_.Next(row_)) {
    if (plan_.stop != nullptr && plan_.stop->load(std::memory_order_relaxed))
      return DatabaseClosed();
    WT_RETURN_IF_ERROR(WriteRow());
  }
  return context_.status;
}

absl::Status RunWriter::WriteRow() {
  const bool deletes_row = row_.deletes_row() && rules_.tombstones == Tombstones::kKeep;
  const Fragment* plain = row_.Plain();
  EntryCursor* entries = plain == nullptr ? &row_.Open() : nullptr;
  if (entries != nullptr && !entries->valid() && !deletes_row) return context_.status;

  // A file with its rows out of order would pass its checksums, and give wrong answers.
  WT_ENSURE(last_key_ < row_.key());
  WT_RETURN_IF_ERROR(MakeRoomFor(row_.key()));
  last_key_ = row_.key();
  if (plain == nullptr || !file_->TryAddPlainRow(row_.key(), deletes_row, *plain, context_)) {
    file_->AddRow(row_.key(), deletes_row, entries != nullptr ? *entries : row_.Open(), context_);
  }
  return context_.ok() ? file_->status() : context_.status;
}

// Makes sure that there is an open file and slice that the row may go to.
absl::Status RunWriter::MakeRoomFor(std::string_view key) {
  // A file that tablets share stays on disk until the last of them has merged its part. So a file
  // ends with a tablet, unless it is too small to be worth a sync of its own.
  constexpr uint64_t kLeastFileBytes = 1 << 20;
  const bool new_tablet = plan_.onto != nullptr && (last_key_.empty() || !tablet_.EndsAfter(key));
  if (new_tablet) tablet_ = plan_.onto->tablets[plan_.onto->TabletOf(key)]->range();
  if (file_ != nullptr) {
    if (file_->size() >=
        (new_tablet ? std::min(kLeastFileBytes, plan_.file_bytes) : plan_.file_bytes)) {
      WT_RETURN_IF_ERROR(EndFile());
    } else if (new_tablet) {
      EndSlice();
    } else {
      return absl::OkStatus();
    }
  }
  if (file_ == nullptr) {
    WT_ASSIGN_OR_RETURN(file_, output_.Start(*rules_.rules, plan_.files));
  }
  slices_.push_back({std::string(key)});
  return absl::OkStatus();
}

void RunWriter::EndSlice() {
  OpenSlice& slice = slices_.back();
  slice.end = Successor(last_key_);
  slice.cell_bytes = file_->cell_bytes();
  slice.large_value_bytes = file_->large_value_bytes();
}

absl::Status RunWriter::EndFile() {
  EndSlice();
  const auto older_runs = [this](std::string_view key) -> std::span<const Run> {
    return plan_.onto != nullptr ? plan_.onto->tablets[plan_.onto->TabletOf(key)]->runs
                                 : plan_.older;
  };
  FileLabel label{*plan_.table, run_.order, run_.epoch};
  if (!plan_.files.linkable.empty())
    label.below = plan_.older.empty() ? Sequence{} : plan_.older.front().order;
  const std::shared_ptr<const SortedFile> file =
      file_->Finish(plan_.files.temporary ? "" : label.Encode(),
                    MeasureHiddenBytes(file_->tombstones(), older_runs));
  WT_RETURN_IF_ERROR(std::exchange(file_, nullptr)->status());
  const FileSummary& summary = file->summary();
  uint64_t start = 0;
  for (OpenSlice& slice : slices_) {
    const uint64_t end = &slice == &slices_.back()
                             ? summary.total_bytes()
                             : static_cast<uint64_t>(summary.StoredBytes(slice.cell_bytes)) +
                                   slice.large_value_bytes;
    run_.slices.push_back(
        {file, std::move(slice.start), std::move(slice.end), std::max(end, start + 1) - start});
    start = end;
  }
  slices_.clear();
  return absl::OkStatus();
}

}  // namespace widetable::internal
