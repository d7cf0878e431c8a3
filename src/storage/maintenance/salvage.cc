// A salvage replaces each file with a copy of its sound rows. The tablets and runs stay as they
// were, so a row that no gap touches is folded from the same sources as before.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "common/model/key_range.h"
#include "storage/changes/stream_table.h"
#include "storage/engine/environment.h"
#include "storage/engine/recovery.h"
#include "storage/file/directory.h"
#include "storage/indexing/index_table.h"
#include "storage/maintenance/bad_sectors.h"
#include "storage/maintenance/destination.h"
#include "storage/maintenance/file_check.h"
#include "storage/maintenance/file_rescue.h"
#include "storage/maintenance/maintenance.h"
#include "storage/maintenance/remains.h"
#include "storage/maintenance/source.h"
#include "storage/read/row_fold.h"
#include "storage/read/row_merger.h"
#include "storage/sstable/file_store.h"
#include "storage/sstable/file_summary.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/slice.h"
#include "storage/version/table_definition.h"
#include "storage/version/tablet.h"
#include "storage/version/view.h"
#include "widetable/byte_range.h"
#include "widetable/maintenance.h"
#include "widetable/timestamp.h"

namespace widetable::internal {
namespace {

// The rows in `range` at `time`, up to `most`.
absl::StatusOr<uint64_t> CountRows(const TableState& table, const KeyRange& range, Timestamp time,
                                   uint64_t most) {
  ReadContext context{.fill_cache = false};
  RowMerger merger(/*reversed=*/false, /*families=*/nullptr, context);
  RowFold row(FoldRules::ForReading(table.definition, time), context);
  uint64_t count = 0;
  for (const std::shared_ptr<const Tablet>& tablet : table.tablets) {
    if (!range.Overlaps(tablet->range())) continue;
    merger.Reset(range);
    for (const Run& run : tablet->runs) merger.Add(run);
    while (count < most && merger.Next(row)) count += row.Open().valid() ? 1 : 0;
  }
  WT_RETURN_IF_ERROR(context.status);
  return count;
}

// Keeps the newest definition of each table. The newest file need not have it, because a compaction
// labels its output with the definition that it started with.
void KeepLatest(const TableDefinition& table, std::map<TableId, TableDefinition>& definitions) {
  // Within one revision, definitions differ only in how many retired rules have been pruned. Prefer
  // the one with the most, since an old file may still need them.
  const auto rank = [](const TableDefinition& definition) {
    return std::pair(definition.revision, definition.retired.size());
  };
  TableDefinition& kept = definitions.try_emplace(table.id, table).first->second;
  if (rank(table) > rank(kept)) kept = table;
}

// A sorted file that was found without a manifest, and the copy of its sound rows.
struct FoundFile {
  std::shared_ptr<const SortedFile> original;
  RescuedFile copy;
  std::pair<Sequence, FileId> age;
};

// A data file that is kept for its large values still has its old rows too. This cuts out those
// that a compaction has replaced, or their deleted cells would return and their sums count twice.
std::vector<Slice> CurrentParts(const FoundFile& file, std::span<const FoundFile* const> linking) {
  const FileLabel& own = *file.copy.label;
  std::vector<KeyRange> replaced;
  for (const FoundFile* other : linking) {
    const FileLabel& label = *other->copy.label;
    if (label.table.id == own.table.id && label.below && *label.below < own.order &&
        own.order <= label.order && other->copy.gaps.empty()) {
      replaced.push_back(other->copy.rows->range());
    }
  }
  Run run{.slices = {*file.copy.rows}};
  run.Trim(Unite(std::move(replaced)));
  return std::move(run.slices);
}

class Salvager {
 public:
  Salvager(StoredDatabase& source, Directory target)
      : source_(source), target_(std::move(target)) {}

