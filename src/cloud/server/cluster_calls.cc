// The methods of widetable.Native for replication.

#include <chrono>
#include <string>

#include "cloud/server/calls.h"
#include "cloud/wire/native.h"
#include "common/api/backend.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "widetable/replication.h"

namespace widetable::server {

absl::Status Replicate(const Served& served, const native::PeerMessage& request,
                       native::PeerMessage& response) {
  // An answer without entries still carries the floor, so it should not be held back for long.
  constexpr std::chrono::milliseconds kPatience(500);
  WT_RETURN_IF_ERROR(served.CheckAdministersAll());
  if (served.services.cluster == nullptr)
    return internal::FailedPrecondition("the server was started without --cluster");
  WT_ASSIGN_OR_RETURN(*response.mutable_data(),
                      internal::Access::BackendOf(served.services.database)
                          .replica()
                          ->Answer(request.data(), kPatience, served.stop));
  return absl::OkStatus();
}

absl::Status GetReplicationStatus(const Served& served, const native::Nothing& /*request*/,
                                  native::ReplicationStatus& response) {
  WT_RETURN_IF_ERROR(served.CheckAdministersAll());
  WT_ASSIGN_OR_RETURN(const ReplicationStatus status,
                      widetable::GetReplicationStatus(served.services.database));
  wire::ToWire(status, response);
  return absl::OkStatus();
}

absl::Status Promote(const Served& served, const native::Nothing& /*request*/,
                     native::Nothing& /*response*/) {
  WT_RETURN_IF_ERROR(served.CheckAdministersAll());
  return widetable::PromoteCluster(served.services.database);
}

absl::Status RemoveCluster(const Served& served, const native::Cluster& request,
                           native::Nothing& /*response*/) {
  WT_RETURN_IF_ERROR(served.CheckAdministersAll());
  return widetable::RemoveCluster(served.services.database, request.name());
}

absl::Status LeaveReplication(const Served& served, const native::Nothing& /*request*/,
                              native::Nothing& /*response*/) {
  WT_RETURN_IF_ERROR(served.CheckAdministersAll());
  return widetable::LeaveReplication(served.services.database);
}

}  // namespace widetable::server
