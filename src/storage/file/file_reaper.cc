#include "storage/file/file_reaper.h"

#include "common/base/mutex.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "storage/file/file_pins.h"

namespace widetable::internal {

FileClaim FileReaper::Claim(FileName name) {
  struct Holder {
    Holder(FileName name, std::shared_ptr<Unclaimed> to) : node{name}, unclaimed(std::move(to)) {}
    Holder(const Holder&) = delete;
    Holder& operator=(const Holder&) = delete;
    ~Holder() {
      const MutexLock lock(unclaimed->mutex);
      unclaimed->names.splice(unclaimed->names.end(), node);
    }

    std::list<FileName> node;
    const std::shared_ptr<Unclaimed> unclaimed;
  };
  const auto holder = std::make_shared<Holder>(name, unclaimed_);
  return {holder, &holder->node.front()};
}

void FileReaper::Sweep() noexcept {
  const MutexLock sweeping(sweep_mutex_);
  {
    const MutexLock lock(unclaimed_->mutex);
    obsolete_.splice(obsolete_.end(), unclaimed_->names);
  }
  if (obsolete_.empty() || stopped_) return;
  status_ = CatchOutOfMemory(
      [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(sweep_mutex_) { return DeleteUnpinned(); });
}

absl::Status FileReaper::DeleteUnpinned() {
  FileSystem& file_system = *directory_.file_system;
  const auto readers =
      file_system.OpenControl(directory_.PathOf(kReadersName), ControlFile::Mode::kRead);
  if (!absl::IsNotFound(readers.status())) WT_RETURN_IF_ERROR(readers.status());

  absl::Status first_error;
  obsolete_.remove_if([&](FileName name) {
    const absl::StatusOr<bool> pinned =
        readers.ok() ? (*readers)->IsLocked(FilePins::RangeOf(name.id)) : false;
    first_error.Update(pinned.status());
    if (pinned.value_or(true)) return false;
    const absl::Status status = file_system.Remove(directory_.PathOf(name));
    if (status.ok() || absl::IsNotFound(status)) return true;
    first_error.Update(status);
    return false;
  });
  return first_error;
}

absl::Status FileReaper::status() const {
  const MutexLock sweeping(sweep_mutex_);
  return status_;
}

std::vector<FileName> FileReaper::Waiting() const {
  const MutexLock sweeping(sweep_mutex_);
  return {obsolete_.begin(), obsolete_.end()};
}

void FileReaper::Stop() {
  const MutexLock sweeping(sweep_mutex_);
  stopped_ = true;
}

}  // namespace widetable::internal