  absl::StatusOr<SalvageReport> Salvage() && {
    absl::Status status = LoadManifest(source_);
    if (!IsUnreadable(status)) WT_RETURN_IF_ERROR(status);
    if (status.ok()) status = CheckManifestIsCurrent(source_);
    WT_RETURN_IF_ERROR(status.ok() ? FollowManifest() : DoWithoutManifest(status));

    if (!doubt_.ok())
      ConfineToSchemas(source_.view, {source_.last.sequence, source_.trusted_time()});
    WT_ASSIGN_OR_RETURN(View view, destination_->FlushSource());
    // Release the rescued files that the flush made obsolete, so that they are deleted.
    source_.view = {};
    if (!doubt_.ok()) Reconcile(view);
    for (const std::shared_ptr<const TableState>& table : view.tables) {
      if (!table->definition.is_stream()) WT_RETURN_IF_ERROR(Report(*table));
    }
    const auto damaged = [&](TableId table) { return !gaps_[table].empty(); };
    report_.stopped_streams = StopBrokenStreams(view, damaged);
    report_.emptied_indexes = EmptyBrokenIndexes(view, damaged);
    WT_RETURN_IF_ERROR(destination_->Finish(view));
    std::ranges::sort(report_.damage, {}, [](const DamagedRange& range) {
      return std::tuple(std::string_view(range.table), range.rows.start(), range.rows.end());
    });
    return std::move(report_);
  }

