// Looking after the clusters that replicate a database, and undoing a mistake that they have all
// copied. server::ClusterOptions sets clusters up, and docs/replication.md says what they promise.
#ifndef WIDETABLE_REPLICATION_H_
#define WIDETABLE_REPLICATION_H_

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/database.h"
#include "widetable/maintenance.h"
#include "widetable/timestamp.h"

namespace widetable {

struct ClusterStatus {
  std::string name = {};
  bool standby = false;
  // The age of the oldest commit here that it is not known to have. Zero if it has them all.
  std::chrono::microseconds lag{0};
};

// How one cluster sees its group.
struct ReplicationStatus {
  enum class State : std::uint8_t {
    kActive,
    kJoining,  // It is being seeded, or waits for that.
    kRemoved,  // It takes no writes and gets none, until it joins again.
  };

  std::string this_cluster = {};
  State state = State::kActive;
  // The primary that owns the schema, and takes conditional writes and transactions.
  std::string leader = {};
  // All of them, this one included, in the order in which they joined.
  std::vector<ClusterStatus> clusters = {};
  // The size of the files in which it keeps commits for the others.
  std::uint64_t backlog_bytes = 0;
};

// These four work on an embedded database, and at the widetable:// address of one cluster. They are
// FailedPrecondition if the database is not replicated.

absl::StatusOr<ReplicationStatus> GetReplicationStatus(const Database& database);

// Makes this cluster the leader, and a primary. It does not need the old leader to answer. That one
// stops taking writes when it hears of this, saves those that it never shipped, and joins again.
// FailedPrecondition unless the cluster is active.
absl::Status PromoteCluster(const Database& database);

// At the leader: stops keeping commits for another cluster, and takes no more from it. NotFound if
// there is none of that name.
absl::Status RemoveCluster(const Database& database, std::string_view name);

// Makes this cluster a database of its own, which keeps its data and takes writes. The others are
// not told. FailedPrecondition while it is being seeded.
absl::Status LeaveReplication(const Database& database);

struct RestoreUntilOptions {
  // If set, only these tables are brought forward. The others stay as the backup has them.
  std::optional<std::vector<std::string>> tables = std::nullopt;
};

// As Restore, and then repeats the commits that the change streams of `source` have between the
// backup and `time`. Those at `time` itself are left out. `source` is the database that was backed
// up, and is only read.
//
// FailedPrecondition, and nothing is restored, if the backup is later than `time`, or if a table
// has no stream that reaches back to the backup. The message names each such table.
absl::StatusOr<RestoreReport> RestoreUntil(const std::filesystem::path& backup,
                                           const std::filesystem::path& destination,
                                           const Database& source, Timestamp time,
                                           const RestoreUntilOptions& options = {});

}  // namespace widetable

#endif  // WIDETABLE_REPLICATION_H_
