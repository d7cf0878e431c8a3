#include "storage/file/writer_lock.h"

#include "common/base/status.h"

namespace widetable::internal {
namespace {

absl::Status ExplainLockFailure(const Directory& directory, const absl::Status& status) {
  if (!absl::IsFailedPrecondition(status)) return status;
  // FailedPrecondition may also mean that the path is not a directory. Listing it tells the two
  // apart.
  WT_RETURN_IF_ERROR(directory.file_system->List(directory.path).status());
  return FailedPrecondition(
      "%s is locked: another writer has it open. Close that one, open it with read_only, or "
      "if that one runs a server, connect to it at widetable://HOST:PORT",
      QuotePath(directory.path));
}

}  // namespace

absl::StatusOr<WriterLock> WriterLock::LockDirectory(const Directory& directory) {
  auto lock = directory.file_system->LockDirectory(directory.path);
  if (!lock.ok()) return ExplainLockFailure(directory, lock.status());
  return WriterLock(*std::move(lock));
}

absl::Status WriterLock::LockFile(const Directory& directory) {
  WT_ASSIGN_OR_RETURN(auto file, directory.file_system->OpenControl(directory.PathOf(kLockName),
                                                                    ControlFile::Mode::kWrite));
  WT_RETURN_IF_ERROR(ExplainLockFailure(directory, file->Lock({})));
  file_ = std::move(file);
  return absl::OkStatus();
}

absl::StatusOr<bool> WriterLock::IsHeld(const Directory& directory) {
  const auto file =
      directory.file_system->OpenControl(directory.PathOf(kLockName), ControlFile::Mode::kRead);
  if (absl::IsNotFound(file.status())) return false;
  WT_RETURN_IF_ERROR(file.status());
  return (*file)->IsLocked({});
}

}  // namespace widetable::internal
