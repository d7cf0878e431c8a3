#ifndef WIDETABLE_COMMON_API_REPLICA_H_
#define WIDETABLE_COMMON_API_REPLICA_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/replication.h"

namespace widetable::internal {

// What stands behind the functions of widetable/replication.h.
class ClusterControl {
 public:
  virtual absl::StatusOr<ReplicationStatus> GetStatus() = 0;
  virtual absl::Status Promote() = 0;
  virtual absl::Status Remove(std::string_view name) = 0;
  virtual absl::Status Leave() = 0;

 protected:
  ~ClusterControl() = default;
};

// As server::ClusterOptions.
struct ReplicaOptions {
  std::string name = {};
  bool join = false;
  bool standby = false;
  std::uint64_t max_backlog_bytes = UINT64_MAX;
  std::function<void(std::string_view)> on_note = nullptr;

  // If set, the clusters that it can reach. It admits no other primary, whose writes would stay
  // there.
  std::optional<std::set<std::string>> peers = std::nullopt;
  // About how much one answer should hold.
  std::uint64_t answer_bytes = 1 << 20;
  // The source of ids. By default it is the system's.
  std::function<std::uint64_t()> random = nullptr;
};

// A database's part in replication. It has no threads and no network: whoever drives it carries its
// messages, and may lose, delay or repeat any of them. For each peer the driver loops:
//
//   request = self.MakeRequest();  answer = peer.Answer(request);  self.Accept(answer);
//
// Thread-safe. Start comes before the calls below it.
class Replica : public ClusterControl {
 public:
  // Founds a group, prepares to join one, or goes on as the member that the database is.
  virtual absl::Status Start(ReplicaOptions options) = 0;

  // Asks for what this cluster lacks. Empty if it has been removed.
  virtual absl::StatusOr<std::string> MakeRequest() = 0;
  // Asks only how far the peer has come.
  virtual absl::StatusOr<std::string> MakeProbe() = 0;
  // If there is nothing new for the peer, it waits for up to `patience`.
  virtual absl::StatusOr<std::string> Answer(std::string_view message,
                                             std::chrono::milliseconds patience,
                                             const std::stop_token& stop) = 0;
  // Returns whether the answer was of use.
  virtual absl::StatusOr<bool> Accept(std::string_view message) = 0;

  // Whether the answer to a probe is that of this cluster's leader.
  virtual bool IsFromLeader(std::string_view message) = 0;

  // Call it once a second. It tells the peers that time has passed.
  virtual absl::Status Beat() = 0;
  // Call it several times a second. It drops the commits that no peer needs.
  virtual absl::Status Trim() = 0;

  // Both take the peers' answers to a probe. The token stands for every write that any cluster had
  // taken by then, and is empty if one of them did not answer.
  virtual absl::StatusOr<std::string> MakeConsistencyToken(
      std::span<const std::string> answers) = 0;
  virtual absl::StatusOr<bool> IsConsistent(std::string_view token,
                                            std::span<const std::string> answers) = 0;

  // What a client may need a cluster to be. Each includes those before it.
  enum class Role : std::uint8_t { kMember, kPrimary, kLeader };
  // An error that says why it is not.
  virtual absl::Status CheckRole(Role role) = 0;

 protected:
  ~Replica() = default;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_API_REPLICA_H_
