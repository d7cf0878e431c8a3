#include "storage/engine/recovery.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/model/moment.h"
#include "storage/commit/commit_record.h"
#include "storage/file/directory.h"
#include "storage/file/file_pins.h"
#include "storage/file/file_reaper.h"
#include "storage/file/file_system.h"
#include "storage/file/writer_lock.h"
#include "storage/read/table_reading.h"
#include "storage/sstable/file_store.h"
#include "storage/sstable/file_summary.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/format_1.h"
#include "storage/version/manifest.h"
#include "storage/version/view.h"
#include "storage/wal/replay.h"
#include "storage/wal/sync_mark.h"
#include "widetable/database.h"

namespace widetable::internal {
namespace {

// Why a directory with these names and no manifest is not a database.
absl::Status ExplainMissingManifest(const Directory& directory,
                                    std::span<const std::string> names) {
  std::string_view stranger;
  for (const std::string& name : names) {
    if (name == kReadersName || FileName::Parse(name)) {
      return Damaged(directory.PathOf(kManifestName), "it is missing");
    }
    if (name != kManifestName && name != kDraftManifestName && name != kLockName &&
        name != kReserveName && name != "lost+found") {
      stranger = name;
    }
  }
  if (stranger.empty()) return NotFound("there is no database in %s", QuotePath(directory.path));
  return FailedPrecondition(
      "%s holds %s, and no widetable database; name an empty directory or a new one",
      QuotePath(directory.path), Quote(stranger));
}

absl::Status Create(const Directory& directory) {
  WT_RETURN_IF_ERROR(directory.Create());
  std::random_device random;
  const DatabaseId id{uint64_t{random()} << 32 | random()};
  WT_RETURN_IF_ERROR(DraftManifest(directory, EncodeManifest({.database = id})));
  return InstallDraftManifest(directory);
}

absl::Status LockForWriting(StoredDatabase& database, bool create) {
  const Directory& directory = database.directory;
  absl::StatusOr<WriterLock> lock = WriterLock::LockDirectory(directory);
  if (absl::IsNotFound(lock.status())) {
    if (!create) return ExplainMissingManifest(directory, {});
    WT_RETURN_IF_ERROR(directory.Create());
    lock = WriterLock::LockDirectory(directory);
  }
  WT_RETURN_IF_ERROR(lock.status());

  // The lock file must not be created in a directory that Open is going to refuse.
  if (absl::IsNotFound(directory.SizeOf(kLockName).status())) {
    StoredDatabase trial(directory, database.budget, database.shape);
    const absl::Status status = LoadManifest(trial);
    if (!absl::IsNotFound(status) || !create) WT_RETURN_IF_ERROR(status);
  }
  WT_RETURN_IF_ERROR(lock->LockFile(directory));
  database.writer_lock = *std::move(lock);
  return absl::OkStatus();
}

absl::Status CheckFilesArePresent(const StoredDatabase& database) {
  const Directory& directory = database.directory;
  WT_ASSIGN_OR_RETURN(std::vector<std::string> names, directory.file_system->List(directory.path));
  std::ranges::sort(names);
  for (const auto& [id, file] : database.manifest.view.Files()) {
    if (!std::ranges::binary_search(names, FileName{FileKind::kRows, id}.ToString())) {
      return Damaged(file->path(), "it is missing");
    }
  }
  return CheckControlFiles(directory);
}

// Files that a crash left half written, or that were not yet deleted.
std::vector<FileName> FindOrphans(const Manifest& manifest, std::span<const std::string> names) {
  const FileMap files = manifest.view.Files();
  std::vector<FileName> orphans;
  for (const std::string& text : names) {
    const std::optional<FileName> name = FileName::Parse(text);
    if (!name) continue;
    const bool log = name->kind == FileKind::kLog;
    if (log ? std::ranges::count(manifest.view.logs, name->id) > 0 : files.contains(name->id)) {
      continue;
    }
    orphans.push_back(*name);
  }
  return orphans;
}

absl::Status TakeOver(StoredDatabase& database) {
  const Directory& directory = database.directory;
  FileSystem& file_system = *directory.file_system;
  WT_RETURN_IF_ERROR(CheckManifestIsCurrent(database));
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> names, file_system.List(directory.path));

