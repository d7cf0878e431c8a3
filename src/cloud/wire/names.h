// The protocol's names: "projects/P/instances/I" for an instance, and that with "/tables/T".
#ifndef WIDETABLE_CLOUD_WIRE_NAMES_H_
#define WIDETABLE_CLOUD_WIRE_NAMES_H_

#include <string>
#include <string_view>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace widetable::wire {

inline constexpr std::string_view kDataService = "google.bigtable.v2.Bigtable";
inline constexpr std::string_view kAdminService = "google.bigtable.admin.v2.BigtableTableAdmin";
inline constexpr std::string_view kOperationsService = "google.longrunning.Operations";
inline constexpr std::string_view kNativeService = "widetable.Native";
inline constexpr char kSessionHeader[] = "widetable-session";
// Sent by a client with a widetable:// address. Its value is what the cluster must be to take the
// call, or else "any".
inline constexpr char kRoleHeader[] = "widetable-role";
inline constexpr std::string_view kRoleNames[] = {"member", "primary", "leader"};
// Makes a write survive a power cut, whatever the server's default is.
inline constexpr char kSyncHeader[] = "widetable-sync";
inline constexpr char kFeaturesHeader[] = "bigtable-features";

// As both the project and the instance, it names the database's own tables at a widetable server.
inline constexpr std::string_view kOwnId = "-";

std::string InstanceName(std::string_view project, std::string_view instance);
std::string TableName(std::string_view instance_name, std::string_view table);

// The ids in a name. None is empty or holds a slash.
struct InstancePath {
  std::string_view project;
  std::string_view instance;
};
struct TablePath {
  InstancePath instance;
  std::string_view table;
};
// Of a cluster, an app profile or a backup. Only a backup has a cluster.
struct ResourcePath {
  InstancePath instance;
  std::string_view cluster;
  std::string_view id;
};

// InvalidArgument unless `name` is of that kind.
absl::StatusOr<InstancePath> ParseInstanceName(std::string_view name ABSL_ATTRIBUTE_LIFETIME_BOUND);
absl::StatusOr<TablePath> ParseTableName(std::string_view name ABSL_ATTRIBUTE_LIFETIME_BOUND);
// `collection` is "clusters" or "appProfiles".
absl::StatusOr<ResourcePath> ParseResourceName(std::string_view name ABSL_ATTRIBUTE_LIFETIME_BOUND,
                                               std::string_view collection);
absl::StatusOr<ResourcePath> ParseBackupName(std::string_view name ABSL_ATTRIBUTE_LIFETIME_BOUND);
// The T of a table's name, or InvalidArgument.
absl::StatusOr<std::string_view> TableId(std::string_view name ABSL_ATTRIBUTE_LIFETIME_BOUND);

}  // namespace widetable::wire

#endif  // WIDETABLE_CLOUD_WIRE_NAMES_H_
