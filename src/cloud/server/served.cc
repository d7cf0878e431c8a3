#include "cloud/server/served.h"

#include <algorithm>
#include <chrono>

#include "cloud/wire/status.h"
#include "common/api/backend.h"
#include "common/base/status.h"
#include "common/model/access.h"

namespace widetable::server {

absl::StatusOr<std::string> Served::AdministeredName(std::string_view name) const {
  WT_ASSIGN_OR_RETURN(std::string stored, instances().StoredName(name));
  WT_RETURN_IF_ERROR(principal.Check(Grant::Right::kAdminister, stored));
  if (services.backups.IsRestoring(stored))
    return internal::FailedPrecondition("table %s is still being restored",
                                        internal::Quote(stored));
  return stored;
}

absl::Status Served::CheckRole() const {
  if (services.cluster == nullptr) return absl::OkStatus();
  const auto* named = std::ranges::find(wire::kRoleNames, role);
  if (named == std::end(wire::kRoleNames)) return absl::OkStatus();
  const absl::Status status =
      internal::Access::BackendOf(services.database)
          .replica()
          ->CheckRole(static_cast<internal::Replica::Role>(named - wire::kRoleNames));
  return status.ok() ? status
                     : wire::WithRetryDelay(absl::UnavailableError(status.message()),
                                            std::chrono::milliseconds(10));
}

ReplicationStatus Served::Clusters() const {
  const ReplicationStatus alone = {
      .this_cluster = "local", .leader = "local", .clusters = {{"local"}}};
  return services.cluster != nullptr
             ? widetable::GetReplicationStatus(services.database).value_or(alone)
             : alone;
}

absl::StatusOr<Table> Served::AdministeredTable(std::string_view name) const {
  WT_ASSIGN_OR_RETURN(const std::string stored, AdministeredName(name));
  return services.database.OpenTable(stored);
}

}  // namespace widetable::server
