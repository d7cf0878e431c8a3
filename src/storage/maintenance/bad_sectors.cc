#include "storage/maintenance/bad_sectors.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "storage/file/directory.h"
#include "storage/file/file_system.h"

namespace widetable::internal {
namespace {

constexpr uint64_t kSectorBytes = 4096;

template <class T>
absl::StatusOr<T> WithIoErrorAsDamage(absl::StatusOr<T> result) {
  if (!absl::IsUnavailable(result.status())) return result;
  return absl::DataLossError(result.status().message());
}

class TolerantFile final : public ReadableFile {
 public:
  explicit TolerantFile(std::unique_ptr<ReadableFile> file) : file_(std::move(file)) {}

  absl::StatusOr<size_t> ReadAt(uint64_t offset, std::span<char> buffer) const override {
    absl::StatusOr<size_t> whole = file_->ReadAt(offset, buffer);
    if (!absl::IsUnavailable(whole.status())) return whole;
    std::ranges::fill(buffer, '\0');
    for (size_t done = 0; done < buffer.size();) {
      const std::span<char> sector = buffer.subspan(
          done, std::min(buffer.size() - done, kSectorBytes - (offset + done) % kSectorBytes));
      file_->ReadAt(offset + done, sector).IgnoreError();
      done += sector.size();
    }
    return buffer.size();
  }

  absl::StatusOr<uint64_t> Size() const override { return WithIoErrorAsDamage(file_->Size()); }

 private:
  const std::unique_ptr<ReadableFile> file_;
};

class TolerantFileSystem final : public FileSystem {
 public:
  explicit TolerantFileSystem(std::shared_ptr<FileSystem> base) : base_(std::move(base)) {}

  absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) override {
    // Only sorted files get this treatment. In a log, zeros would be mistaken for the end of the
    // log.
    const auto name = FileName::Parse(std::filesystem::path(path).filename().native());
    if (!name || name->kind != FileKind::kRows) return base_->Open(path);
    WT_ASSIGN_OR_RETURN(std::unique_ptr<ReadableFile> file, WithIoErrorAsDamage(base_->Open(path)));
    return std::make_unique<TolerantFile>(std::move(file));
  }

  absl::StatusOr<std::unique_ptr<WritableFile>> Create(const std::string& path) override {
    return base_->Create(path);
  }
  absl::Status Rename(const std::string& from, const std::string& to) override {
    return base_->Rename(from, to);
  }
  absl::Status Link(const std::string& from, const std::string& to) override {
    return base_->Link(from, to);
  }
  absl::Status Remove(const std::string& path) override { return base_->Remove(path); }
  absl::Status CreateDirectory(const std::string& path) override {
    return base_->CreateDirectory(path);
  }
  absl::StatusOr<std::vector<std::string>> List(const std::string& path) override {
    return base_->List(path);
  }
  absl::Status SyncDirectory(const std::string& path) override {
    return base_->SyncDirectory(path);
  }
  absl::StatusOr<std::unique_ptr<FileLock>> LockDirectory(const std::string& path) override {
    return base_->LockDirectory(path);
  }
  absl::StatusOr<std::unique_ptr<ControlFile>> OpenControl(const std::string& path,
                                                           ControlFile::Mode mode) override {
    return base_->OpenControl(path, mode);
  }
  absl::Status Allocate(const std::string& path, uint64_t size) override {
    return base_->Allocate(path, size);
  }
  absl::StatusOr<uint64_t> FreeBytes(const std::string& path) override {
    return base_->FreeBytes(path);
  }
  absl::StatusOr<bool> IsPublic(const std::string& path) override { return base_->IsPublic(path); }
  absl::Status MakePrivate(const std::string& path) override { return base_->MakePrivate(path); }
  size_t DescriptorLimit() override { return base_->DescriptorLimit(); }

 private:
  const std::shared_ptr<FileSystem> base_;
};

}  // namespace

std::shared_ptr<FileSystem> PassingOverBadSectors(std::shared_ptr<FileSystem> file_system) {
  return std::make_shared<TolerantFileSystem>(std::move(file_system));
}

}  // namespace widetable::internal
