#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "cloud/server/calls.h"
#include "cloud/wire/names.h"
#include "cloud/wire/schema.h"
#include "cloud/wire/times.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/schema.h"
#include "widetable/limits.h"

namespace widetable::server {
namespace {

// A backup's key is "PREFIX/CLUSTER/ID", with the prefix of its instance's tables.
absl::StatusOr<std::string> BackupKeyOf(const Served& served, std::string_view name) {
  WT_ASSIGN_OR_RETURN(const wire::ResourcePath path, wire::ParseBackupName(name));
  WT_RETURN_IF_ERROR(
      internal::CheckName("cluster", path.cluster, kMaxTableNameBytes, "kMaxTableNameBytes"));
  WT_RETURN_IF_ERROR(
      internal::CheckName("backup", path.id, kMaxTableNameBytes, "kMaxTableNameBytes"));
  WT_ASSIGN_OR_RETURN(const std::string prefix, served.instances().PrefixOf(path.instance));
  return internal::Sprintf("%s/%s/%s", prefix, path.cluster, path.id);
}

bool MayUse(const Served& served, const Backups::Record& record) {
  return served.principal.Find(Grant::Right::kAdminister, record.table) != nullptr;
}

// To one who does not administer its table, a backup does not exist.
absl::StatusOr<Backups::Record> FindBackup(const Served& served, const std::string& name) {
  WT_ASSIGN_OR_RETURN(const std::string key, BackupKeyOf(served, name));
  absl::StatusOr<Backups::Record> record = served.services.backups.Get(key);
  if (absl::IsNotFound(record.status()) || (record.ok() && !MayUse(served, *record)))
    return internal::NotFound("there is no backup %s", internal::QuotePath(name));
  if (record.ok()) record->state.set_name(name);
  return record;
}

absl::StatusOr<Timestamp> ExpiryOf(const v2::Timestamp& expire_time) {
  WT_ASSIGN_OR_RETURN(const Timestamp time, wire::FromWire(expire_time));
  if (time <= Now())
    return internal::InvalidArgument("a backup needs an expire_time in the future");
  return time;
}

absl::Status StartBackup(const Served& served, const std::string& parent, const std::string& id,
                         Backups::Record record, const Table& source, admin::Operation& response) {
  WT_RETURN_IF_ERROR(ExpiryOf(record.state.expire_time()).status());
  record.state.set_name(parent + "/backups/" + id);
  WT_ASSIGN_OR_RETURN(record.key, BackupKeyOf(served, record.state.name()));
  const auto work = [&backups = served.services.backups, record,
                     source](const std::stop_token& stop) -> Operations::Result {
    WT_ASSIGN_OR_RETURN(const Backups::Record made, backups.Create(record, source, stop));
    return Operations::Pack(made.state);
  };
  const auto metadata = Operations::Metadata(
      record.state.source_backup().empty() ? "CreateBackup" : "CopyBackup", record.state.name());
  WT_ASSIGN_OR_RETURN(response, served.services.operations.Start(served.principal, metadata, work));
  return absl::OkStatus();
}

// Terms such as `source_table:users` and `state=READY`, joined by AND, are all that clients send by
// themselves.
absl::StatusOr<bool> MatchesFilter(const admin::Backup& backup, const std::string& filter) {
  bool matches = true;
  const std::string bare = absl::StrReplaceAll(filter, {{"(", " "}, {")", " "}, {"\"", ""}});
  for (const absl::string_view term : absl::StrSplit(bare, " AND ", absl::SkipWhitespace())) {
    const size_t sign = std::min(term.find_first_of(":="), term.size() - 1);
    const absl::string_view field = absl::StripAsciiWhitespace(term.substr(0, sign));
    const std::string wanted =
        absl::AsciiStrToLower(absl::StripAsciiWhitespace(term.substr(sign + 1)));
    if ((field != "name" && field != "source_table" && field != "state") ||
        absl::StrContains(wanted, ' '))
      return absl::UnimplementedError(
          R"(ListBackups filters only by name, source_table and state, with ":" or "=" and AND)");
    const std::string value =
        absl::AsciiStrToLower(field == "name"    ? backup.name()
                              : field == "state" ? admin::Backup::State_Name(backup.state())
                                                 : backup.source_table());
    matches &= term[sign] == ':' ? absl::StrContains(value, wanted) : value == wanted;
  }
  return matches;
}

absl::Status SortBackups(const std::string& order_by, std::vector<admin::Backup>& backups) {
  const std::vector<std::string> words =
      absl::StrSplit(order_by.empty() ? "start_time desc" : order_by, ' ', absl::SkipEmpty());
  const std::string field = words.empty() ? "" : words.front();
  const bool descending = words.size() == 2 && words[1] == "desc";
  if ((field != "name" && field != "start_time" && field != "expire_time") ||
      (words.size() > 1 && !descending))
    return absl::UnimplementedError(
        "ListBackups orders only by one of name, start_time and expire_time");
  std::ranges::sort(backups, {}, [&field](const admin::Backup& backup) {
    const v2::Timestamp& time = field == "start_time" ? backup.start_time() : backup.expire_time();
    return std::pair(
        field == "name" ? std::pair<std::int64_t, int>() : std::pair(time.seconds(), time.nanos()),
        std::string_view(backup.name()));
  });
  if (descending) std::ranges::reverse(backups);
  return absl::OkStatus();
}

}  // namespace

absl::Status CreateBackup(const Served& served, const admin::CreateBackupRequest& request,
                          admin::Operation& response) {
  Backups::Record record;
  WT_ASSIGN_OR_RETURN(record.table, served.AdministeredName(request.backup().source_table()));
  record.state.set_source_table(request.backup().source_table());
  *record.state.mutable_expire_time() = request.backup().expire_time();
  record.state.set_backup_type(request.backup().backup_type());
  wire::ToWire(Now(), *record.state.mutable_start_time());
  WT_ASSIGN_OR_RETURN(const Snapshot snapshot, served.services.database.TakeSnapshot());
  WT_ASSIGN_OR_RETURN(const Table source, snapshot.OpenTable(record.table));
  return StartBackup(served, request.parent(), request.backup_id(), std::move(record), source,
                     response);
}

absl::Status CopyBackup(const Served& served, const admin::CopyBackupRequest& request,
                        admin::Operation& response) {
  WT_ASSIGN_OR_RETURN(Backups::Record record, FindBackup(served, request.source_backup()));
  WT_ASSIGN_OR_RETURN(const Table source, served.services.backups.Open(record));
  record.state.set_source_backup(request.source_backup());
  *record.state.mutable_expire_time() = request.expire_time();
  return StartBackup(served, request.parent(), request.backup_id(), std::move(record), source,
                     response);
}

absl::Status GetBackup(const Served& served, const admin::NamedRequest& request,
                       admin::Backup& response) {
  WT_ASSIGN_OR_RETURN(Backups::Record record, FindBackup(served, request.name()));
  response = std::move(record.state);
  return absl::OkStatus();
}

// A page's token is the number of backups before it.
absl::Status ListBackups(const Served& served, const admin::ListBackupsRequest& request,
                         admin::ListBackupsResponse& response) {
  WT_ASSIGN_OR_RETURN(const wire::ResourcePath cluster,
                      wire::ParseResourceName(request.parent(), "clusters"));
  WT_ASSIGN_OR_RETURN(const std::string prefix, served.instances().PrefixOf(cluster.instance));
  WT_ASSIGN_OR_RETURN(
      std::vector<Backups::Record> records,
      served.services.backups.List(
          cluster.id == "-" ? prefix + "/" : internal::Sprintf("%s/%s/", prefix, cluster.id)));
  WT_RETURN_IF_ERROR(MatchesFilter({}, request.filter()).status());
  std::vector<admin::Backup> backups;
  for (Backups::Record& record : records) {
    const size_t id = record.key.rfind('/');
    record.state.set_name(internal::Sprintf(
        "%s/clusters%s/backups%s",
        wire::InstanceName(cluster.instance.project, cluster.instance.instance),
        record.key.substr(prefix.size(), id - prefix.size()), record.key.substr(id)));
    if (MayUse(served, record) && MatchesFilter(record.state, request.filter()).value_or(false))
      backups.push_back(std::move(record.state));
  }
  WT_RETURN_IF_ERROR(SortBackups(request.order_by(), backups));
  size_t next = 0;
  if (request.page_size() < 0 ||
      (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &next)))
    return internal::InvalidArgument("page_size or page_token is malformed");
  while (next < backups.size() &&
         (request.page_size() == 0 || response.backups_size() < request.page_size()))
    *response.add_backups() = std::move(backups[next++]);
  if (next < backups.size()) response.set_next_page_token(std::to_string(next));
  return absl::OkStatus();
}

