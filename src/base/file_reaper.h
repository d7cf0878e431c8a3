#ifndef WIDETABLE_BASE_FILE_REAPER_H_
#define WIDETABLE_BASE_FILE_REAPER_H_

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/directory.h"

namespace widetable::internal {

// While one lives, its file is not deleted.
using FileClaim = std::shared_ptr<const FileName>;

// The one deleter of a database's numbered files. A file goes once nothing claims it: no manifest
// that may be on disk, no reader in this process, and no job that is writing it. Thread-safe.
class FileReaper {
 public:
  explicit FileReaper(Directory directory) : directory_(std::move(directory)) {}

  // Each name is claimed once; the claim is then copied. It may outlive this object.
  FileClaim Claim(FileName name);

  // Deletes the files whose claims have ended, unless a read-only open might need them. What it
  // cannot delete now is left for the next call.
  void Sweep();

  // Deletes nothing from now on.
  void Stop();

 private:
  struct Unclaimed {
    std::mutex mutex;
    std::vector<FileName> names;
  };

  const Directory directory_;
  const std::shared_ptr<Unclaimed> unclaimed_ = std::make_shared<Unclaimed>();
  std::mutex sweep_mutex_;
  std::vector<FileName> doomed_;
  bool stopped_ = false;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_BASE_FILE_REAPER_H_
