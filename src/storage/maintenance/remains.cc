#include "storage/maintenance/remains.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/model/moment.h"
#include "storage/commit/commit_record.h"
#include "storage/engine/recovery.h"
#include "storage/file/directory.h"
#include "storage/file/file_system.h"
#include "storage/file/format.h"
#include "storage/maintenance/file_check.h"
#include "storage/maintenance/source.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/file_summary.h"
#include "storage/sstable/frame_reader.h"
#include "storage/version/manifest.h"
#include "storage/version/slice.h"
#include "storage/version/table_definition.h"
#include "storage/version/tablet.h"
#include "storage/version/view.h"
#include "storage/wal/log_format.h"

namespace widetable::internal {
namespace {

absl::StatusOr<std::pair<DatabaseId, DataFile::Seal>> IdentifyRows(const Directory& directory,
                                                                   FileName name) {
  WT_ASSIGN_OR_RETURN(const uint64_t size, directory.SizeOf(name.ToString()));
  WT_ASSIGN_OR_RETURN(const Footer footer, ReadFooter(directory, name, size));
  return std::pair(footer.identity.database, DataFile::Seal{size, footer.fingerprint});
}

// Nothing if it has no header that vouches for it.
absl::StatusOr<std::optional<DatabaseId>> IdentifyLog(const Directory& directory, FileName name) {
  const std::string path = directory.PathOf(name);
  WT_ASSIGN_OR_RETURN(const auto file, directory.file_system->Open(path));
  std::string header(kLogHeaderBytes, '\0');
  WT_RETURN_IF_ERROR(file->ReadAt(0, header).status());
  const auto database =
      LoadFixed<DatabaseId>(header.data() + kLogMagic.size() + sizeof(kFormatVersion));
  WT_ASSIGN_OR_RETURN(const bool vouched, HasLogHeader(path, {database, name.id}, header));
  return vouched ? std::optional(database) : std::nullopt;
}

absl::Status ReplayIntactRecords(std::string_view path, FileIdentity log, std::string_view contents,
                                 StoredDatabase& source) {
  View& view = source.view;
  bool has_memtable = false;
  for (uint64_t offset = kLogHeaderBytes; offset < contents.size();) {
    const std::optional<RecordHeader> header = RecordHeader::Load(log, contents, offset);
    const std::string_view payload =
        header ? contents.substr(offset + kRecordHeaderBytes, header->payload_size) : "";
    if (!header || Hash(payload) != header->payload_hash) {
      ++offset;
      continue;
    }
    offset += kRecordHeaderBytes + payload.size();
    const Moment commit = header->commit;
    if (commit.sequence <= source.last.sequence || Number(commit.sequence) >= INT64_MAX) continue;
    if (!std::exchange(has_memtable, true)) {
      view.memtables.insert(view.memtables.begin(), source.memtables.Make(commit.sequence));
    }
    source.last = {commit.sequence, std::max(source.last.time, commit.time)};
    absl::Status status = ReplayCommit(path, {commit, source.trusted_time(), payload}, view);
    if (!status.ok() && !absl::IsDataLoss(status)) return status;  // A malformed one is left out.
  }
  return absl::OkStatus();
}

// Of two tables with one name, the older was dropped.
void DropNamesakes(View& view) {
  std::map<std::string, TableId> newest;
  for (const auto& table : view.tables) newest[table->definition.name] = table->id();
  std::erase_if(view.tables,
                [&](const auto& table) { return newest[table->definition.name] != table->id(); });
}

// An index of a table that is lost, or was dropped, could be neither used nor dropped.
// StopBrokenStreams sees to streams.
void DropOrphanIndexes(View& view) {
  for (const std::shared_ptr<const TableState>& table : std::vector(view.tables)) {
    const TableDefinition& index = table->definition;
    if (index.role == TableRole::kIndex && index.owner != TableId{} &&
        view.Find(index.owner) == nullptr) {
      view.Drop(index.id);
    }
  }
}

}  // namespace

absl::StatusOr<Remains> FindRemains(const Directory& directory) {
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> listed,
                      directory.file_system->List(directory.path));
  std::set<FileName> names;
  for (const std::string& text : listed) {
    if (const std::optional<FileName> name = FileName::Parse(text)) names.insert(*name);
  }

  Remains remains;
  std::map<DatabaseId, size_t> votes;
  for (const FileName name : names) {
    absl::Status status;
    if (name.kind == FileKind::kLog) {
      remains.logs.push_back(name.id);
      const auto database = IdentifyLog(directory, name);
      if (database.ok() && *database) ++votes[**database];
      status = database.status();
    } else if (auto file = IdentifyRows(directory, name); file.ok()) {
      ++votes[file->first];
      remains.files[name.id] = file->second;
    } else {
      status = file.status();
    }
    if (!IsUnreadable(status)) WT_RETURN_IF_ERROR(status);
    if (!status.ok()) remains.unreadable.push_back(status);
  }
  const auto most =
      std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  if (most != votes.end()) remains.database = most->first;
  return remains;
}

