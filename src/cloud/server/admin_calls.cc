#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cloud/server/calls.h"
#include "cloud/server/served_table.h"
#include "cloud/wire/names.h"
#include "cloud/wire/schema.h"
#include "common/api/backend.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/access.h"

namespace widetable::server {
namespace {

using internal::InvalidArgument;
using internal::Quote;

// There is nothing to say of encryption.
absl::Status DescribeTable(const Served& served, const std::string& name, admin::Table::View view,
                           admin::Table& out) {
  WT_ASSIGN_OR_RETURN(const ServedTable table, ServedTable::Open(served, name));
  out.set_name(name);
  if (view == admin::Table::REPLICATION_VIEW || view == admin::Table::FULL) {
    for (const ClusterStatus& member : served.Clusters().clusters) {
      admin::Table::ClusterStatesEntry& cluster = *out.add_cluster_states();
      cluster.set_key(member.name);
      cluster.mutable_value()->set_replication_state(admin::Table::ClusterState::READY);
    }
  }
  if (view != admin::Table::SCHEMA_VIEW && view != admin::Table::FULL) return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(const TableSchema schema, table.GetSchema());
  wire::ToWire(schema, out);
  return absl::OkStatus();
}

// Bigtable's change streams have no record for a range, and list each row that was dropped.
absl::Status DeleteEachRow(const Served& served, const Table& table, const RowRange& range) {
  constexpr size_t kBatchRows = 10'000;
  std::vector<RowMutation> batch;
  const auto write = [&] {
    absl::Status written;
    for (const absl::Status& status : table.BulkApply(batch, served.write))
      internal::UpdateWithOutcome(written, status);
    batch.clear();
    return written;
  };
  const Filter key_only = Filter::Chain({Filter::CellsPerRowLimit(1), Filter::StripValue()});
  for (const absl::StatusOr<Row>& row :
       table.ReadRows(range, {.filter = key_only, .stop = served.stop})) {
    WT_RETURN_IF_ERROR(internal::OutcomeUnknown(row.status()));
    batch.push_back({std::string(row->key()), Mutation().DeleteRow()});
    if (batch.size() == kBatchRows) WT_RETURN_IF_ERROR(internal::OutcomeUnknown(write()));
  }
  return internal::OutcomeUnknown(write());
}

// A token begins with this. In a replicated database, the cluster's token follows.
absl::StatusOr<std::string> StartOfToken(const Served& served, std::string_view name) {
  WT_RETURN_IF_ERROR(ServedTable::Open(served, name).status());
  WT_ASSIGN_OR_RETURN(const std::string stored, served.instances().StoredName(name));
  return "consistent-" + stored + "/";
}

}  // namespace

absl::Status CreateTable(const Served& served, const admin::CreateTableRequest& request,
                         admin::Table& response) {
  WT_ASSIGN_OR_RETURN(const std::string name,
                      served.instances().NameToCreate(request.parent(), request.table_id()));
  WT_RETURN_IF_ERROR(served.principal.Check(Grant::Right::kAdminister, name));
  WT_ASSIGN_OR_RETURN(const TableSchema schema, wire::FromWire(request));
  WT_RETURN_IF_ERROR(internal::Access::BackendOf(served.services.database)
                         .CreateTable(internal::CatalogKey::Public(name), schema)
                         .status());
  served.AwaitPeers();
  response.set_name(wire::TableName(request.parent(), request.table_id()));
  wire::ToWire(schema, response);
  return absl::OkStatus();
}

absl::Status GetTable(const Served& served, const admin::GetTableRequest& request,
                      admin::Table& response) {
  return DescribeTable(
      served, request.name(),
      request.view() == admin::Table::VIEW_UNSPECIFIED ? admin::Table::SCHEMA_VIEW : request.view(),
      response);
}

// A page's token is the name of its last table.
absl::Status ListTables(const Served& served, const admin::ListTablesRequest& request,
                        admin::ListTablesResponse& response) {
  WT_ASSIGN_OR_RETURN(const wire::InstancePath instance, wire::ParseInstanceName(request.parent()));
  if (request.page_size() < 0) {
    return InvalidArgument("page_size may not be negative, and is %d", request.page_size());
  }
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                      served.instances().ListTables(instance));
  std::string last = request.page_token();
  for (const std::string& name : names) {
    if (name <= last) continue;
    admin::Table entry;
    const absl::Status status =
        DescribeTable(served, wire::TableName(request.parent(), name), request.view(), entry);
    // It was dropped meanwhile, or is not for the caller to know.
    if (absl::IsNotFound(status) || absl::IsPermissionDenied(status)) continue;
    WT_RETURN_IF_ERROR(status);
    if (request.page_size() > 0 && response.tables_size() == request.page_size()) {
      response.set_next_page_token(last);
      break;
    }
    *response.add_tables() = std::move(entry);
    last = name;
  }
  return absl::OkStatus();
}

