#include "cloud/wire/names.h"

#include <optional>

#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::wire {
namespace {

// Takes `collection` and the id that follows it off the front of `name`, and returns the id.
std::optional<std::string_view> TakeId(std::string_view& name, std::string_view collection) {
  if (!name.starts_with(collection)) return std::nullopt;
  name.remove_prefix(collection.size());
  const std::string_view id = name.substr(0, name.find('/'));
  name.remove_prefix(id.size());
  return id.empty() ? std::nullopt : std::optional(id);
}

std::optional<InstancePath> TakeInstance(std::string_view& name) {
  const std::optional<std::string_view> project = TakeId(name, "projects/");
  const std::optional<std::string_view> instance = TakeId(name, "/instances/");
  if (!project || !instance) return std::nullopt;
  return InstancePath{*project, *instance};
}

}  // namespace

std::string InstanceName(std::string_view project, std::string_view instance) {
  return internal::Sprintf("projects/%s/instances/%s", project, instance);
}

std::string TableName(std::string_view instance_name, std::string_view table) {
  return internal::Sprintf("%s/tables/%s", instance_name, table);
}

absl::StatusOr<InstancePath> ParseInstanceName(std::string_view name) {
  std::string_view rest = name;
  const std::optional<InstancePath> instance = TakeInstance(rest);
  if (instance && rest.empty()) return *instance;
  return internal::InvalidArgument("%s is not of the form projects/PROJECT/instances/INSTANCE",
                                   internal::Quote(name));
}

absl::StatusOr<TablePath> ParseTableName(std::string_view name) {
  std::string_view rest = name;
  const std::optional<InstancePath> instance = TakeInstance(rest);
  const std::optional<std::string_view> table = TakeId(rest, "/tables/");
  if (instance && table && rest.empty()) return TablePath{*instance, *table};
  return internal::InvalidArgument(
      "%s is not of the form projects/PROJECT/instances/INSTANCE/tables/TABLE",
      internal::Quote(name));
}

absl::StatusOr<ResourcePath> ParseResourceName(std::string_view name, std::string_view collection) {
  std::string_view rest = name;
  const std::optional<InstancePath> instance = TakeInstance(rest);
  const std::optional<std::string_view> id = TakeId(rest, internal::Sprintf("/%s/", collection));
  if (instance && id && rest.empty()) return ResourcePath{*instance, {}, *id};
  return internal::InvalidArgument(
      "%s is not of the form projects/PROJECT/instances/INSTANCE/%s/ID", internal::Quote(name),
      collection);
}

absl::StatusOr<ResourcePath> ParseBackupName(std::string_view name) {
  std::string_view rest = name;
  const std::optional<InstancePath> instance = TakeInstance(rest);
  const std::optional<std::string_view> cluster = TakeId(rest, "/clusters/");
  const std::optional<std::string_view> id = TakeId(rest, "/backups/");
  if (instance && cluster && id && rest.empty()) return ResourcePath{*instance, *cluster, *id};
  return internal::InvalidArgument(
      "%s is not of the form projects/PROJECT/instances/INSTANCE/clusters/CLUSTER/backups/ID",
      internal::Quote(name));
}

absl::StatusOr<std::string_view> TableId(std::string_view name) {
  WT_ASSIGN_OR_RETURN(const TablePath path, ParseTableName(name));
  return path.table;
}

}  // namespace widetable::wire
