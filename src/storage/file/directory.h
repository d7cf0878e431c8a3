#ifndef WIDETABLE_STORAGE_FILE_DIRECTORY_H_
#define WIDETABLE_STORAGE_FILE_DIRECTORY_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "storage/file/file_system.h"

namespace widetable::internal {

enum class FileKind : uint8_t { kLog, kRows };

// A numbered file of a database.
struct FileName {
  FileKind kind = FileKind::kRows;
  FileId id{};

  // Nothing if `name` is not what ToString makes.
  static std::optional<FileName> Parse(std::string_view name);
  std::string ToString() const;

  friend auto operator<=>(const FileName&, const FileName&) = default;
};

inline constexpr std::string_view kManifestName = "widetable.manifest";
// The next manifest, until it is renamed.
inline constexpr std::string_view kDraftManifestName = "widetable.manifest.tmp";
// Empty. Readers lock its offsets to keep the writer from deleting files: see FilePins.
inline constexpr std::string_view kReadersName = "widetable.readers";
// The writer's lock, and its note of the last commit that it synced: see WriterLock and SyncMark.
inline constexpr std::string_view kLockName = "widetable.lock";
// Room that is set aside for the day when the disk is full: see DiskReserve.
inline constexpr std::string_view kReserveName = "widetable.reserve";

// Where a database's files are.
struct Directory {
  std::shared_ptr<FileSystem> file_system;
  std::string path;

  // Its path is absolute, so a later change of the working directory does not move it.
  static absl::StatusOr<Directory> At(std::shared_ptr<FileSystem> file_system,
                                      const std::filesystem::path& path);

  std::string PathOf(std::string_view name) const;
  std::string PathOf(FileName name) const { return PathOf(name.ToString()); }

  absl::StatusOr<uint64_t> SizeOf(std::string_view name) const;

  // Makes the directory and any parents that it lacks, durably.
  absl::Status Create() const;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_FILE_DIRECTORY_H_