  // The last writer may have died before its manifest's name was durable.
  WT_RETURN_IF_ERROR(file_system.SyncDirectory(directory.path));
  if (std::ranges::count(names, kReadersName) == 0) {
    WT_RETURN_IF_ERROR(file_system.Create(directory.PathOf(kReadersName)).status());
  }
  if (std::ranges::count(names, kDraftManifestName) > 0) {
    file_system.Remove(directory.PathOf(kDraftManifestName)).IgnoreError();
  }
  for (const FileName orphan : FindOrphans(database.manifest, names)) {
    database.manifest.next_file = std::max(database.manifest.next_file, After(orphan.id));
    // The claim is dropped at once, so the next Sweep deletes the file.
    database.reaper->Claim(orphan);
  }
  return absl::OkStatus();
}

// Nothing is written to a log before a manifest lists it, so a non-empty unlisted log means that
// the manifest is out of date. A live writer may have saved a newer manifest since ours was loaded,
// so read it again before reporting damage.
absl::Status CheckUnlistedLog(const StoredDatabase& database, FileName log) {
  const absl::StatusOr<uint64_t> size = database.directory.SizeOf(log.ToString());
  if (absl::IsNotFound(size.status())) return absl::OkStatus();
  if (!size.ok() || *size == 0) return size.status();
  StoredDatabase latest(database.directory, database.budget, database.shape);
  WT_RETURN_IF_ERROR(LoadManifest(latest));
  if (log.id < latest.manifest.next_file) return absl::OkStatus();
  return Damaged(database.directory.PathOf(kManifestName), "it is older than " + log.ToString());
}

}  // namespace

absl::Status PinAllFiles(StoredDatabase& database) {
  absl::StatusOr<FilePins> pins = FilePins::PinAll(database.directory);
  // Every writer makes the readers' file, so there is no writer yet.
  if (absl::IsNotFound(pins.status())) return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(database.pins, std::move(pins));
  return absl::OkStatus();
}

absl::Status UnpinUnusedFiles(StoredDatabase& database) {
  if (!database.pins) return absl::OkStatus();
  std::vector<FileId> used;
  for (const auto& [id, file] : database.manifest.view.Files()) used.push_back(id);
  return database.pins->KeepOnly(used);
}

absl::Status LoadManifest(StoredDatabase& database) {
  const Directory& directory = database.directory;
  const std::string path = directory.PathOf(kManifestName);
  // A live writer may sync more at any time, so the mark is read before the files that it vouches
  // for.
  const absl::StatusOr<SyncMark> mark = SyncMark::Read(directory);
  absl::StatusOr<std::string> bytes = ReadWholeFile(*directory.file_system, path);
  if (absl::IsNotFound(bytes.status()) || absl::IsFailedPrecondition(bytes.status())) {
    auto names = directory.file_system->List(directory.path);
    if (absl::IsNotFound(names.status())) return ExplainMissingManifest(directory, {});
    WT_RETURN_IF_ERROR(names.status());
    // A writer may have created the database just now.
    bytes = ReadWholeFile(*directory.file_system, path);
    if (absl::IsNotFound(bytes.status())) return ExplainMissingManifest(directory, *names);
  }
  WT_RETURN_IF_ERROR(bytes.status());
  // There was no readers' file to lock earlier. The first writer may have started since then and
  // may delete files, so try to pin them again, and reload the manifest if that works.
  if (!database.writer_lock && !database.pins) {
    WT_RETURN_IF_ERROR(PinAllFiles(database));
    if (database.pins) return LoadManifest(database);
  }
  WT_ASSIGN_OR_RETURN(database.sync_mark, mark);

  const auto store = [&](DatabaseId id) {
    if (database.store == nullptr) {
      database.store = std::make_shared<FileStore>(directory, id, database.shape,
                                                   database.budget.cache_bytes, database.pages);
    }
    return database.store;
  };
  const auto make_file = [&](DatabaseId owner, FileId id, DataFile::Seal seal) {
    return std::make_shared<const DataFile>(store(owner), id, seal,
                                            database.reaper->Claim({FileKind::kRows, id}));
  };
  WT_ASSIGN_OR_RETURN(database.manifest, DecodeManifest(path, *bytes, make_file));
  store(database.manifest.database);
  return absl::OkStatus();
}