absl::Status UpdateTable(const Served& served, const admin::UpdateTableRequest& request,
                         admin::Operation& response) {
  WT_ASSIGN_OR_RETURN(const Table table, served.AdministeredTable(request.table().name()));
  WT_ASSIGN_OR_RETURN(const SchemaChange change, wire::FromWire(request));
  WT_RETURN_IF_ERROR(table.Alter(change));
  admin::Table updated;
  WT_RETURN_IF_ERROR(
      DescribeTable(served, request.table().name(), admin::Table::SCHEMA_VIEW, updated));
  response = served.services.operations.AddDone(served.principal,
                                                Operations::Metadata("UpdateTable", updated.name()),
                                                Operations::Pack(updated));
  return absl::OkStatus();
}

absl::Status DeleteTable(const Served& served, const admin::DeleteTableRequest& request,
                         admin::Empty& /*response*/) {
  WT_ASSIGN_OR_RETURN(const std::string name, served.AdministeredName(request.name()));
  return served.services.database.DropTable(name);
}

absl::Status ModifyColumnFamilies(const Served& served,
                                  const admin::ModifyColumnFamiliesRequest& request,
                                  admin::Table& response) {
  WT_ASSIGN_OR_RETURN(const Table table, served.AdministeredTable(request.name()));
  if (request.modifications().empty()) {
    return InvalidArgument("ModifyColumnFamilies needs at least one modification");
  }
  WT_ASSIGN_OR_RETURN(const SchemaChange change, wire::FromWire(request.modifications()));
  WT_RETURN_IF_ERROR(table.Alter(change));
  served.AwaitPeers();
  return DescribeTable(served, request.name(), admin::Table::SCHEMA_VIEW, response);
}

absl::Status DropRowRange(const Served& served, const admin::DropRowRangeRequest& request,
                          admin::Empty& /*response*/) {
  WT_ASSIGN_OR_RETURN(const Table table, served.AdministeredTable(request.name()));
  WT_ASSIGN_OR_RETURN(const std::optional<RowRange> range, wire::FromWire(request));
  if (!range) return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(const TableSchema schema, table.GetSchema());
  return schema.change_stream ? DeleteEachRow(served, table, *range)
                              : table.DropRows(*range, served.write);
}

absl::Status GenerateConsistencyToken(const Served& served,
                                      const admin::GenerateConsistencyTokenRequest& request,
                                      admin::GenerateConsistencyTokenResponse& response) {
  WT_ASSIGN_OR_RETURN(*response.mutable_consistency_token(), StartOfToken(served, request.name()));
  if (served.services.cluster == nullptr) return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(const std::string positions,
                      served.services.cluster->MakeConsistencyToken(served.stop));
  response.mutable_consistency_token()->append(positions);
  return absl::OkStatus();
}

absl::Status CheckConsistency(const Served& served, const admin::CheckConsistencyRequest& request,
                              admin::CheckConsistencyResponse& response) {
  WT_ASSIGN_OR_RETURN(const std::string start, StartOfToken(served, request.name()));
  if (!request.consistency_token().starts_with(start))
    return InvalidArgument("%s is not a consistency token of this table",
                           Quote(request.consistency_token()));
  bool consistent = true;
  if (Cluster* cluster = served.services.cluster.get()) {
    WT_ASSIGN_OR_RETURN(
        consistent,
        cluster->IsConsistent(request.consistency_token().substr(start.size()), served.stop));
  }
  response.set_consistent(consistent);
  return absl::OkStatus();
}

absl::Status GetOperation(const Served& served, const admin::NamedRequest& request,
                          admin::Operation& response) {
  WT_ASSIGN_OR_RETURN(response, served.services.operations.Get(served.principal, request.name()));
  return absl::OkStatus();
}

}  // namespace widetable::server