absl::StatusOr<std::vector<std::shared_ptr<const SortedFile>>> FindSortedFiles(
    Remains& remains, const std::shared_ptr<FileStore>& store) {
  DataFiles all;
  for (const auto& [id, seal] : remains.files)
    all.push_back(std::make_shared<const DataFile>(store, id, seal, nullptr));
  std::vector<std::shared_ptr<const SortedFile>> sorted;
  for (const std::shared_ptr<const DataFile>& file : all) {
    // The footer leads to the last sorted file, and each of those to the one before.
    const absl::Status status = [&]() -> absl::Status {
      WT_ASSIGN_OR_RETURN(const Footer footer, file->ReadFooter());
      for (std::optional<Extent> extent = footer.metadata; extent;) {
        WT_ASSIGN_OR_RETURN(const FileMetadata metadata, FrameReader(*file).ReadMetadata(*extent));
        DataFiles linked;
        for (const FileId id : metadata.linked) {
          const auto found = std::ranges::lower_bound(all, id, {}, &DataFile::id);
          if (found != all.end() && (*found)->id() == id) linked.push_back(*found);
        }
        // One without a label belongs to no table.
        if (!metadata.label.empty()) {
          sorted.push_back(std::make_shared<const SortedFile>(
              file, FileSummary{.id = file->id(), .metadata = extent}, std::move(linked)));
        }
        if (metadata.previous && metadata.previous->offset >= extent->offset)
          return file->Damage("its sorted files are out of order");
        extent = metadata.previous;
      }
      return absl::OkStatus();
    }();
    if (!IsUnreadable(status)) WT_RETURN_IF_ERROR(status);
    if (!status.ok()) remains.unreadable.push_back(status);
  }
  return sorted;
}

absl::Status ReplayRemains(StoredDatabase& source) {
  const Manifest& manifest = source.manifest;
  const Directory& directory = source.directory;
  View& view = source.view = manifest.view;
  source.last = {view.flushed, manifest.time_floor};
  view.recovering = true;
  for (const FileId log : manifest.view.logs) {
    const std::string path = directory.PathOf(FileName{FileKind::kLog, log});
    const absl::StatusOr<std::string> contents = ReadWholeFile(*directory.file_system, path);
    if (absl::IsNotFound(contents.status()) || IsUnreadable(contents.status())) continue;
    WT_RETURN_IF_ERROR(contents.status());
    WT_RETURN_IF_ERROR(ReplayIntactRecords(path, {manifest.database, log}, *contents, source));
  }
  view.memtables.insert(view.memtables.begin(), source.memtables.Make(After(source.last.sequence)));
  return Migrate(source);
}

void AddNewestFile(TableState& table, const FileLabel& label, Slice file) {
  Tablet tablet{RowRange::All(), table.tablets.front()->runs};
  std::vector<Run>& runs = tablet.runs;
  if (runs.empty() || runs.front().order != label.order ||
      !runs.front().Overlapping(file.range()).empty()) {
    // The files may come from different tablets, whose epochs are not comparable. Using the order
    // as the epoch is safe: at worst a retired rule is applied twice.
    runs.insert(runs.begin(), {.order = label.order, .epoch = label.order});
  }
  std::vector<Slice>& slices = runs.front().slices;
  const auto place = std::ranges::lower_bound(slices, file.start, {}, &Slice::start);
  slices.insert(place, std::move(file));
  table.tablets = {std::make_shared<const Tablet>(std::move(tablet))};
}

void ConfineToSchemas(View& view, Moment last) {
  for (std::shared_ptr<const TableState>& shared : view.tables) {
    TableState table = *shared;
    std::vector<RetiredRules>& retired = table.definition.retired;
    Sequence newest = last.sequence;
    if (!retired.empty()) newest = std::max(newest, retired.back().change.sequence);
    for (const std::shared_ptr<const Tablet>& tablet : table.tablets) {
      for (const Run& run : tablet->runs) newest = std::max(newest, run.epoch);
    }
    retired.push_back({{After(newest), last.time}, table.definition.rules});
    shared = std::make_shared<const TableState>(std::move(table));
  }
}

void Reconcile(View& view) {
  DropNamesakes(view);
  DropOrphanIndexes(view);
  view.flushed = std::max(view.flushed, view.catalog_changed);
  for (std::shared_ptr<const TableState>& shared : view.tables) {
    TableState table = *shared;
    for (const RetiredRules& retired : table.definition.retired) {
      view.flushed = std::max(view.flushed, retired.change.sequence);
    }
    for (std::shared_ptr<const Tablet>& before : table.tablets) {
      Tablet tablet = *before;
      Sequence order{};
      Sequence epoch{};
      for (Run& run : std::views::reverse(tablet.runs)) {
        order = run.order = std::max(run.order, After(order));
        epoch = run.epoch = std::max(run.epoch, epoch);
      }
      view.flushed = std::max({view.flushed, order, epoch});
      before = std::make_shared<const Tablet>(std::move(tablet));
    }
    shared = std::make_shared<const TableState>(std::move(table));
  }
}

}  // namespace widetable::internal
