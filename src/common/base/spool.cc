#include "common/base/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

#include "common/base/status.h"

namespace widetable::internal {
namespace {

absl::Status TemporaryFileError(int error) {
  return absl::UnavailableError(
      Sprintf("a temporary file failed (%s); set TMPDIR to a directory with room",
              std::generic_category().message(error)));
}

}  // namespace

Spool::~Spool() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status Spool::Append(std::span<const std::byte> bytes) {
  if (tail_.size() + bytes.size() > memory_bytes_) {
    WT_RETURN_IF_ERROR(WriteToFile(tail_));
    tail_.clear();
    if (bytes.size() > memory_bytes_) return WriteToFile(bytes);
  }
  tail_.reserve(memory_bytes_);
  tail_.insert(tail_.end(), bytes.begin(), bytes.end());
  return absl::OkStatus();
}

absl::Status Spool::Read(std::uint64_t offset, std::span<std::byte> bytes) const {
  if (offset >= file_size_) {
    std::copy_n(tail_.data() + (offset - file_size_), bytes.size(), bytes.data());
    return absl::OkStatus();
  }
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = pread(descriptor_, bytes.data() + done, bytes.size() - done,
                                static_cast<off_t>(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return TemporaryFileError(count < 0 ? errno : EIO);
    done += count;
  }
  return absl::OkStatus();
}

absl::Status Spool::WriteToFile(std::span<const std::byte> bytes) {
  if (descriptor_ < 0) {
    std::error_code error;
    std::string path = std::filesystem::temp_directory_path(error) / "widetable-XXXXXX";
    if (error) return TemporaryFileError(error.value());
    descriptor_ = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor_ < 0) return TemporaryFileError(errno);
    unlink(path.c_str());
  }
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(descriptor_, bytes.data() + done, bytes.size() - done,
                                 static_cast<off_t>(file_size_ + done));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return TemporaryFileError(errno);
    done += count;
  }
  file_size_ += bytes.size();
  return absl::OkStatus();
}

}  // namespace widetable::internal
