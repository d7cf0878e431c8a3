#include "cloud/remote/remote_table.h"

#include <chrono>

#include "cloud/remote/attempts.h"
#include "cloud/remote/changes.h"
#include "cloud/remote/reads.h"
#include "cloud/remote/writes.h"
#include "cloud/wire/names.h"
#include "cloud/wire/native.h"
#include "cloud/wire/schema.h"
#include "cloud/wire/status.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/schema.h"

namespace widetable::remote {
namespace {

// For the calls of the administration protocol that name a table.
template <class Response, class Request>
absl::StatusOr<Response> Administer(const TableRef& table, std::string_view method, Effect effect,
                                    Request request) {
  request.set_name(table.name);
  return table.client->Ask<Response>(Rpc::Admin(method, "name", table.name), effect, request);
}

absl::Status UpdateTable(const TableRef& table, const SchemaChange& change) {
  wire::admin::UpdateTableRequest request;
  WT_RETURN_IF_ERROR(wire::ToWire(change, request));
  request.mutable_table()->set_name(table.name);
  Client& client = *table.client;
  Attempts polls(client.options().admin_timeout);
  WT_ASSIGN_OR_RETURN(auto operation, client.Ask<wire::admin::Operation>(
                                          Rpc::Admin("UpdateTable", "table.name", table.name),
                                          Effect::kSingleWrite, request));
  wire::admin::NamedRequest poll;
  poll.set_name(operation.name());
  while (!operation.done()) {
    if (!polls.AwaitNext(absl::OkStatus()))
      return internal::OutcomeUnknown(
          absl::DeadlineExceededError("the table is still being updated"));
    WT_RETURN_IF_ERROR(internal::OutcomeUnknown(
        client.Unary({Rpc::Service::kOperations, "GetOperation", "name", poll.name()},
                     Effect::kRead, poll, operation)));
  }
  return wire::FromWire(operation.error());
}

template <class Response = native::Nothing>
absl::StatusOr<Response> AskOf(const TableRef& table, const Rpc& rpc, Effect effect,
                               native::TableRequest request = {}) {
  WT_RETURN_IF_ERROR(table.CheckOpen());
  request.set_table_name(table.name);
  return table.client->Ask<Response>(rpc, effect, request);
}

absl::Status CheckNotFrozen(const TableRef& table) {
  return table.session == nullptr ? absl::OkStatus()
                                  : internal::FailedPrecondition(
                                        "the table was opened from a snapshot, which is read-only");
}

}  // namespace

absl::Status RemoteTable::Apply(std::string_view key, const Mutation& mutation,
                                const WriteOptions& options) {
  return remote::Apply(table_.For(options), key, mutation);
}

std::vector<absl::Status> RemoteTable::BulkApply(std::span<const RowMutation> entries,
                                                 const WriteOptions& options) {
  return remote::BulkApply(table_.For(options), entries);
}

absl::StatusOr<std::unique_ptr<internal::IngestBackend>> RemoteTable::BeginIngest() {
  return absl::UnimplementedError(
      "BeginIngest needs an embedded database; behind a URL, use BulkApply");
}

absl::StatusOr<bool> RemoteTable::CheckAndMutate(std::string_view key, const Filter& predicate,
                                                 const Branches& branches,
                                                 const WriteOptions& options) {
  return remote::CheckAndMutate(table_.For(options), key, predicate, branches);
}

absl::StatusOr<Row> RemoteTable::ReadModifyWrite(std::string_view key, const RowUpdate& update,
                                                 const WriteOptions& options) {
  return remote::ReadModifyWrite(table_.For(options), key, update);
}

absl::StatusOr<Row> RemoteTable::ReadRow(std::string_view key, const ReadOptions& options) {
  return remote::ReadRow(table_, key, options.filter);
}

absl::StatusOr<std::vector<Row>> RemoteTable::ReadMany(std::span<const std::string_view> keys,
                                                       const ReadOptions& options) {
  return remote::ReadMany(table_, keys, options.filter);
}

absl::StatusOr<std::unique_ptr<internal::RowStream>> RemoteTable::ReadRows(
    const RowSet& rows, const ScanOptions& options) {
  return remote::ReadRows(table_, rows, options);
}

absl::StatusOr<std::vector<KeySample>> RemoteTable::SampleRowKeys(const SampleOptions& options) {
  return remote::SampleRowKeys(table_, options);
}

absl::StatusOr<std::unique_ptr<internal::RecordStream>> RemoteTable::ReadChanges(
    const ChangeOptions& options) {
  WT_RETURN_IF_ERROR(options.rows.status());
  if (options.heartbeat_interval < std::chrono::milliseconds(1))
    return internal::InvalidArgument("heartbeat_interval must be at least 1 ms");
  if (table_.client->address().is_native()) return ReadNativeChanges(table_, options);
  // Google's emulator, whose tables never have one, crashes if it is asked for a stream.
  WT_ASSIGN_OR_RETURN(const TableSchema schema, GetSchema());
  if (schema.change_stream) return ReadChangeStream(table_, options);
  return internal::FailedPrecondition(
      "table %s has no change stream; SchemaChange::SetChangeStream turns one on",
      internal::Quote(name_));
}

absl::Status RemoteTable::DropRows(const RowRange& range, const WriteOptions& /*options*/) {
  wire::admin::DropRowRangeRequest request;
  WT_RETURN_IF_ERROR(wire::ToWire(range, request));
  return Administer<wire::admin::Empty>(table_, "DropRowRange", Effect::kSingleWrite,
                                        std::move(request))
      .status();
}

absl::StatusOr<TableSchema> RemoteTable::GetSchema() {
  wire::admin::GetTableRequest request;
  request.set_view(wire::admin::Table::SCHEMA_VIEW);
  WT_ASSIGN_OR_RETURN(
      const wire::admin::Table table,
      Administer<wire::admin::Table>(table_, "GetTable", Effect::kRead, std::move(request)));
  return wire::FromWire(table);
}

absl::Status RemoteTable::Alter(const SchemaChange& change) {
  if (change.steps().empty()) return GetSchema().status();
  // To the service, MaxVersions(0) and an empty Union are no mistakes, but other rules.
  WT_RETURN_IF_ERROR(internal::CheckArguments(change));
  if (wire::UpdatesTable(change)) return UpdateTable(table_, change);
  wire::admin::ModifyColumnFamiliesRequest request;
  WT_RETURN_IF_ERROR(wire::ToWire(change, *request.mutable_modifications()));
  return Administer<wire::admin::Table>(table_, "ModifyColumnFamilies", Effect::kSingleWrite,
                                        std::move(request))
      .status();
}

absl::Status NativeTable::Create(const TableSchema& schema) const {
  native::TableRequest request;
  wire::ToWire(schema, *request.mutable_schema());
  return AskOf(ref(), ref().Native("DefineTable"), Effect::kSingleWrite, std::move(request))
      .status();
}

absl::Status NativeTable::DropRows(const RowRange& range, const WriteOptions& options) {
  WT_RETURN_IF_ERROR(range.status());
  native::TableRequest request;
  wire::ToWire(range, *request.mutable_rows());
  return AskOf(ref(), ref().For(options).Native("DropRows"), Effect::kSingleWrite,
               std::move(request))
      .status();
}

absl::StatusOr<ChangeToken> NativeTable::CurrentChangeToken() {
  return remote::CurrentChangeToken(ref());
}

absl::StatusOr<TableSchema> NativeTable::GetSchema() {
  WT_ASSIGN_OR_RETURN(const native::Schema schema,
                      AskOf<native::Schema>(ref(), ref().Native("GetSchema"), Effect::kRead));
  return wire::FromWire(schema);
}

absl::Status NativeTable::Alter(const SchemaChange& change) {
  WT_RETURN_IF_ERROR(CheckNotFrozen(ref()));
  WT_RETURN_IF_ERROR(internal::CheckArguments(change));
  native::TableRequest request;
  request.set_steps(wire::StepsToWire(change));
  return AskOf(ref(), ref().Native("AlterTable"), Effect::kSingleWrite, std::move(request))
      .status();
}

absl::StatusOr<std::vector<TabletInfo>> NativeTable::ListTablets() {
  WT_ASSIGN_OR_RETURN(const native::Load load,
                      AskOf<native::Load>(ref(), ref().Native("ListTablets"), Effect::kRead));
  std::vector<TabletInfo> tablets;
  for (const native::Load::Part& part : load.parts()) tablets.push_back(wire::TabletFromWire(part));
  return tablets;
}

absl::StatusOr<std::vector<HotRow>> NativeTable::ListHotRows(const HotRowOptions& options) {
  native::TableRequest request;
  request.set_limit(options.limit);
  WT_ASSIGN_OR_RETURN(
      const native::Load load,
      AskOf<native::Load>(ref(), ref().Native("ListHotRows"), Effect::kRead, std::move(request)));
  std::vector<HotRow> rows;
  for (const native::Load::Part& part : load.parts()) rows.push_back(wire::HotRowFromWire(part));
  return rows;
}

absl::Status NativeTable::Compact() {
  WT_RETURN_IF_ERROR(CheckNotFrozen(ref()));
  return AskOf(ref(), ref().Native("CompactTable").Until({}, kForever), Effect::kRead).status();
}

absl::StatusOr<TableRef> RefOf(std::shared_ptr<Client> client, const internal::CatalogKey& key) {
  const bool guest = key.role == internal::TableRole::kGuest && client->address().is_native();
  if ((key.role != internal::TableRole::kUser && !guest) ||
      !internal::CheckTableName(key.name, key.role).ok())
    return internal::NoSuchTable(key.name);
  std::string name = wire::TableName(client->address().instance, key.name);
  if (guest) {
    // "@PROJECT/INSTANCE:TABLE"
    const size_t slash = key.name.find('/');
    const size_t colon = key.name.rfind(':');
    if (colon == std::string_view::npos || slash > colon) return internal::NoSuchTable(key.name);
    name = wire::TableName(wire::InstanceName(key.name.substr(1, slash - 1),
                                              key.name.substr(slash + 1, colon - slash - 1)),
                           key.name.substr(colon + 1));
  }
  return TableRef{std::move(client), std::move(name)};
}

absl::StatusOr<Table> OpenRemoteTable(TableRef table, std::string_view name) {
  if (table.client->address().is_native()) {
    auto backend = std::make_shared<NativeTable>(std::move(table), name);
    WT_RETURN_IF_ERROR(backend->GetSchema().status());
    return internal::Access::MakeHandle<Table>(std::move(backend));
  }
  // Only the granularity is looked at, so that a family of an unknown type does no harm.
  wire::admin::GetTableRequest request;
  request.set_view(wire::admin::Table::SCHEMA_VIEW);
  WT_ASSIGN_OR_RETURN(
      const wire::admin::Table stored,
      Administer<wire::admin::Table>(table, "GetTable", Effect::kRead, std::move(request)));
  if (stored.granularity() != wire::admin::Table::MICROS)
    table.granularity = Granularity::kMilliseconds;
  return internal::Access::MakeHandle<Table>(std::make_shared<RemoteTable>(std::move(table), name));
}

}  // namespace widetable::remote