absl::Status UpdateBackup(const Served& served, const admin::UpdateBackupRequest& request,
                          admin::Backup& response) {
  WT_ASSIGN_OR_RETURN(const Backups::Record record, FindBackup(served, request.backup().name()));
  if (request.update_mask().paths_size() != 1 || request.update_mask().paths(0) != "expire_time")
    return internal::InvalidArgument("the update_mask of UpdateBackup must be expire_time");
  WT_ASSIGN_OR_RETURN(const Timestamp time, ExpiryOf(request.backup().expire_time()));
  WT_ASSIGN_OR_RETURN(Backups::Record updated, served.services.backups.SetExpiry(record.key, time));
  response = std::move(updated.state);
  response.set_name(request.backup().name());
  return absl::OkStatus();
}

absl::Status DeleteBackup(const Served& served, const admin::NamedRequest& request,
                          admin::Empty& /*response*/) {
  WT_ASSIGN_OR_RETURN(const Backups::Record record, FindBackup(served, request.name()));
  return served.services.backups.Delete(record.key);
}

absl::Status RestoreTable(const Served& served, const admin::RestoreTableRequest& request,
                          admin::Operation& response) {
  WT_ASSIGN_OR_RETURN(const std::string stored,
                      served.instances().NameToCreate(request.parent(), request.table_id()));
  WT_RETURN_IF_ERROR(served.principal.Check(Grant::Right::kAdminister, stored));
  // Its rows must appear all at once, which takes an ingest.
  if (widetable::GetReplicationStatus(served.services.database).ok())
    return absl::UnimplementedError(
        "RestoreTable cannot be replicated; use `widetable restore`, and copy the rows from there");
  WT_ASSIGN_OR_RETURN(const Backups::Record record, FindBackup(served, request.backup()));
  WT_ASSIGN_OR_RETURN(const Table source, served.services.backups.Open(record));
  const std::string name = wire::TableName(request.parent(), request.table_id());
  const auto work = [&backups = served.services.backups, source, stored,
                     name](const std::stop_token& stop) -> Operations::Result {
    WT_ASSIGN_OR_RETURN(const Table table, backups.Restore(source, stored, stop));
    WT_ASSIGN_OR_RETURN(const TableSchema schema, table.GetSchema());
    admin::Table restored;
    restored.set_name(name);
    wire::ToWire(schema, restored);
    return Operations::Pack(restored);
  };
  const auto metadata = Operations::Metadata("RestoreTable", name);
  WT_ASSIGN_OR_RETURN(response, served.services.operations.Start(served.principal, metadata, work));
  return absl::OkStatus();
}

}  // namespace widetable::server
