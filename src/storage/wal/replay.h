#ifndef WIDETABLE_STORAGE_WAL_REPLAY_H_
#define WIDETABLE_STORAGE_WAL_REPLAY_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/model/moment.h"
#include "storage/file/directory.h"

namespace widetable::internal {

// Takes a commit from the log at `path`. An error ends the replay.
using CommitVisitor =
    absl::FunctionRef<absl::Status(std::string_view path, Moment commit, std::string_view payload)>;

// What the logs hold after the last commit that could be replayed. Nothing says that it was synced,
// so it is most likely a write that a crash cut short.
struct LogTail {
  std::string path = {};  // Of the log in which it begins.
  uint64_t bytes = 0;
};

// Visits the commits that follow `last` in `logs`, in order, up to the first that is torn or
// missing. DataLoss if that one is known to have been synced: because it is not after `durable`, or
// because a later record says so. A writer may be appending meanwhile.
absl::StatusOr<LogTail> ReplayLogs(const Directory& directory, DatabaseId database,
                                   std::span<const FileId> logs, Sequence last, Sequence durable,
                                   CommitVisitor visit);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_WAL_REPLAY_H_
