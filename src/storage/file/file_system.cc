#include "storage/file/file_system.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "common/base/out_of_memory.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::internal {
namespace {

absl::StatusCode CodeFor(int error) {
  switch (error) {
    case ENOENT:
      return absl::StatusCode::kNotFound;
    case EEXIST:
      return absl::StatusCode::kAlreadyExists;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
      return absl::StatusCode::kResourceExhausted;
    case EACCES:
    case EPERM:
    case EROFS:
      return absl::StatusCode::kPermissionDenied;
    case ENOTDIR:
    case EWOULDBLOCK:
      return absl::StatusCode::kFailedPrecondition;
    default:
      return absl::StatusCode::kUnavailable;
  }
}

// For the system call that just failed.
absl::Status LastError(std::string_view action, std::string_view path) {
  const int error = errno;
  return absl::Status(CodeFor(error), Sprintf("cannot %s %s: %s", action, QuotePath(path),
                                              std::generic_category().message(error)));
}

absl::Status Check(int result, std::string_view action, std::string_view path) {
  return result < 0 ? LastError(action, path) : absl::OkStatus();
}

template <class Call>
auto Uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

class PosixFile final : public ReadableFile,
                        public WritableFile,
                        public FileLock,
                        public ControlFile {
 public:
  static absl::StatusOr<std::unique_ptr<PosixFile>> Open(const std::string& path, int flags) {
    const int descriptor =
        Uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC, 0666); });
    if (descriptor < 0) return LastError((flags & O_CREAT) != 0 ? "create" : "open", path);
    absl::Cleanup closer = [descriptor] { close(descriptor); };
    auto file = std::make_unique<PosixFile>(descriptor, path, flags);
    std::move(closer).Cancel();
    return file;
  }

  PosixFile(int descriptor, std::string path, int flags)
      : descriptor_(descriptor),
        path_(std::move(path)),
        read_only_((flags & O_ACCMODE) == O_RDONLY) {}

  ~PosixFile() override {
    // Unlock explicitly, because a forked child shares the lock until it calls exec, and so closing
    // the descriptor might not release it.
    if (const pid_t locker = locker_; locker != 0 && locker == getpid()) {
      flock(descriptor_, LOCK_UN);
      SetLock(F_UNLCK, {});
    }
    close(descriptor_);
  }

  absl::StatusOr<size_t> ReadAt(uint64_t offset, std::span<char> buffer) const override {
    size_t done = 0;
    while (done < buffer.size()) {
      const ssize_t count = Uninterrupted([&] {
        return pread(descriptor_, buffer.data() + done, buffer.size() - done, offset + done);
      });
      if (count < 0) return LastError("read", path_);
      if (count == 0) break;
      done += count;
    }
    return done;
  }

  absl::StatusOr<uint64_t> Size() const override {
    struct stat info = {};
    if (fstat(descriptor_, &info) < 0) return LastError("measure", path_);
    return info.st_size;
  }

  void WillRead(uint64_t offset, uint64_t size) const override {
    posix_fadvise(descriptor_, offset, size, POSIX_FADV_WILLNEED);
  }

  absl::Status Append(std::string_view bytes) override {
    WT_RETURN_IF_ERROR(WriteAt(end_, bytes));
    end_ += bytes.size();
    return absl::OkStatus();
  }

  absl::Status Sync() override { return Check(fdatasync(descriptor_), "sync", path_); }

  // Without a flag to wait, this consumes no error, so Sync still reports it.
  void WillSync() override { sync_file_range(descriptor_, 0, end_, SYNC_FILE_RANGE_WRITE); }

  // Writes real zeros. With fallocate, each sync would still have to update metadata to mark the
  // extent as written.
  void Reserve(uint64_t size) override {
    const uint64_t start = std::max(end_, reserved_);
    if (size <= start) return;
    IgnoreOutOfMemory([&] { WriteAt(start, std::string(size - start, '\0')).IgnoreError(); });
    reserved_ = size;
  }

  absl::Status SyncDirectory() const { return Check(fsync(descriptor_), "sync", path_); }

  absl::Status LockDirectory() {
    locker_ = getpid();
    return Check(Uninterrupted([&] { return flock(descriptor_, LOCK_EX | LOCK_NB); }), "lock",
                 path_);
  }

  absl::Status Lock(LockRange range) override {
    locker_ = getpid();
    return Check(SetLock(read_only_ ? F_RDLCK : F_WRLCK, range), "lock", path_);
  }

  absl::Status Unlock(LockRange range) override {
    return Check(SetLock(F_UNLCK, range), "unlock", path_);
  }

  absl::StatusOr<bool> IsLocked(LockRange range) const override {
    struct flock lock = Describe(F_WRLCK, range);
    if (Uninterrupted([&] { return fcntl(descriptor_, F_OFD_GETLK, &lock); }) < 0) {
      return LastError("test the locks on", path_);
    }
    return lock.l_type != F_UNLCK;
  }

  absl::Status Overwrite(std::string_view bytes) override { return WriteAt(0, bytes); }

  absl::Status Allocate(uint64_t size) {
    WT_ASSIGN_OR_RETURN(const uint64_t before, Size());
    if (size <= before) return Check(ftruncate(descriptor_, size), "shorten", path_);
    do {
      errno = posix_fallocate(descriptor_, before, size - before);
    } while (errno == EINTR);
    return errno == 0 ? absl::OkStatus() : LastError("set aside room in", path_);
  }

 private:
  static struct flock Describe(int type, LockRange range) {
    struct flock lock = {};
    lock.l_type = static_cast<decltype(lock.l_type)>(type);
    lock.l_whence = SEEK_SET;
    lock.l_start = range.start;
    lock.l_len = range.end - range.start;
    return lock;
  }

  int SetLock(int type, LockRange range) const {
    struct flock lock = Describe(type, range);
    return Uninterrupted([&] { return fcntl(descriptor_, F_OFD_SETLK, &lock); });
  }

  absl::Status WriteAt(uint64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count =
          Uninterrupted([&] { return pwrite(descriptor_, bytes.data(), bytes.size(), offset); });
      if (count < 0) return LastError("write", path_);
      bytes.remove_prefix(count);
      offset += count;
    }
    return absl::OkStatus();
  }

  const int descriptor_;
  const std::string path_;
  const bool read_only_;
  uint64_t end_ = 0;
  uint64_t reserved_ = 0;
  std::atomic<pid_t> locker_ = 0;
};

