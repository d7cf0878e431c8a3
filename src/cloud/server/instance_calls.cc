// The calls with which clients look around. Every instance, cluster and app profile that a client
// names exists, since every other call accepts it too.

#include <set>
#include <string>
#include <string_view>

#include "cloud/server/calls.h"
#include "cloud/wire/names.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::server {
namespace {

void DescribeInstance(const wire::InstancePath& path, admin::Instance& out) {
  out.set_name(wire::InstanceName(path.project, path.instance));
  out.mutable_display_name()->assign(path.instance);
  out.set_state(admin::RESOURCE_READY);
  out.set_type(admin::Instance::PRODUCTION);
}

void DescribeCluster(const wire::InstancePath& instance, std::string_view id, admin::Cluster& out) {
  out.set_name(internal::Sprintf("%s/clusters/%s",
                                 wire::InstanceName(instance.project, instance.instance), id));
  out.set_location(internal::Sprintf("projects/%s/locations/local", instance.project));
  out.set_state(admin::RESOURCE_READY);
  out.set_serve_nodes(1);
  out.set_default_storage_type(admin::Cluster::SSD);
}

void DescribeProfile(const Served& served, const wire::InstancePath& instance, std::string_view id,
                     admin::AppProfile& out) {
  out.set_name(internal::Sprintf("%s/appProfiles/%s",
                                 wire::InstanceName(instance.project, instance.instance), id));
  out.mutable_single_cluster_routing()->mutable_cluster_id()->assign(served.Clusters().leader);
  out.mutable_single_cluster_routing()->set_allow_transactional_writes(true);
}

// Calls `visit` for the instance that `name` is, or for each of the project's if its id is "-".
template <class Visit>
absl::Status ForEachInstance(const Served& served, std::string_view name, Visit visit) {
  WT_ASSIGN_OR_RETURN(const wire::InstancePath path, wire::ParseInstanceName(name));
  if (path.instance != "-") {
    visit(path);
  } else if (served.principal.Knows(Principal::kAllTables)) {
    WT_ASSIGN_OR_RETURN(const std::set<std::string> ids,
                        served.services.instances->List(path.project));
    for (const std::string& id : ids) visit(wire::InstancePath{path.project, id});
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status GetInstance(const Served& /*served*/, const admin::NamedRequest& request,
                         admin::Instance& response) {
  WT_ASSIGN_OR_RETURN(const wire::InstancePath path, wire::ParseInstanceName(request.name()));
  DescribeInstance(path, response);
  return absl::OkStatus();
}

absl::Status ListInstances(const Served& served, const admin::NamedRequest& request,
                           admin::ListInstancesResponse& response) {
  return ForEachInstance(
      served, request.name() + "/instances/-",
      [&](const wire::InstancePath& path) { DescribeInstance(path, *response.add_instances()); });
}

absl::Status GetCluster(const Served& /*served*/, const admin::NamedRequest& request,
                        admin::Cluster& response) {
  WT_ASSIGN_OR_RETURN(const wire::ResourcePath path,
                      wire::ParseResourceName(request.name(), "clusters"));
  DescribeCluster(path.instance, path.id, response);
  return absl::OkStatus();
}

absl::Status ListClusters(const Served& served, const admin::NamedRequest& request,
                          admin::ListClustersResponse& response) {
  return ForEachInstance(served, request.name(), [&](const wire::InstancePath& path) {
    for (const ClusterStatus& cluster : served.Clusters().clusters)
      DescribeCluster(path, cluster.name, *response.add_clusters());
  });
}

absl::Status GetAppProfile(const Served& served, const admin::NamedRequest& request,
                           admin::AppProfile& response) {
  WT_ASSIGN_OR_RETURN(const wire::ResourcePath path,
                      wire::ParseResourceName(request.name(), "appProfiles"));
  DescribeProfile(served, path.instance, path.id, response);
  return absl::OkStatus();
}

absl::Status ListAppProfiles(const Served& served, const admin::NamedRequest& request,
                             admin::ListAppProfilesResponse& response) {
  return ForEachInstance(served, request.name(), [&](const wire::InstancePath& path) {
    DescribeProfile(served, path, "default", *response.add_app_profiles());
  });
}

}  // namespace widetable::server
