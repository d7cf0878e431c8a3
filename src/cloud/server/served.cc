#include "cloud/server/served.h"

#include "common/base/status.h"

namespace widetable::server {

absl::StatusOr<std::string> Served::AdministeredName(std::string_view name) const {
  WT_ASSIGN_OR_RETURN(std::string stored, instances().StoredName(name));
  WT_RETURN_IF_ERROR(principal.Check(Grant::Right::kAdminister, stored));
  return stored;
}

absl::StatusOr<Table> Served::AdministeredTable(std::string_view name) const {
  WT_ASSIGN_OR_RETURN(const std::string stored, AdministeredName(name));
  return services.database.OpenTable(stored);
}

}  // namespace widetable::server