 private:
  absl::Status FollowManifest() {
    absl::Status status = Replay(source_);
    report_.dropped_log_bytes = source_.dropped_tail.bytes;
    if (status.ok()) status = CheckTableNames(source_);
    if (status.ok()) status = CheckControlFiles(source_.directory);
    if (!status.ok()) {
      WT_RETURN_IF_ERROR(DoubtEverything(status));
      WT_RETURN_IF_ERROR(ReplayRemains(source_));
    }
    WT_RETURN_IF_ERROR(destination_.emplace(target_, source_, FileId{1}).Begin());
    for (std::shared_ptr<const TableState>& table : source_.view.tables) {
      WT_ASSIGN_OR_RETURN(table, RescueTable(*table));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<const TableState>> RescueTable(TableState table) {
    std::map<FileId, RescuedFile> files;
    for (std::shared_ptr<const Tablet>& shared : table.tablets) {
      Tablet tablet = *shared;
      for (Run& run : tablet.runs) {
        for (const Slice& slice : std::exchange(run.slices, {})) {
          const auto [file, is_new] = files.try_emplace(slice.file->id());
          if (is_new) {
            WT_ASSIGN_OR_RETURN(file->second, RescueFile(*slice.file, table.id(), *destination_));
          }
          AddGaps(table.id(), file->second, slice.range());
          if (!file->second.rows) continue;
          WT_ASSIGN_OR_RETURN(std::optional<Slice> part, Clip(*file->second.rows, slice.range()));
          if (part) run.slices.push_back(*std::move(part));
        }
      }
      std::erase_if(tablet.runs, [](const Run& run) { return run.slices.empty(); });
      shared = std::make_shared<const Tablet>(std::move(tablet));
    }
    return std::make_shared<const TableState>(std::move(table));
  }

  // The files' labels tell their tables and their ages, but not which of their rows were dropped or
  // have been compacted into another file.
  absl::Status DoWithoutManifest(const absl::Status& cause) {
    WT_RETURN_IF_ERROR(DoubtEverything(cause));
    WT_ASSIGN_OR_RETURN(Remains remains, FindRemains(source_.directory));
    source_.manifest = {.database = remains.database, .view = {.logs = remains.logs}};
    source_.store = std::make_shared<FileStore>(source_.directory, remains.database, source_.shape,
                                                source_.budget.cache_bytes);
    WT_ASSIGN_OR_RETURN(const auto found, FindSortedFiles(remains, source_.store));
    for (const absl::Status& status : remains.unreadable) LoseUnknownRows(status);
    WT_RETURN_IF_ERROR(destination_.emplace(target_, source_, FileId{1}).Begin());

    View& view = source_.manifest.view;
    std::map<TableId, TableDefinition> definitions;
    std::vector<FoundFile> files;
    for (const std::shared_ptr<const SortedFile>& sorted : found) {
      WT_ASSIGN_OR_RETURN(RescuedFile file, RescueFile(*sorted, std::nullopt, *destination_));
      if (!file.label) {
        LoseUnknownRows(file.gaps.front().cause);
        continue;
      }
      KeepLatest(file.label->table, definitions);
      // An obsolete file may link to one that has rightly been deleted.
      for (Gap& gap : file.gaps) {
        gap.cause = absl::DataLossError(
            Sprintf("%s. Nothing tells whether that file was in use, because %s",
                    gap.cause.message(), cause.message()));
      }
      AddGaps(file.label->table.id, file, {});
      if (!file.rows) continue;
      const std::pair age(file.label->order, file.rows->file->id());
      files.push_back({sorted, std::move(file), age});
    }
    for (auto& [id, definition] : definitions) view.Define(std::move(definition));
    std::ranges::sort(files, {}, &FoundFile::age);
    std::map<FileId, std::vector<const FoundFile*>> linking;
    for (const FoundFile& file : files) {
      for (const auto& linked : file.original->linked()) linking[linked->id()].push_back(&file);
    }
    for (const FoundFile& file : files) {
      const FileLabel& label = *file.copy.label;
      for (Slice& part : CurrentParts(file, linking[file.original->data()->id()])) {
        AddNewestFile(*view.Change(label.table.id), label, std::move(part));
      }
    }
    files.clear();
    absl::Status status = ReplayRemains(source_);
    view = {};
    return status;
  }

  // For the loss of a commit or of the manifest, which may have changed any row of any table.
  absl::Status DoubtEverything(const absl::Status& cause) {
    if (!IsUnreadable(cause)) return cause;
    doubt_ = absl::DataLossError(cause.message());
    LoseUnknownRows(cause);
    return absl::OkStatus();
  }

  void LoseUnknownRows(const absl::Status& cause) {
    report_.damage.push_back({.cause = absl::DataLossError(cause.message())});
  }

  void AddGaps(TableId table, const RescuedFile& file, const KeyRange& in_use) {
    for (const Gap& gap : file.gaps) {
      const KeyRange rows = KeyRange::Of(gap.rows).Intersect(in_use);
      if (!rows.empty()) gaps_[table].push_back({rows.ToOwned(), gap.cause});
    }
  }

  absl::Status Report(const TableState& table) {
    WT_ASSIGN_OR_RETURN(const uint64_t rows,
                        CountRows(table, {}, source_.trusted_time(), UINT64_MAX));
    report_.rows_copied += rows;
    std::vector<Gap>& gaps = gaps_[table.id()];
    if (!doubt_.ok()) gaps.insert(gaps.begin(), {RowRange::All(), doubt_});
    for (const Gap& gap : gaps) {
      WT_ASSIGN_OR_RETURN(const uint64_t left,
                          CountRows(table, KeyRange::Of(gap.rows), source_.trusted_time(), 1));
      report_.damage.push_back(
          {table.definition.name, gap.rows,
           left > 0 ? DamagedRange::Outcome::kInDoubt : DamagedRange::Outcome::kLost, gap.cause});
    }
    return absl::OkStatus();
  }

  StoredDatabase& source_;
  const Directory target_;
  std::optional<Destination> destination_;
  absl::Status doubt_;
  std::map<TableId, std::vector<Gap>> gaps_;
  SalvageReport report_;
};

}  // namespace

absl::StatusOr<SalvageReport> Salvage(const std::filesystem::path& directory,
                                      const std::filesystem::path& destination,
                                      const Environment& environment) {
  WT_ASSIGN_OR_RETURN(Directory target, Directory::At(environment.file_system, destination));
  WT_RETURN_IF_ERROR(Destination::CheckVacant(target));
  Environment tolerant = environment;
  tolerant.file_system = PassingOverBadSectors(environment.file_system);
  WT_ASSIGN_OR_RETURN(StoredDatabase source, LockSource(directory, tolerant));
  return Salvager(source, std::move(target)).Salvage();
}

}  // namespace widetable::internal

namespace widetable {

absl::StatusOr<SalvageReport> Salvage(const std::filesystem::path& directory,
                                      const std::filesystem::path& destination) {
  return internal::CatchOutOfMemory([&] { return internal::Salvage(directory, destination, {}); });
}

}  // namespace widetable
