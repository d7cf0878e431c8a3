#include "storage/maintenance/destination.h"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/time.h"
#include "storage/compaction/flush.h"
#include "storage/engine/recovery.h"
#include "storage/file/directory.h"
#include "storage/file/file_reaper.h"
#include "storage/file/file_system.h"
#include "storage/sstable/file_store.h"
#include "storage/version/manifest.h"
#include "storage/version/version_set.h"
#include "storage/version/view.h"

namespace widetable::internal {
namespace {

bool IsInside(const Directory& inner, const Directory& outer) {
  const std::filesystem::path way =
      std::filesystem::path(inner.path)
          .lexically_normal()
          .lexically_relative(std::filesystem::path(outer.path).lexically_normal());
  return !way.empty() && *way.begin() != "..";
}

}  // namespace

absl::Status Destination::CheckVacant(const Directory& directory) {
  const auto names = directory.file_system->List(directory.path);
  if (absl::IsNotFound(names.status())) return absl::OkStatus();
  WT_RETURN_IF_ERROR(names.status());
  for (const std::string& name : *names) {
    if (name == "lost+found" || name == kLockName) continue;
    return FailedPrecondition("%s holds %s; name an empty directory or a new one",
                              QuotePath(directory.path), Quote(name));
  }
  return absl::OkStatus();
}

Destination::Destination(const Directory& directory, const StoredDatabase& source, FileId next_file)
    : source_(source),
      files_(std::make_shared<FileStore>(directory, source.manifest.database, source.shape,
                                         source.budget.cache_bytes),
             std::make_shared<FileReaper>(directory), next_file) {}

Destination::~Destination() {
  if (lock_) IgnoreOutOfMemory([this] { Erase().IgnoreError(); });
}

absl::Status Destination::Begin() {
  const Directory& here = directory();
  WT_RETURN_IF_ERROR(CheckVacant(here));
  if (IsInside(here, source_.directory)) {
    return InvalidArgument("%s is inside the database; name a directory elsewhere",
                           QuotePath(here.path));
  }
  WT_RETURN_IF_ERROR(here.Create());
  WT_ASSIGN_OR_RETURN(WriterLock lock, WriterLock::LockDirectory(here));
  WT_RETURN_IF_ERROR(CheckVacant(here));  // Someone else may have been quicker.
  lock_ = std::move(lock);
  const Directory& source = source_.directory;
  is_private_ = !source.file_system->IsPublic(source.PathOf(kManifestName)).value_or(false);
  if (is_private_) WT_RETURN_IF_ERROR(here.file_system->MakePrivate(here.path));
  // Create the readers' file before the lock file. Open refuses a directory with a readers' file
  // and no manifest, but would create a new database in one that has only a lock file.
  const absl::Status marked = here.file_system->Create(here.PathOf(kReadersName)).status();
  if (absl::IsAlreadyExists(marked))
    lock_.reset();  // Another host is writing here, so the destructor must not erase the directory.
  WT_RETURN_IF_ERROR(marked);
  WT_RETURN_IF_ERROR(here.file_system->SyncDirectory(here.path));
  return lock_->LockFile(here);
}

absl::StatusOr<View> Destination::FlushSource() {
  // Freeze the clock at the source's trusted time, so that the copy drops no cell that the source
  // would still keep.
  CommitClock clock({.clock = [] { return kFirstTime; }},
                    {source_.last.sequence, source_.trusted_time()}, std::nullopt);
  // A copy is no member of the source's group, or two clusters would make commits in one name.
  View start = source_.view;
  if (const TableState* journal = start.FindJournal()) {
    const Membership& membership = *journal->definition.membership;
    if (membership.state == Membership::State::kSeeding) return membership.CheckActive();
    start.Drop(journal->id());
  }
  VersionSet versions({}, std::move(start), files_, clock);
  Monitor monitor(nullptr);
  TaskPool no_helpers;
  while (versions.Current()->memtables.size() > 1)
    WT_RETURN_IF_ERROR(FlushOldestMemtable(versions, files_, monitor, no_helpers));

  View view = *versions.Current();
  view.memtables.clear();
  view.logs.clear();
  view.recovering = false;
  return view;
}

absl::Status Destination::Finish(const View& view, const std::set<FileId>& linked) {
  WT_RETURN_IF_ERROR(view.CheckInvariants());
  const Manifest manifest{store()->database(), files_.next_id(), source_.last.time, view,
                          source_.manifest.clock};
  WT_RETURN_IF_ERROR(DraftManifest(directory(), EncodeManifest(manifest)));
  if (is_private_) WT_RETURN_IF_ERROR(MakeFilesPrivate(linked));
  WT_RETURN_IF_ERROR(InstallDraftManifest(directory()));
  files_.reaper().Sweep();
  lock_.reset();
  return absl::OkStatus();
}

// So that they stay private if they are moved, or put in an archive.
absl::Status Destination::MakeFilesPrivate(const std::set<FileId>& linked) const {
  const Directory& here = directory();
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> names, here.file_system->List(here.path));
  for (const std::string& text : names) {
    const std::optional<FileName> name = FileName::Parse(text);
    if (name ? !linked.contains(name->id) : text == kDraftManifestName) {
      WT_RETURN_IF_ERROR(here.file_system->MakePrivate(here.PathOf(text)));
    }
  }
  return absl::OkStatus();
}

// Each step is durable before the next, so whatever a failure or a crash leaves is either whole or
// refused by Open.
absl::Status Destination::Erase() const {
  const Directory& here = directory();
  FileSystem& file_system = *here.file_system;
  store()->Clear();
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> names, file_system.List(here.path));
  const auto remove = [&](absl::FunctionRef<bool(std::string_view name)> chosen) {
    for (const std::string& name : names) {
      if (chosen(name)) WT_RETURN_IF_ERROR(file_system.Remove(here.PathOf(name)));
    }
    return file_system.SyncDirectory(here.path);
  };
  WT_RETURN_IF_ERROR(remove([](std::string_view name) { return name == kManifestName; }));
  WT_RETURN_IF_ERROR(remove([](std::string_view name) {
    return name == kDraftManifestName || name == kLockName || FileName::Parse(name);
  }));
  return remove([](std::string_view name) { return name == kReadersName; });
}

}  // namespace widetable::internal
