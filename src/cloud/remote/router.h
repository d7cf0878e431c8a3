#ifndef WIDETABLE_CLOUD_REMOTE_ROUTER_H_
#define WIDETABLE_CLOUD_REMOTE_ROUTER_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/remote/address.h"
#include "cloud/remote/channel.h"
#include "cloud/remote/rpc.h"
#include "common/api/replica.h"

namespace widetable::remote {

// The connections to each cluster of an address, and the choice among them. Thread-safe.
//
// It does not know which cluster is what. A call says in a header what its cluster must be, and one
// that is not refuses it. Calls then avoid that cluster until all others have failed since.
class Router {
 public:
  using Role = internal::Replica::Role;

  struct Route {
    size_t cluster = 0;
    Channel* channel = nullptr;
    std::optional<Role> role = std::nullopt;  // What the cluster must be.
  };

  // `address` must outlast it. Nothing connects yet.
  absl::Status Open(const Address& address, size_t connections, Pings pings);

  size_t clusters() const { return clusters_.size(); }
  // For any call that may be the cluster's first.
  Route DirectTo(size_t cluster) { return {cluster, clusters_[cluster].data.front().get()}; }
  // The cluster that row affinity gives the row, or nothing without that.
  std::optional<size_t> HomeOf(std::string_view key) const;

  // Waits for a connection until `connect_by` or a stop request. So a call that may be sent only
  // once is not spent on a server that is known to be down.
  absl::StatusOr<Route> Choose(const Rpc& rpc, const Cookies& cookies, Deadline connect_by);
  // Wraps a call that took `route`, so that its failure steers later ones.
  std::unique_ptr<Call> Watch(const Route& route, const Rpc& rpc, std::unique_ptr<Call> call);

 private:
  class WatchedCall;
  struct Cluster {
    std::vector<std::unique_ptr<Channel>> data;
    std::unique_ptr<Channel> admin;
    std::array<std::atomic<Deadline>, 3> last_failure;  // By role.
  };

  std::optional<Role> RoleFor(const Rpc& rpc) const;
  size_t Pick(const Rpc& rpc, Role role) const;
  void NoteFailure(const Route& route);

  const Address* address_ = nullptr;
  std::deque<Cluster> clusters_;
  std::atomic<size_t> turn_ = 0;
};

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_ROUTER_H_
