#include "cloud/server/backups.h"

#include <cstdint>

#include "absl/cleanup/cleanup.h"
#include "cloud/wire/times.h"
#include "common/api/backend.h"
#include "common/base/out_of_memory.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/operation.h"
#include "common/model/schema.h"
#include "widetable/ingest.h"

namespace widetable::server {
namespace {

constexpr internal::CatalogKey kBackupCatalog = {"@backups", internal::TableRole::kServerState};
constexpr std::string_view kBackupFamily = "b";

std::string BackupTableName(std::string_view key) { return internal::Sprintf("@backup:%s", key); }

bool HasExpired(const Backups::Record& record) {
  return wire::FromWire(record.state.expire_time()).value_or(Timestamp::max()) <= Now();
}

// Creates the table `key` with the cells of `source`, and counts their bytes. As on Bigtable, it
// has no GC rules, which would empty a backup as it ages, and no stream or deletion protection.
absl::StatusOr<Table> Duplicate(const Database& database, const Table& source,
                                const internal::CatalogKey& key, const std::stop_token& stop,
                                std::int64_t& bytes) {
  WT_ASSIGN_OR_RETURN(TableSchema schema, source.GetSchema());
  for (Family& family : schema.families) family.gc = {};
  schema.change_stream.reset();
  schema.deletion_protection = false;
  // Cells that are older than a type need not fit it, so the types come last.
  SchemaChange types;
  for (ColumnType& type : std::exchange(schema.types, {})) types.SetType(std::move(type));
  internal::DatabaseBackend& backend = internal::Access::BackendOf(database);
  WT_ASSIGN_OR_RETURN(Table copy, backend.CreateTable(key, schema));
  absl::Cleanup drop = [&] { backend.DropTable(key).IgnoreError(); };

  WT_ASSIGN_OR_RETURN(Ingest ingest, copy.BeginIngest());
  WT_ASSIGN_OR_RETURN(schema, internal::CheckedSchema(std::move(schema)));
  const internal::TableRules rules(schema);
  for (const absl::StatusOr<Row>& row : source.ReadRows(
           RowRange::All(), {.piece_bytes = internal::kMutationPieceBytes, .stop = stop})) {
    WT_RETURN_IF_ERROR(row.status());
    for (const Cell& cell : row->cells())
      bytes += std::ssize(cell.qualifier()) + std::ssize(cell.value());
    bytes += std::ssize(row->key());
    WT_RETURN_IF_ERROR(ingest.Add(row->key(), internal::MutationFor(row->cells(), rules)));
  }
  WT_RETURN_IF_ERROR(ingest.Commit());
  if (!types.steps().empty()) WT_RETURN_IF_ERROR(copy.Alter(types));
  std::move(drop).Cancel();
  return copy;
}

}  // namespace

absl::StatusOr<Backups::Record> Backups::Create(Record record, const Table& source,
                                                const std::stop_token& stop) {
  const std::string key = record.key;
  {
    const internal::MutexLock lock(mutex_);
    absl::Status other = Get(key).status();
    if (other.ok() || unfinished_.contains(key))
      return internal::AlreadyExists("the backup %s already exists",
                                     internal::Quote(record.state.name()));
    if (!absl::IsNotFound(other)) return other;
    WT_RETURN_IF_ERROR(Remove(key));  // One that has expired.
    record.state.set_state(wire::admin::Backup::CREATING);
    WT_RETURN_IF_ERROR(Write(record));
    unfinished_.insert(key);
  }
  std::int64_t bytes = 0;
  absl::Status status = internal::CatchOutOfMemory([&] {
    return Duplicate(database_, source, {BackupTableName(key), internal::TableRole::kServerState},
                     stop, bytes)
        .status();
  });
  const internal::MutexLock lock(mutex_);
  unfinished_.erase(key);
  record.state.set_state(wire::admin::Backup::READY);
  record.state.set_size_bytes(bytes);
  wire::ToWire(Now(), *record.state.mutable_end_time());
  if (status.ok()) status = Write(record);
  if (status.ok()) return record;
  Remove(key).IgnoreError();  // Sweep tries again.
  return status;
}

absl::StatusOr<Backups::Record> Backups::Get(std::string_view key) const {
  WT_ASSIGN_OR_RETURN(std::vector<Record> records, Read(RowRange::Closed(key, key)));
  if (records.empty() || HasExpired(records.front()))
    return internal::NotFound("there is no such backup");
  return std::move(records.front());
}

absl::StatusOr<std::vector<Backups::Record>> Backups::List(std::string_view key_prefix) const {
  WT_ASSIGN_OR_RETURN(std::vector<Record> records, Read(RowRange::Prefix(key_prefix)));
  std::erase_if(records, HasExpired);
  return records;
}

absl::StatusOr<Backups::Record> Backups::SetExpiry(std::string_view key, Timestamp time) {
  const internal::MutexLock lock(mutex_);
  WT_ASSIGN_OR_RETURN(Record record, Get(key));
  if (unfinished_.contains(key))
    return internal::FailedPrecondition("the backup is still being made");
  wire::ToWire(time, *record.state.mutable_expire_time());
  WT_RETURN_IF_ERROR(Write(record));
  return record;
}

absl::Status Backups::Delete(std::string_view key) {
  const internal::MutexLock lock(mutex_);
  return unfinished_.contains(key) ? internal::FailedPrecondition("the backup is still being made")
                                   : Remove(key);
}

absl::StatusOr<Table> Backups::Open(const Record& record) const {
  if (record.state.state() != wire::admin::Backup::READY)
    return internal::FailedPrecondition("the backup is still being made");
  WT_ASSIGN_OR_RETURN(const Snapshot snapshot, database_.TakeSnapshot());
  return internal::Access::BackendOf(snapshot).OpenTable(
      {BackupTableName(record.key), internal::TableRole::kServerState});
}

absl::StatusOr<Table> Backups::Restore(const Table& backup, std::string_view name,
                                       const std::stop_token& stop) {
  const std::string table(name);
  {
    const internal::MutexLock lock(restoring_mutex_);
    if (database_.OpenTable(name).ok() || !restoring_.tables.insert(table).second)
      return internal::AlreadyExists("table %s already exists", internal::Quote(name));
    restores_ = true;
    ++restoring_.begun;
  }
  const absl::Cleanup end = [&] {
    const internal::MutexLock lock(restoring_mutex_);
    restoring_.tables.erase(table);
    restores_ = !restoring_.tables.empty();
  };
  std::int64_t bytes = 0;
  return Duplicate(database_, backup, internal::CatalogKey::Public(name), stop, bytes);
}

bool Backups::IsRestoring(std::string_view table) {
  if (!restores_) return false;
  const internal::MutexLock lock(restoring_mutex_);
  return restoring_.tables.contains(table);
}

Backups::Restores Backups::restores() {
  const internal::MutexLock lock(restoring_mutex_);
  return restoring_;
}

absl::Status Backups::Sweep() {
  const internal::MutexLock lock(mutex_);
  WT_ASSIGN_OR_RETURN(const std::vector<Record> records, Read(RowRange::All()));
  if (records.empty()) return absl::OkStatus();
  // Nothing leaves the disk on the word of a clock that has just leapt.
  WT_ASSIGN_OR_RETURN(const Statistics statistics, database_.GetStatistics());
  if (statistics.clock_ahead.count() > 0) return absl::OkStatus();
  for (const Record& record : records) {
    if (unfinished_.contains(record.key)) continue;
    if (HasExpired(record) || record.state.state() != wire::admin::Backup::READY)
      WT_RETURN_IF_ERROR(Remove(record.key));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Backups::Record>> Backups::Read(const RowRange& keys) const {
  std::vector<Record> records;
  const absl::StatusOr<Table> catalog =
      internal::Access::BackendOf(database_).OpenTable(kBackupCatalog);
  if (absl::IsNotFound(catalog.status())) return records;
  WT_RETURN_IF_ERROR(catalog.status());
  for (const absl::StatusOr<Row>& row : catalog->ReadRows(keys)) {
    WT_RETURN_IF_ERROR(row.status());
    Record& record = records.emplace_back();
    record.key = row->key();
    record.table = row->Find(kBackupFamily, "table").value_or("");
    if (!record.state.ParseFromString(std::string(row->Find(kBackupFamily, "state").value_or(""))))
      return absl::DataLossError("the record of a backup is malformed");
  }
  return records;
}

absl::Status Backups::Write(const Record& record) const {
  WT_ASSIGN_OR_RETURN(const Table catalog,
                      internal::Access::BackendOf(database_).EnsureTable(
                          kBackupCatalog, {.families = {{std::string(kBackupFamily)}}}));
  return catalog.Apply(
      record.key,
      Mutation()
          .Set(kBackupFamily, "table", record.table, Timestamp())
          .Set(kBackupFamily, "state", record.state.SerializeAsString(), Timestamp()),
      {.sync = true});
}

// The table goes first, so that a crash cannot leave it without a record.
absl::Status Backups::Remove(std::string_view key) {
  internal::DatabaseBackend& backend = internal::Access::BackendOf(database_);
  absl::Status status =
      backend.DropTable({BackupTableName(key), internal::TableRole::kServerState});
  if (!status.ok() && !absl::IsNotFound(status)) return status;
  const absl::StatusOr<Table> catalog = backend.OpenTable(kBackupCatalog);
  if (absl::IsNotFound(catalog.status())) return absl::OkStatus();
  WT_RETURN_IF_ERROR(catalog.status());
  return catalog->DropRows(RowRange::Closed(key, key), {.sync = true});
}

}  // namespace widetable::server
