#include "tools/cli/permissions.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "tools/cli/console.h"
#include "tools/cli/errors.h"

namespace widetable::cli {
namespace {

constexpr mode_t kSharedBits = S_IRWXG | S_IRWXO;

// Takes from the open file whatever `readers` does not allow. Sets errno if it returns false.
bool NarrowTo(const Readers& readers, int descriptor) {
  struct stat file = {};
  if (fstat(descriptor, &file) != 0) return false;
  // A device or a pipe keeps nothing.
  if (!S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode)) return true;
  mode_t allowed = readers.shared_bits;
  if (file.st_gid != readers.group) {
    // A member of either group may be a stranger to the other, so both get what both had.
    const mode_t common = allowed & (allowed >> 3) & S_IRWXO;
    allowed = common | common << 3;
  }
  const mode_t excess = file.st_mode & kSharedBits & ~allowed;
  return excess == 0 || fchmod(descriptor, file.st_mode & ALLPERMS & ~excess) == 0;
}

absl::Status CannotWrite(const std::filesystem::path& path, int error) {
  return Failure("cannot write %s: %s", InQuotes(path.string()),
                 std::generic_category().message(error));
}

}  // namespace

Readers Readers::Of(const std::filesystem::path& source) {
  struct stat whole = {};
  if (stat(source.c_str(), &whole) != 0) return {};
  Readers readers = {.shared_bits = whole.st_mode & kSharedBits, .group = whole.st_gid};
  if (S_ISREG(whole.st_mode)) return readers;

  std::error_code error;
  std::filesystem::directory_iterator entry(source, error);
  for (; !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    struct stat file = {};
    // A writer may have deleted it since.
    if (stat(entry->path().c_str(), &file) != 0 || !S_ISREG(file.st_mode)) continue;
    const mode_t group_bit = file.st_gid == readers.group ? S_IRGRP : S_IROTH;
    if ((file.st_mode & group_bit) == 0) readers.shared_bits &= ~S_IRWXG;
    if ((file.st_mode & S_IROTH) == 0) readers.shared_bits &= ~S_IRWXO;
  }
  return error ? Readers() : readers;
}

absl::Status PrepareDirectory(const std::filesystem::path& path, const Readers& readers) {
  const std::filesystem::path directory = path.has_filename() ? path : path.parent_path();
  // If this fails, the next step says why.
  std::error_code error;
  std::filesystem::create_directories(directory.parent_path(), error);
  if (mkdir(directory.c_str(), S_IRWXU | readers.shared_bits) != 0) {
    if (errno != EEXIST) return CannotWrite(path, errno);
    if (!std::filesystem::is_empty(directory, error)) return absl::OkStatus();
  }
  const int descriptor = open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return CannotWrite(path, errno);
  absl::Status status = NarrowTo(readers, descriptor) ? absl::OkStatus() : CannotWrite(path, errno);
  close(descriptor);
  return status;
}

absl::Status WriteFile(const std::filesystem::path& path, std::string_view text,
                       const Readers& readers) {
  const mode_t mode = S_IRUSR | S_IWUSR | (readers.shared_bits & DEFFILEMODE);
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
  if (descriptor < 0) return CannotWrite(path, errno);
  bool written = NarrowTo(readers, descriptor);
  while (written && !text.empty()) {
    const ssize_t count = write(descriptor, text.data(), text.size());
    written = count >= 0 || errno == EINTR;
    if (count > 0) text.remove_prefix(count);
  }
  absl::Status status = written ? absl::OkStatus() : CannotWrite(path, errno);
  if (close(descriptor) != 0) status.Update(CannotWrite(path, errno));
  return status;
}

}  // namespace widetable::cli
