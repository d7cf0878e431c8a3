#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "storage/engine/environment.h"
#include "storage/engine/recovery.h"
#include "storage/file/directory.h"
#include "storage/file/file_system.h"
#include "storage/maintenance/destination.h"
#include "storage/maintenance/file_check.h"
#include "storage/maintenance/maintenance.h"
#include "storage/maintenance/source.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/view.h"
#include "widetable/maintenance.h"

namespace widetable::internal {
namespace {

absl::Status CopyFile(const DataFile& file, FileSystem& file_system, const std::string& path) {
  constexpr uint64_t kBufferBytes = 1 << 20;
  WT_ASSIGN_OR_RETURN(const auto copy, file_system.Create(path));
  const uint64_t size = file.size();
  std::string buffer;
  for (uint64_t offset = 0; offset < size; offset += buffer.size()) {
    buffer.resize(std::min(size - offset, kBufferBytes));
    WT_RETURN_IF_ERROR(file.Read(offset, buffer));
    WT_RETURN_IF_ERROR(copy->Append(buffer));
  }
  return copy->Sync();
}

absl::Status FirstFault(const SortedFile& file) {
  WT_ASSIGN_OR_RETURN(const FileCheck check, CheckFile(file, std::nullopt));
  return check.problems.empty() ? absl::OkStatus() : check.problems.front();
}

// Checks all that `view` uses of the copies. If one is damaged, checks its original too, and
// reports the original's damage if there is any.
absl::Status CheckCopies(const View& view, const Destination& destination) {
  const auto blame = [](const absl::Status& of_copy,
                        absl::FunctionRef<absl::Status()> of_original) {
    if (absl::IsDataLoss(of_copy)) WT_RETURN_IF_ERROR(of_original());
    return of_copy;
  };
  FileMap copies;
  for (const auto& entry : view.Files()) {
    const DataFile& original = *entry.second;
    auto& copy = copies[entry.first];
    copy = std::make_shared<const DataFile>(destination.store(), entry.first, original.seal(),
                                            nullptr);
    WT_RETURN_IF_ERROR(blame(CheckEnds(*copy), [&] { return CheckEnds(original); }));
  }
  for (const auto& entry : view.SortedFiles()) {
    const SortedFile& original = *entry.second;
    DataFiles linked;
    for (const auto& file : original.linked()) linked.push_back(copies[file->id()]);
    const SortedFile copy(copies[original.data()->id()], original.summary(), std::move(linked));
    WT_RETURN_IF_ERROR(blame(FirstFault(copy), [&] { return FirstFault(original); }));
  }
  return absl::OkStatus();
}

absl::StatusOr<BackupReport> CopyDatabase(const std::filesystem::path& directory,
                                          const Directory& target, const BackupOptions& options,
                                          const Environment& environment) {
  WT_ASSIGN_OR_RETURN(StoredDatabase source, LockSource(directory, environment));
  WT_RETURN_IF_ERROR(LoadManifest(source));
  WT_RETURN_IF_ERROR(Replay(source));
  WT_RETURN_IF_ERROR(CheckManifestIsCurrent(source));
  WT_RETURN_IF_ERROR(CheckControlFiles(source.directory));
  WT_RETURN_IF_ERROR(CheckTableNames(source));
  WT_RETURN_IF_ERROR(UnpinUnusedFiles(source));

  Destination destination(target, source, source.manifest.next_file);
  WT_RETURN_IF_ERROR(destination.Begin());
  WT_ASSIGN_OR_RETURN(const View view, destination.FlushSource());
  BackupReport report{.dropped_log_bytes = source.dropped_tail.bytes};
  std::set<FileId> linked;
  for (const auto& [id, file] : view.Files()) {
    report.bytes += file->size();
    if (id >= source.manifest.next_file) {  // FlushSource has just written this file from the logs.
      ++report.files_copied;
      continue;
    }
    const std::string path = target.PathOf(FileName{FileKind::kRows, id});
    if (options.link_files && target.file_system->Link(file->path(), path).ok()) {
      linked.insert(id);
      ++report.files_linked;
    } else {
      WT_RETURN_IF_ERROR(CopyFile(*file, *target.file_system, path));
      ++report.files_copied;
    }
  }
  WT_RETURN_IF_ERROR(CheckCopies(view, destination));
  WT_RETURN_IF_ERROR(destination.Finish(view, linked));
  return report;
}

}  // namespace

absl::StatusOr<BackupReport> Backup(const std::filesystem::path& directory,
                                    const std::filesystem::path& destination,
                                    const BackupOptions& options, const Environment& environment) {
  WT_ASSIGN_OR_RETURN(const Directory target, Directory::At(environment.file_system, destination));
  WT_RETURN_IF_ERROR(Destination::CheckVacant(target));
  return CopyDatabase(directory, target, options, environment);
}

absl::StatusOr<RestoreReport> Restore(const std::filesystem::path& backup,
                                      const std::filesystem::path& destination,
                                      const Environment& environment) {
  WT_ASSIGN_OR_RETURN(const Directory target, Directory::At(environment.file_system, destination));
  WT_RETURN_IF_ERROR(Destination::CheckVacant(target));
  WT_ASSIGN_OR_RETURN(const VerifyReport report, Verify(backup, environment));
  if (!report.problems.empty()) return report.problems.front();
  WT_ASSIGN_OR_RETURN(const BackupReport copied, CopyDatabase(backup, target, {}, environment));
  return RestoreReport{.files = copied.files_copied, .bytes = copied.bytes};
}

}  // namespace widetable::internal

namespace widetable {

absl::StatusOr<BackupReport> Backup(const std::filesystem::path& directory,
                                    const std::filesystem::path& destination,
                                    const BackupOptions& options) {
  return internal::CatchOutOfMemory(
      [&] { return internal::Backup(directory, destination, options, {}); });
}

absl::StatusOr<RestoreReport> Restore(const std::filesystem::path& backup,
                                      const std::filesystem::path& destination) {
  return internal::CatchOutOfMemory([&] { return internal::Restore(backup, destination, {}); });
}

}  // namespace widetable
