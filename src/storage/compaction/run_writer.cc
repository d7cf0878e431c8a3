#include "storage/compaction/run_writer.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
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

RunWriter::RunWriter(FileAllocator& files, const TableDefinition& table, const MergeScope& scope)
    : files_(files),
      table_(table),
      run_(scope.output),
      rules_(ChooseRules(scope)),
      inputs_(/*reversed=*/false, /*families=*/nullptr, context_),
      row_(rules_, context_) {}

FoldRules RunWriter::ChooseRules(const MergeScope& scope) {
  // Retired rules can be applied permanently only if the inputs include every source that is
  // subject to them.
  const Sequence reach = scope.includes_oldest ? scope.next_epoch : run_.epoch;
  const auto pending = std::ranges::find_if(table_.retired, [&](const RetiredRules& retired) {
    return retired.Binds(reach) ||
           (retired.Binds(run_.epoch) && retired.RestsOnDoubt(run_.written));
  });
  const std::span<const RetiredRules> applied(table_.retired.begin(), pending);
  if (!applied.empty()) run_.epoch = std::max(run_.epoch, applied.back().change.sequence);

  const bool current = pending == table_.retired.end();
  const Timestamp now = current ? run_.written : std::min(run_.written, pending->change.time);
  return {.retired = applied,
          .rules = current ? table_.rules.get() : pending->rules.get(),
          .time = {now, std::min(now, scope.next_oldest_write)},
          .tombstones = scope.includes_oldest ? Tombstones::kDrop : Tombstones::kKeep,
          .outdated = !current};
}

absl::StatusOr<Run> RunWriter::Write(FileEnd ends_file, const std::atomic<bool>& stop) {
  // With no family left, nothing older is visible either, so not even tombstones are needed.
  while (!rules_.rules->families().empty() && inputs_.Next(row_)) {
    if (stop.load(std::memory_order_relaxed)) return DatabaseClosed();
    if (file_ != nullptr && ends_file(file_->size(), last_key_, row_.key()))
      WT_RETURN_IF_ERROR(EndFile());
    WT_RETURN_IF_ERROR(WriteRow());
  }
  WT_RETURN_IF_ERROR(context_.status);
  if (file_ != nullptr) WT_RETURN_IF_ERROR(EndFile());
  return std::move(run_);
}

absl::Status RunWriter::WriteRow() {
  const bool deletes_row = row_.deletes_row() && rules_.tombstones == Tombstones::kKeep;
  const Fragment* plain = row_.Plain();
  EntryCursor* entries = plain == nullptr ? &row_.Open() : nullptr;
  if (entries != nullptr && !entries->valid() && !deletes_row) return context_.status;

  // A file with its rows out of order would pass its checksums, and give wrong answers.
  WT_ENSURE(last_key_ < row_.key());
  if (file_ == nullptr) WT_RETURN_IF_ERROR(StartFile());
  last_key_ = row_.key();
  if (plain == nullptr || !file_->TryAddPlainRow(row_.key(), deletes_row, *plain, context_)) {
    file_->AddRow(row_.key(), deletes_row, entries != nullptr ? *entries : row_.Open(), context_);
  }
  return context_.ok() ? file_->status() : context_.status;
}

absl::Status RunWriter::StartFile() {
  first_key_ = row_.key();
  WT_ASSIGN_OR_RETURN(
      file_, FileWriter::Create(files_.store(), files_.NewFile(FileKind::kRows), *rules_.rules));
  return absl::OkStatus();
}

absl::Status RunWriter::EndFile() {
  WT_ASSIGN_OR_RETURN(const std::shared_ptr<const SortedFile> file,
                      file_->Finish(FileLabel{table_, run_.order, run_.epoch}.Encode()));
  file_.reset();
  run_.slices.push_back({file, first_key_, Successor(last_key_), file->summary().size});
  return absl::OkStatus();
}

}  // namespace widetable::internal
