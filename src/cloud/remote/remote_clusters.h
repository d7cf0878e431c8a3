#ifndef WIDETABLE_CLOUD_REMOTE_REMOTE_CLUSTERS_H_
#define WIDETABLE_CLOUD_REMOTE_REMOTE_CLUSTERS_H_

#include <memory>
#include <string_view>
#include <utility>

#include "cloud/remote/client.h"
#include "cloud/wire/native.h"
#include "common/api/replica.h"
#include "common/base/status.h"

namespace widetable::remote {

// The replication of a widetable server.
class RemoteClusters final : public internal::ClusterControl {
 public:
  explicit RemoteClusters(std::shared_ptr<Client> client) : client_(std::move(client)) {}

  absl::StatusOr<ReplicationStatus> GetStatus() override {
    WT_ASSIGN_OR_RETURN(const native::ReplicationStatus status,
                        client_->Ask<native::ReplicationStatus>(Rpc::Native("GetReplicationStatus"),
                                                                Effect::kRead, native::Nothing()));
    return wire::FromWire(status);
  }
  absl::Status Promote() override { return TellOneCluster("Promote"); }
  absl::Status Remove(std::string_view name) override {
    native::Cluster cluster;
    cluster.mutable_name()->assign(name);
    return client_
        ->Ask<native::Nothing>(Rpc::Native("RemoveCluster"), Effect::kSingleWrite, cluster)
        .status();
  }
  absl::Status Leave() override { return TellOneCluster("LeaveReplication"); }

 private:
  absl::Status TellOneCluster(std::string_view method) {
    if (client_->address().routing != Address::Routing::kDirect)
      return internal::InvalidArgument(
          "this concerns one cluster, so it needs an address with one host and no routing");
    return client_
        ->Ask<native::Nothing>(Rpc::Native(method), Effect::kSingleWrite, native::Nothing())
        .status();
  }

  const std::shared_ptr<Client> client_;
};

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_REMOTE_CLUSTERS_H_
