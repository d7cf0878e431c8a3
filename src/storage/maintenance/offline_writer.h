#ifndef WIDETABLE_STORAGE_MAINTENANCE_OFFLINE_WRITER_H_
#define WIDETABLE_STORAGE_MAINTENANCE_OFFLINE_WRITER_H_

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/task_pool.h"
#include "storage/commit/batch_builder.h"
#include "storage/engine/budget.h"
#include "storage/engine/recovery.h"
#include "storage/metrics/monitor.h"
#include "storage/version/manifest.h"
#include "storage/version/version_set.h"

namespace widetable::internal {

// Makes commits to a database that is not open, without a log. They go to new sorted files, which
// no manifest lists until the caller saves the one from Finish. So all of them take effect, or none
// does.
class OfflineWriter {
 public:
  // Every commit gets `time`, and ages are judged by it too.
  OfflineWriter(const StoredDatabase& stored, View view, Timestamp time);

  std::shared_ptr<const View> view() const { return versions_.Current(); }

  // Commits what `prepare` adds to the builder.
  absl::Status Commit(absl::FunctionRef<absl::Status(BatchBuilder&)> prepare);
  // Moves every commit so far to sorted files.
  absl::Status Flush();
  // The manifest of the result, without a record of the clock.
  absl::StatusOr<Manifest> Finish();

 private:
  const MemtableMaker memtables_;
  Monitor monitor_{nullptr};
  TaskPool no_helpers_;
  CommitClock clock_;
  FileAllocator files_;
  VersionSet versions_;
  BatchBuilder builder_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MAINTENANCE_OFFLINE_WRITER_H_
