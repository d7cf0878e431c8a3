// Everything that the engine asks of the operating system's files, so that tests can fail any call
// and forget whatever was not synced.
//
// Every error names its path. A missing file is NotFound; a full disk or no descriptors,
// ResourceExhausted; a refusal, PermissionDenied; any other failure, Unavailable.
#ifndef WIDETABLE_BASE_FILE_SYSTEM_H_
#define WIDETABLE_BASE_FILE_SYSTEM_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace widetable::internal {

// Thread-safe.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;

  // Returns the number of bytes read, which is short only at the end of the file.
  virtual absl::StatusOr<size_t> ReadAt(uint64_t offset, std::span<char> buffer) const = 0;
  virtual absl::StatusOr<uint64_t> Size() const = 0;
};

// For one thread at a time. Destroying it closes the file without syncing.
class WritableFile {
 public:
  virtual ~WritableFile() = default;

  // Hands `bytes` to the operating system, to follow those of the last Append. After an error, any
  // prefix of them may have been written.
  virtual absl::Status Append(std::string_view bytes) = 0;
  // Makes the contents durable, but not the file's name.
  virtual absl::Status Sync() = 0;
  // A hint that may extend the file with zeros to `size`, so that a Sync has no size to update.
  virtual void Reserve(uint64_t size) = 0;
};

// Held until it is destroyed or the process dies.
class FileLock {
 public:
  virtual ~FileLock() = default;
};

enum class LockMode : uint8_t {
  kShared,     // Waits for an exclusive holder.
  kExclusive,  // Never waits: FailedPrecondition if anyone holds it, in this process or another.
};

// Thread-safe. A change to a directory is durable only after SyncDirectory.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  virtual absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) = 0;
  // AlreadyExists if there is such a file: it may be a hard link that a backup shares.
  virtual absl::StatusOr<std::unique_ptr<WritableFile>> Create(const std::string& path) = 0;
  // Replaces `to` atomically.
  virtual absl::Status Rename(const std::string& from, const std::string& to) = 0;
  // Makes a hard link. Fails across file systems.
  virtual absl::Status Link(const std::string& from, const std::string& to) = 0;
  virtual absl::Status Remove(const std::string& path) = 0;

  // The parent must exist. AlreadyExists if `path` does.
  virtual absl::Status CreateDirectory(const std::string& path) = 0;
  // The names in the directory, in any order. FailedPrecondition if `path` is something else.
  virtual absl::StatusOr<std::vector<std::string>> List(const std::string& path) = 0;
  virtual absl::Status SyncDirectory(const std::string& path) = 0;

  // Locks an existing file or directory, without changing it.
  virtual absl::StatusOr<std::unique_ptr<FileLock>> Lock(const std::string& path,
                                                         LockMode mode) = 0;

  // How many files the process may have open.
  virtual size_t DescriptorLimit() = 0;
};

std::shared_ptr<FileSystem> PosixFileSystem();

absl::StatusOr<std::string> ReadWholeFile(FileSystem& file_system, const std::string& path);

}  // namespace widetable::internal

#endif  // WIDETABLE_BASE_FILE_SYSTEM_H_