absl::Status CheckManifestIsCurrent(const StoredDatabase& database) {
  const Directory& directory = database.directory;
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                      directory.file_system->List(directory.path));
  for (const std::string& text : names) {
    const std::optional<FileName> name = FileName::Parse(text);
    if (name && name->kind == FileKind::kLog && name->id >= database.manifest.next_file) {
      WT_RETURN_IF_ERROR(CheckUnlistedLog(database, *name));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckControlFiles(const Directory& directory) {
  for (const auto& [name, most] :
       {std::pair(kReadersName, size_t{0}), std::pair(kLockName, SyncMark::kBytes)}) {
    const absl::StatusOr<uint64_t> size = directory.SizeOf(name);
    if (absl::IsNotFound(size.status())) continue;
    WT_RETURN_IF_ERROR(size.status());
    if (*size > most)
      return Damaged(directory.PathOf(name), "it holds what belongs in another file");
  }
  return absl::OkStatus();
}

absl::Status Replay(StoredDatabase& database) {
  Manifest& manifest = database.manifest;
  View& view = database.view = manifest.view;
  Moment& last = database.last = {view.flushed, manifest.time_floor};
  view.recovering = !view.logs.empty();
  const auto add_memtable = [&] {
    view.memtables.insert(view.memtables.begin(), database.memtables.Make(After(last.sequence)));
  };

  std::string current_log;
  const auto replay = [&](std::string_view log, Moment commit, std::string_view payload) {
    // Retired rules apply to whole memtables, and each change of rules started a new log. So replay
    // each log into a memtable of its own.
    if (current_log != log) {
      current_log = log;
      add_memtable();
    }
    Timestamp age_time = commit.time;
    if (manifest.clock) {
      manifest.clock->NoteCommit(last.time, commit.time);
      age_time = std::min(age_time, manifest.clock->trusted);
    }
    WT_RETURN_IF_ERROR(ReplayCommit(log, {commit, age_time, payload}, view));
    last = {commit.sequence, std::max(last.time, commit.time)};
    return absl::OkStatus();
  };
  Sequence durable = view.catalog_changed;
  if (database.sync_mark.database == manifest.database)
    durable = std::max(durable, database.sync_mark.synced);
  absl::StatusOr<LogTail> tail = ReplayLogs(database.directory, manifest.database,
                                            manifest.view.logs, view.flushed, durable, replay);
  add_memtable();
  WT_ASSIGN_OR_RETURN(database.dropped_tail, std::move(tail));

  // If a writer is running, an incomplete tail is just the record that it is appending.
  if (database.dropped_tail.bytes > 0 && !database.writer_lock &&
      WriterLock::IsHeld(database.directory).value_or(false)) {
    database.dropped_tail = {};
  }
  return Migrate(database);
}

absl::Status Migrate(StoredDatabase& database) {
  const auto view = std::make_shared<const View>(database.view);
  return AdoptFormat1Tables(
      database.view,
      [&](const TableState& table, std::string_view key, std::string_view family,
          std::string_view qualifier) -> absl::StatusOr<std::string> {
        const TableReading reading{view, &table, database.last};
        ReadContext context;
        RowFold row(reading.fold_rules(), context);
        LookUp(reading, HashedKey(key), nullptr, context, row);
        EntryCursor& cells = row.Open();
        Cached<LargeValue> buffer;
        std::string value(
            SeekColumn(cells, family, qualifier) ? cells.entry().Value(context, buffer) : "");
        WT_RETURN_IF_ERROR(context.status);
        return value;
      });
}

absl::Status OpenDirectory(StoredDatabase& database, const Options& options) {
  const bool create = options.create_if_missing && !options.read_only;
  WT_RETURN_IF_ERROR(options.read_only ? PinAllFiles(database) : LockForWriting(database, create));
  absl::Status status = LoadManifest(database);
  if (absl::IsNotFound(status) && create) {
    WT_RETURN_IF_ERROR(Create(database.directory));
    status = LoadManifest(database);
  }
  WT_RETURN_IF_ERROR(status);
  WT_RETURN_IF_ERROR(Replay(database));
  WT_RETURN_IF_ERROR(CheckFilesArePresent(database));
  return options.read_only ? UnpinUnusedFiles(database) : TakeOver(database);
}

}  // namespace widetable::internal
