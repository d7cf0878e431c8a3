#include "base/file_reaper.h"

#include <memory>
#include <mutex>

#include "absl/status/status.h"
#include "base/directory.h"
#include "base/file_system.h"

namespace widetable::internal {

FileClaim FileReaper::Claim(FileName name) {
  return {new FileName(name), [unclaimed = unclaimed_](const FileName* claimed) {
            const std::unique_ptr<const FileName> owned(claimed);
            const std::lock_guard lock(unclaimed->mutex);
            unclaimed->names.push_back(*owned);
          }};
}

void FileReaper::Sweep() {
  const std::lock_guard sweeping(sweep_mutex_);
  {
    const std::lock_guard lock(unclaimed_->mutex);
    doomed_.insert(doomed_.end(), unclaimed_->names.begin(), unclaimed_->names.end());
    unclaimed_->names.clear();
  }
  if (doomed_.empty() || stopped_) return;

  FileSystem& file_system = *directory_.file_system;
  const auto no_readers = file_system.Lock(directory_.PathOf(kReadersName), LockMode::kExclusive);
  if (!no_readers.ok() && !absl::IsNotFound(no_readers.status())) return;
  std::erase_if(doomed_, [&](FileName name) {
    const absl::Status status = file_system.Remove(directory_.PathOf(name));
    return status.ok() || absl::IsNotFound(status);
  });
}

void FileReaper::Stop() {
  const std::lock_guard sweeping(sweep_mutex_);
  stopped_ = true;
}

}  // namespace widetable::internal
