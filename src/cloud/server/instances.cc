#include "cloud/server/instances.h"

#include <cstddef>
#include <optional>

#include "absl/strings/ascii.h"
#include "common/api/backend.h"
#include "common/base/mutex.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/catalog_key.h"
#include "common/model/schema.h"
#include "widetable/gc_rule.h"
#include "widetable/mutation.h"
#include "widetable/row.h"

namespace widetable::server {
namespace {

// The table that remembers the owner, and its one cell.
constexpr internal::CatalogKey kOwnerTable = {"@instance", internal::TableRole::kSharedState};
constexpr std::string_view kOwnerRow = "owner";
constexpr std::string_view kOwnerFamily = "instance";
constexpr std::string_view kOwnerQualifier = "name";

constexpr size_t kMaxIdBytes = 256;

// Different ids stay different, and none can hold a slash or upset a terminal.
std::string EscapedId(std::string_view id) {
  std::string text;
  for (const char c : id) {
    if (absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.' || c == ':') {
      text += c;
    } else {
      internal::AppendSprintf(&text, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return text;
}

absl::StatusOr<std::string> KeyOf(const wire::InstancePath& instance) {
  if (instance.project.size() > kMaxIdBytes || instance.instance.size() > kMaxIdBytes) {
    return internal::InvalidArgument("the id of a project or an instance may have %d bytes at most",
                                     kMaxIdBytes);
  }
  return EscapedId(instance.project) + '/' + EscapedId(instance.instance);
}

absl::StatusOr<std::string> KeyOfOption(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos || slash == 0 || slash + 1 == text.size() ||
      slash != text.rfind('/')) {
    return internal::InvalidArgument("%s is not an instance: write it as PROJECT/INSTANCE",
                                     internal::Quote(text));
  }
  return KeyOf({text.substr(0, slash), text.substr(slash + 1)});
}

std::string QualifiedPrefix(std::string_view key) { return internal::Sprintf("@%s:", key); }

}  // namespace

absl::Status CheckInstanceOption(std::string_view text) { return KeyOfOption(text).status(); }

absl::StatusOr<std::unique_ptr<Instances>> Instances::Open(Database database,
                                                           std::string_view owner) {
  auto instances = std::make_unique<Instances>(std::move(database));
  const absl::Status loaded = instances->LoadOwner();
  if (owner.empty()) {
    if (loaded.ok()) return instances;
    return internal::Explain(
        "cannot read which instance has the database's tables; name it with the option "
        "\"instance\"",
        loaded);
  }
  WT_ASSIGN_OR_RETURN(std::string key, KeyOfOption(owner));
  if (key == instances->owner_) return instances;
  const std::string prefix = QualifiedPrefix(key);
  absl::StatusOr<std::vector<std::string>> listed = instances->TablesWithPrefix(prefix);
  if (absl::IsUnavailable(listed.status())) listed.emplace();  // The cluster is being seeded.
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> hidden, std::move(listed));
  if (!hidden.empty()) {
    return internal::FailedPrecondition(
        "instance %s has tables of its own, which the database's would hide; drop them first, "
        "beginning with %s",
        key, internal::QuotePath(prefix + hidden.front()));
  }
  instances->owner_ = std::move(key);
  instances->saved_ = false;
  instances->SaveOwner().IgnoreError();  // As in PrefixOf.
  return instances;
}

Instances::Instances(Database database)
    : database_(std::move(database)), replica_(internal::Access::BackendOf(database_).replica()) {
  if (replica_ != nullptr && !replica_->GetStatus().ok()) replica_ = nullptr;
}

absl::Status Instances::LoadOwner() {
  const absl::StatusOr<Table> record =
      internal::Access::BackendOf(database_).OpenTable(kOwnerTable);
  if (absl::IsNotFound(record.status())) return absl::OkStatus();
  WT_RETURN_IF_ERROR(record.status());
  WT_ASSIGN_OR_RETURN(const Row row, record->ReadRow(kOwnerRow));
  if (const std::optional<std::string_view> name = row.Find(kOwnerFamily, kOwnerQualifier)) {
    owner_ = *name;
    saved_ = true;
  }
  return absl::OkStatus();
}

absl::Status Instances::SaveOwner() {
  if (saved_) return absl::OkStatus();
  if (replica_ != nullptr)
    WT_RETURN_IF_ERROR(replica_->CheckRole(internal::Replica::Role::kLeader));
  const TableSchema schema = {.families = {{.name = std::string(kOwnerFamily)}}};
  WT_ASSIGN_OR_RETURN(const Table record,
                      internal::Access::BackendOf(database_).EnsureTable(kOwnerTable, schema));
  // With a timestamp of its own, the write does not depend on the clock.
  WT_RETURN_IF_ERROR(
      record.Apply(kOwnerRow, Mutation().Set(kOwnerFamily, kOwnerQualifier, owner_, Timestamp()),
                   {.sync = true}));
  saved_ = true;
  return absl::OkStatus();
}

absl::StatusOr<std::string> Instances::PrefixOf(const wire::InstancePath& instance, Caller caller) {
  if (instance.project == wire::kOwnId && instance.instance == wire::kOwnId) return "";
  WT_ASSIGN_OR_RETURN(const std::string key, KeyOf(instance));
  if (caller.literal) return QualifiedPrefix(key);
  if (saved_ && replica_ == nullptr) return key == owner_ ? std::string() : QualifiedPrefix(key);

  const internal::MutexLock lock(mutex_);
  if (replica_ != nullptr) {
    WT_RETURN_IF_ERROR(LoadOwner());
    caller.may_choose_owner &= replica_->CheckRole(internal::Replica::Role::kLeader).ok();
  }
  if (owner_.empty()) {
    // A salvage can lose the owner's name. An instance that has tables of its own was not it.
    WT_ASSIGN_OR_RETURN(const std::vector<std::string> own, TablesWithPrefix(QualifiedPrefix(key)));
    if (!own.empty()) return QualifiedPrefix(key);
    if (!caller.may_choose_owner) return "";
    owner_ = key;
  }
  // A database that is read-only or full must still be read. Every call tries again, so the name is
  // stored as soon as a client's write could be.
  SaveOwner().IgnoreError();
  return key == owner_ ? std::string() : QualifiedPrefix(key);
}

// The id is checked, or a client could spell the stored name of another instance's table.
absl::StatusOr<std::string> Instances::Names::StoredName(std::string_view name) const {
  if (name.empty())
    return internal::InvalidArgument(
        "the request names no table, and widetable has no authorized or materialized views");
  WT_ASSIGN_OR_RETURN(const wire::TablePath path, wire::ParseTableName(name));
  WT_ASSIGN_OR_RETURN(std::string stored, PrefixOf(path.instance));
  if (!internal::CheckTableName(path.table, internal::TableRole::kUser).ok())
    return internal::NoSuchTable(path.table);
  return stored.append(path.table);
}

absl::StatusOr<std::vector<std::string>> Instances::TablesWithPrefix(
    std::string_view prefix) const {
  WT_ASSIGN_OR_RETURN(
      const std::vector<std::string> names,
      internal::Access::BackendOf(database_).ListTables(internal::TableRole::kGuest, std::nullopt));
  std::vector<std::string> ids;
  for (const std::string& name : names) {
    // "@p/a:b:t" begins as the tables of p/a do, but is one of p/a:b.
    if (name.starts_with(prefix) && name.rfind(':') + 1 == prefix.size()) {
      ids.push_back(name.substr(prefix.size()));
    }
  }
  return ids;
}

absl::StatusOr<std::string> Instances::Names::NameToCreate(std::string_view instance_name,
                                                           std::string_view table) const {
  WT_RETURN_IF_ERROR(wire::ParseInstanceName(instance_name).status());
  WT_RETURN_IF_ERROR(internal::CheckTableName(table, internal::TableRole::kUser));
  return StoredName(wire::TableName(instance_name, table));
}

absl::StatusOr<std::set<std::string>> Instances::List(std::string_view project) {
  WT_ASSIGN_OR_RETURN(
      std::vector<std::string> names,
      internal::Access::BackendOf(database_).ListTables(internal::TableRole::kGuest, std::nullopt));
  if (const internal::MutexLock lock(mutex_); !owner_.empty())
    names.push_back(QualifiedPrefix(owner_));
  const std::string start = internal::Sprintf("@%s/", EscapedId(project));
  std::set<std::string> ids;
  for (const std::string& name : names) {
    if (name.starts_with(start))
      ids.insert(name.substr(start.size(), name.rfind(':') - start.size()));
  }
  return ids;
}

absl::StatusOr<std::vector<std::string>> Instances::Names::ListTables(
    const wire::InstancePath& instance) const {
  WT_ASSIGN_OR_RETURN(const std::string prefix, PrefixOf(instance));
  return prefix.empty() ? instances_.database_.ListTables() : instances_.TablesWithPrefix(prefix);
}

}  // namespace widetable::server
