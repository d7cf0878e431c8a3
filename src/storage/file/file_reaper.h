#ifndef WIDETABLE_STORAGE_FILE_FILE_REAPER_H_
#define WIDETABLE_STORAGE_FILE_FILE_REAPER_H_

#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "common/base/mutex.h"
#include "storage/file/directory.h"

namespace widetable::internal {

// A file is not deleted while any copy of its claim exists.
using FileClaim = std::shared_ptr<const FileName>;

// The one deleter of a database's numbered files. A file goes once nothing claims it: no manifest
// that may be on disk, no reader in this process, and no job that is writing it. Thread-safe.
class FileReaper {
 public:
  explicit FileReaper(Directory directory) : directory_(std::move(directory)) {}

  // Call this once per name, and copy the result to share the claim. A claim may outlive the
  // reaper.
  FileClaim Claim(FileName name);

  // Deletes the files whose claims have ended, but for those that a read-only open has pinned. What
  // it does not delete is left for the next call.
  void Sweep() noexcept;

  // Why the last Sweep could not delete a file that nobody needs, if it could not.
  absl::Status status() const;

  // The unclaimed files that Sweep has not deleted, because a read-only open pins them or deleting
  // failed.
  std::vector<FileName> Waiting() const;

  // Deletes nothing from now on.
  void Stop();

 private:
  // A list, so that a claim can end by handing over its node, without allocating.
  struct Unclaimed {
    Mutex mutex;
    std::list<FileName> names ABSL_GUARDED_BY(mutex);
  };

  absl::Status DeleteUnpinned() ABSL_EXCLUSIVE_LOCKS_REQUIRED(sweep_mutex_);

  const Directory directory_;
  const std::shared_ptr<Unclaimed> unclaimed_ = std::make_shared<Unclaimed>();
  mutable Mutex sweep_mutex_;
  std::list<FileName> obsolete_ ABSL_GUARDED_BY(sweep_mutex_);
  absl::Status status_ ABSL_GUARDED_BY(sweep_mutex_);
  bool stopped_ ABSL_GUARDED_BY(sweep_mutex_) = false;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_FILE_FILE_REAPER_H_