class Posix final : public FileSystem {
 public:
  absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) override {
    return PosixFile::Open(path, O_RDONLY);
  }

  absl::StatusOr<std::unique_ptr<WritableFile>> Create(const std::string& path) override {
    auto file = PosixFile::Open(path, O_WRONLY | O_CREAT | O_EXCL);
    // The database's directory is gone. The caller of a write would take NotFound to mean a missing
    // table or family, so report Unavailable.
    if (absl::IsNotFound(file.status())) return absl::UnavailableError(file.status().message());
    return file;
  }

  absl::Status Rename(const std::string& from, const std::string& to) override {
    return Check(std::rename(from.c_str(), to.c_str()), "replace", to);
  }

  absl::Status Link(const std::string& from, const std::string& to) override {
    return Check(link(from.c_str(), to.c_str()), "link", to);
  }

  absl::Status Remove(const std::string& path) override {
    return Check(unlink(path.c_str()), "remove", path);
  }

  absl::Status CreateDirectory(const std::string& path) override {
    return Check(mkdir(path.c_str(), 0777), "create", path);
  }

  absl::StatusOr<std::vector<std::string>> List(const std::string& path) override {
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
    if (directory == nullptr) return LastError("list", path);
    std::vector<std::string> names;
    while (true) {
      errno = 0;
      const dirent* entry = readdir(directory.get());
      if (entry == nullptr) break;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
    }
    if (errno != 0) return LastError("list", path);
    return names;
  }

  absl::Status SyncDirectory(const std::string& path) override {
    WT_ASSIGN_OR_RETURN(const auto directory, PosixFile::Open(path, O_RDONLY | O_DIRECTORY));
    return directory->SyncDirectory();
  }

  absl::StatusOr<std::unique_ptr<FileLock>> LockDirectory(const std::string& path) override {
    WT_ASSIGN_OR_RETURN(auto directory, PosixFile::Open(path, O_RDONLY));
    WT_RETURN_IF_ERROR(directory->LockDirectory());
    return directory;
  }

  absl::StatusOr<std::unique_ptr<ControlFile>> OpenControl(const std::string& path,
                                                           ControlFile::Mode mode) override {
    return PosixFile::Open(path, mode == ControlFile::Mode::kRead ? O_RDONLY : O_RDWR | O_CREAT);
  }

  absl::Status Allocate(const std::string& path, uint64_t size) override {
    const auto file = PosixFile::Open(path, O_RDWR | O_CREAT);
    if (absl::IsNotFound(file.status())) return absl::UnavailableError(file.status().message());
    return file.ok() ? (*file)->Allocate(size) : file.status();
  }

  absl::StatusOr<uint64_t> FreeBytes(const std::string& path) override {
    struct statvfs volume = {};
    if (statvfs(path.c_str(), &volume) < 0) return LastError("measure the volume of", path);
    return uint64_t{volume.f_bavail} * volume.f_frsize;
  }

  absl::StatusOr<bool> IsPublic(const std::string& path) override {
    const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
    if (real == nullptr) return LastError("find", path);
    mode_t needed = S_IROTH;
    for (std::filesystem::path step = real.get(); step.has_relative_path();
         step = step.parent_path(), needed = S_IXOTH) {
      struct stat info = {};
      if (stat(step.c_str(), &info) < 0) return LastError("inspect", step.native());
      if ((info.st_mode & needed) == 0) return false;
    }
    return true;
  }

  absl::Status MakePrivate(const std::string& path) override {
    constexpr mode_t kOthers = S_IRWXG | S_IRWXO;
    struct stat info = {};
    if (stat(path.c_str(), &info) < 0) return LastError("inspect", path);
    if ((info.st_mode & kOthers) == 0) return absl::OkStatus();
    return Check(chmod(path.c_str(), info.st_mode & ~kOthers), "keep other users out of", path);
  }

  size_t DescriptorLimit() override {
    rlimit limit = {};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
  }
};

}  // namespace

std::shared_ptr<FileSystem> PosixFileSystem() {
  // One for the process, so that all its databases share a DescriptorCache. It is never destroyed.
  static const auto& shared = *new std::shared_ptr<FileSystem>(std::make_shared<Posix>());
  return shared;
}

absl::StatusOr<std::string> ReadWholeFile(FileSystem& file_system, const std::string& path) {
  WT_ASSIGN_OR_RETURN(const auto file, file_system.Open(path));
  WT_ASSIGN_OR_RETURN(const uint64_t size, file->Size());
  std::string bytes(size, '\0');
  WT_ASSIGN_OR_RETURN(const size_t count, file->ReadAt(0, bytes));
  bytes.resize(count);
  return bytes;
}

}  // namespace widetable::internal
