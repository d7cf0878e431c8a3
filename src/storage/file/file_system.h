// Everything that the engine asks of the operating system's files, so that tests can fail any call
// and forget whatever was not synced.
//
// Every error names its path. A missing file is NotFound; a full disk or no descriptors,
// ResourceExhausted; a refusal, PermissionDenied; any other failure, Unavailable.
#ifndef WIDETABLE_STORAGE_FILE_FILE_SYSTEM_H_
#define WIDETABLE_STORAGE_FILE_FILE_SYSTEM_H_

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
  // A hint that these bytes will soon be read. It does not wait for the disk.
  virtual void WillRead(uint64_t /*offset*/, uint64_t /*size*/) const {}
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
  // A hint that a Sync will follow, so that the disk can start on what has been appended.
  virtual void WillSync() {}
  // A hint that may extend the file with zeros to `size`, so that a Sync has no size to update.
  virtual void Reserve(uint64_t size) = 0;
};

// Held until it is destroyed or the process dies.
class FileLock {
 public:
  virtual ~FileLock() = default;
};

// The offsets from `start` up to, but not including, `end`. They may lie beyond a file's size.
struct LockRange {
  uint64_t start = 0;
  uint64_t end = INT64_MAX;
};

// A small file through which processes coordinate, by locking ranges of its offsets. Unlike a lock
// on a directory, such a lock is shared between the hosts of a network file system. It belongs to
// this object, so it also holds against other objects in the same process. It ends when the object
// is destroyed or the process dies. No call waits. Thread-safe.
class ControlFile {
 public:
  enum class Mode : uint8_t {
    kRead,   // The file must exist. Its locks are shared.
    kWrite,  // The file is created if it is missing. Its locks are exclusive.
  };

  virtual ~ControlFile() = default;

  // FailedPrecondition if another object's lock is in the way.
  virtual absl::Status Lock(LockRange range) = 0;
  virtual absl::Status Unlock(LockRange range) = 0;
  // Whether another object has a lock on any part of `range`.
  virtual absl::StatusOr<bool> IsLocked(LockRange range) const = 0;

  // Replaces the file's first bytes, without syncing them.
  virtual absl::Status Overwrite(std::string_view bytes) = 0;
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

  // Keeps out everyone else on this host. FailedPrecondition if it is locked already.
  virtual absl::StatusOr<std::unique_ptr<FileLock>> LockDirectory(const std::string& path) = 0;
  virtual absl::StatusOr<std::unique_ptr<ControlFile>> OpenControl(const std::string& path,
                                                                   ControlFile::Mode mode) = 0;

  // Makes `path` a file that occupies `size` bytes of the disk, and creates it if it is missing.
  // After an error, it may occupy some of them.
  virtual absl::Status Allocate(const std::string& path, uint64_t size) = 0;
  // The room that is left on the volume that holds `path`.
  virtual absl::StatusOr<uint64_t> FreeBytes(const std::string& path) = 0;

  // Whether every user may read the file, which takes the permissions of all directories above it.
  virtual absl::StatusOr<bool> IsPublic(const std::string& path) = 0;
  // Takes all permissions on a file or a directory away from everyone but its owner.
  virtual absl::Status MakePrivate(const std::string& path) = 0;

  // How many files the process may have open.
  virtual size_t DescriptorLimit() = 0;
};

std::shared_ptr<FileSystem> PosixFileSystem();

absl::StatusOr<std::string> ReadWholeFile(FileSystem& file_system, const std::string& path);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_FILE_FILE_SYSTEM_H_
