// A file system in memory that keeps only the promises of FileSystem, and fails on demand.
#ifndef WIDETABLE_TESTS_SUPPORT_SIMULATED_FILE_SYSTEM_H_
#define WIDETABLE_TESTS_SUPPORT_SIMULATED_FILE_SYSTEM_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "storage/file/file_system.h"

namespace widetable::test {

// A call that is about to be made.
struct FileOperation {
  enum class Kind : std::uint8_t {
    kOpen,
    kRead,
    kSize,
    kList,
    kLock,
    kInspect,  // Locks, free space or permissions.
               // These change what a crash leaves behind.
    kCreate,
    kAppend,
    kReserve,
    kOverwrite,
    kAllocate,
    kSync,
    kRename,
    kLink,
    kRemove,
    kCreateDirectory,
    kSyncDirectory,
    kMakePrivate,
  };

  bool Writes() const { return kind >= Kind::kCreate; }
  bool Syncs() const { return kind == Kind::kSync || kind == Kind::kSyncDirectory; }
  bool NeedsDescriptor() const;
  bool NeedsSpace() const {
    return Writes() && kind != Kind::kRemove && kind != Kind::kMakePrivate;
  }
  // "sync /db/000007.wal".
  std::string ToString() const;

  Kind kind = Kind::kOpen;
  // For a rename or a link, the new name. For an open file, the name that it was opened by.
  std::string_view path = {};
  // For a read, the bytes that it asks for.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

// What becomes of a call. When a file's Sync fails, the bytes that it covered stay readable, but no
// later Sync makes them durable: Linux marks such pages clean.
enum class Fault : std::uint8_t {
  kNone,
  kIoError,        // Unavailable, with no effect.
  kLateIoError,    // Unavailable, though the call took effect.
  kDiskFull,       // ResourceExhausted, with no effect.
  kShortWrite,     // As kDiskFull, but an Append first writes half of its bytes.
  kNoDescriptors,  // ResourceExhausted, with no effect.
  kSkipped,        // A sync reports success and does nothing. Other calls are not affected.
};

// Thread-safe. It starts with only the directory "/", which is also the working directory.
class SimulatedFileSystem final : public internal::FileSystem,
                                  public std::enable_shared_from_this<SimulatedFileSystem> {
 public:
  using Interceptor = std::function<Fault(const FileOperation&)>;

  static std::shared_ptr<SimulatedFileSystem> New();

  // Asks `interceptor`, if not null, before each call of the FileSystem interface and its files. It
  // runs on the caller's thread with no lock held, so it may use this file system or crash it.
  void Intercept(Interceptor interceptor);
  // Appends and allocations fail once the files occupy this many bytes in all.
  void SetCapacity(std::optional<uint64_t> bytes);
  // Open files and locks each take a descriptor.
  void SetDescriptorLimit(size_t limit);
  // Makes every lock on a directory succeed, as it does between the hosts of a network file system.
  void IgnoreDirectoryLocks();

  // Both crashes return an independent copy with no open file, lock, interceptor or capacity, and
  // leave this one running. So one run of a script can be crashed at every point.
  //
  // What the next process finds. Everything is there, and what was not durable still is not.
  std::shared_ptr<SimulatedFileSystem> AfterProcessDeath() const;
  // What the next boot finds. Of each file's unsynced blocks, a random subset reads as zeros or as
  // garbage, and its size is anything from the synced one up. Of each directory's unsynced changes,
  // a random subset is forgotten. The same seed and history give the same result.
  std::shared_ptr<SimulatedFileSystem> AfterPowerCut(uint64_t seed) const;

  // These are not intercepted.
  //
  // The contents of each file in `directory`, by name. Empty if there is no such directory. Room
  // that was only allocated is not part of the contents.
  std::map<std::string, std::string> Files(const std::string& directory) const;
  // Durably makes `path`, whose directory must exist, a new file with `contents`, or with nullopt
  // removes it. Hard links and open handles keep the old file.
  void Replace(const std::string& path, std::optional<std::string> contents);
  uint64_t UsedBytes() const;
  size_t OpenDescriptors() const;

  absl::StatusOr<std::unique_ptr<internal::ReadableFile>> Open(const std::string& path) override;
  absl::StatusOr<std::unique_ptr<internal::WritableFile>> Create(const std::string& path) override;
  absl::Status Rename(const std::string& from, const std::string& to) override;
  absl::Status Link(const std::string& from, const std::string& to) override;
  absl::Status Remove(const std::string& path) override;
  absl::Status CreateDirectory(const std::string& path) override;
  absl::StatusOr<std::vector<std::string>> List(const std::string& path) override;
  absl::Status SyncDirectory(const std::string& path) override;
  absl::StatusOr<std::unique_ptr<internal::FileLock>> LockDirectory(
      const std::string& path) override;
  absl::StatusOr<std::unique_ptr<internal::ControlFile>> OpenControl(
      const std::string& path, internal::ControlFile::Mode mode) override;
  absl::Status Allocate(const std::string& path, uint64_t size) override;
  absl::StatusOr<uint64_t> FreeBytes(const std::string& path) override;
  absl::StatusOr<bool> IsPublic(const std::string& path) override;
  absl::Status MakePrivate(const std::string& path) override;
  size_t DescriptorLimit() override;

 private:
  struct Node;
  struct Location;
  class Descriptor;
  class Reader;
  class Writer;
  class DirectoryLock;
  class Control;
  class Copier;

  explicit SimulatedFileSystem(std::shared_ptr<Node> root);

  Fault Ask(const FileOperation& operation) const;
  // Runs `effect` under the mutex, unless the interceptor or the descriptor limit forbids it.
  template <typename Effect>
  auto Perform(const FileOperation& operation, Effect effect) -> decltype(effect());

  // These need the mutex.
  std::shared_ptr<Node> Find(std::string_view path) const;
  absl::StatusOr<std::shared_ptr<Node>> FindDirectory(std::string_view path) const;
  absl::StatusOr<Location> Locate(std::string_view path) const;
  absl::StatusOr<std::shared_ptr<Node>> FindOrAdd(std::string_view path);
  uint64_t Room() const;
  absl::Status Add(std::string_view path, std::shared_ptr<Node> node);

  mutable std::mutex mutex_;

  std::shared_ptr<Node> root_;
  std::shared_ptr<const Interceptor> interceptor_;
  std::optional<uint64_t> capacity_;
  size_t descriptor_limit_ = 1024;
  size_t open_descriptors_ = 0;
  bool ignores_directory_locks_ = false;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_SIMULATED_FILE_SYSTEM_H_
