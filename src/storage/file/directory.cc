#include "storage/file/directory.h"

#include <charconv>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "storage/file/file_system.h"

namespace widetable::internal {

std::optional<FileName> FileName::Parse(std::string_view name) {
  uint64_t number = 0;
  std::from_chars(name.data(), name.data() + name.size(), number);
  for (const FileKind kind : {FileKind::kLog, FileKind::kRows}) {
    const FileName candidate{kind, FileId{number}};
    if (candidate.ToString() == name) return candidate;
  }
  return std::nullopt;
}

std::string FileName::ToString() const {
  return Sprintf("%06d.%s", Number(id), kind == FileKind::kLog ? "wal" : "rows");
}

absl::StatusOr<Directory> Directory::At(std::shared_ptr<FileSystem> file_system,
                                        const std::filesystem::path& path) {
  if (path.empty()) return InvalidArgument("the path of a directory may not be empty");
  std::error_code error;
  std::string absolute = std::filesystem::absolute(path, error);
  if (error || absolute.find('\0') != std::string::npos) {
    return InvalidArgument("%s cannot be the path of a directory", QuotePath(path.native()));
  }
  while (absolute.size() > 1 && absolute.back() == '/') absolute.pop_back();
  return Directory{std::move(file_system), std::move(absolute)};
}

std::string Directory::PathOf(std::string_view name) const { return Sprintf("%s/%s", path, name); }

absl::StatusOr<uint64_t> Directory::SizeOf(std::string_view name) const {
  WT_ASSIGN_OR_RETURN(const auto file, file_system->Open(PathOf(name)));
  return file->Size();
}

absl::Status Directory::Create() const {
  const Directory parent{file_system, std::filesystem::path(path).parent_path()};
  absl::Status status = file_system->CreateDirectory(path);
  if (absl::IsNotFound(status) && !parent.path.empty() && parent.path != path) {
    WT_RETURN_IF_ERROR(parent.Create());
    status = file_system->CreateDirectory(path);
  }
  if (!status.ok() && !absl::IsAlreadyExists(status)) return status;
  // Sync even if the directory already existed, because its creator may have crashed before
  // syncing.
  status = file_system->SyncDirectory(parent.path.empty() ? "." : parent.path);
  // Syncing needs permission to read the parent. Without that permission, assume that the directory
  // was not created just now, and so needs no sync.
  return absl::IsPermissionDenied(status) ? absl::OkStatus() : status;
}

}  // namespace widetable::internal
