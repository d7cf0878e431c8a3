#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cloud/server/calls.h"
#include "cloud/wire/names.h"
#include "cloud/wire/schema.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::server {
namespace {

using internal::InvalidArgument;
using internal::Quote;

// The other views are of replication and encryption, of which there is nothing to say.
bool ShowsSchema(admin::Table::View view) {
  return view == admin::Table::SCHEMA_VIEW || view == admin::Table::FULL;
}

absl::Status WriteSchema(const Table& table, admin::Table& out) {
  WT_ASSIGN_OR_RETURN(const TableSchema schema, table.GetSchema());
  wire::ToWire(schema, out);
  return absl::OkStatus();
}

// There is one copy of a table, so it is always consistent, and a token need only name it.
std::string TokenOf(const Table& table) { return internal::Sprintf("consistent-%s", table.name()); }

}  // namespace

absl::Status Answer(const Served& served, const admin::CreateTableRequest& request,
                    admin::Table& response) {
  WT_ASSIGN_OR_RETURN(const wire::InstancePath instance, wire::ParseInstanceName(request.parent()));
  WT_ASSIGN_OR_RETURN(const TableSchema schema, wire::FromWire(request));
  WT_RETURN_IF_ERROR(served.instances.CreateTable({instance, request.table_id()}, schema));
  response.set_name(wire::TableName(request.parent(), request.table_id()));
  wire::ToWire(schema, response);
  return absl::OkStatus();
}

absl::Status Answer(const Served& served, const admin::GetTableRequest& request,
                    admin::Table& response) {
  WT_ASSIGN_OR_RETURN(const Table table, served.OpenTable(request.name()));
  response.set_name(request.name());
  if (request.view() == admin::Table::VIEW_UNSPECIFIED || ShowsSchema(request.view())) {
    return WriteSchema(table, response);
  }
  return absl::OkStatus();
}

// A page's token is the name of its last table.
absl::Status Answer(const Served& served, const admin::ListTablesRequest& request,
                    admin::ListTablesResponse& response) {
  WT_ASSIGN_OR_RETURN(const wire::InstancePath instance, wire::ParseInstanceName(request.parent()));
  if (request.page_size() < 0) {
    return InvalidArgument("page_size may not be negative, and is %d", request.page_size());
  }
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> names, served.instances.ListTables(instance));
  std::string last = request.page_token();
  for (const std::string& name : names) {
    if (name <= last) continue;
    if (request.page_size() > 0 && response.tables_size() == request.page_size()) {
      response.set_next_page_token(last);
      break;
    }
    admin::Table entry;
    entry.set_name(wire::TableName(request.parent(), name));
    if (ShowsSchema(request.view())) {
      const absl::StatusOr<Table> table = served.instances.OpenTable({instance, name});
      const absl::Status status = table.ok() ? WriteSchema(*table, entry) : table.status();
      if (absl::IsNotFound(status)) continue;  // It was dropped meanwhile.
      WT_RETURN_IF_ERROR(status);
    }
    *response.add_tables() = std::move(entry);
    last = name;
  }
  return absl::OkStatus();
}

absl::Status Answer(const Served& served, const admin::DeleteTableRequest& request,
                    admin::Empty& /*response*/) {
  WT_ASSIGN_OR_RETURN(const wire::TablePath path, wire::ParseTableName(request.name()));
  return served.instances.DropTable(path);
}

absl::Status Answer(const Served& served, const admin::ModifyColumnFamiliesRequest& request,
                    admin::Table& response) {
  WT_ASSIGN_OR_RETURN(const Table table, served.OpenTable(request.name()));
  if (request.modifications().empty()) {
    return InvalidArgument("ModifyColumnFamilies needs at least one modification");
  }
  WT_ASSIGN_OR_RETURN(const SchemaChange change, wire::FromWire(request.modifications()));
  WT_RETURN_IF_ERROR(table.Alter(change));
  response.set_name(request.name());
  return WriteSchema(table, response);
}

absl::Status Answer(const Served& served, const admin::DropRowRangeRequest& request,
                    admin::Empty& /*response*/) {
  WT_ASSIGN_OR_RETURN(const Table table, served.OpenTable(request.name()));
  WT_ASSIGN_OR_RETURN(const std::optional<RowRange> range, wire::FromWire(request));
  return range ? table.DropRows(*range, served.write) : absl::OkStatus();
}

absl::Status Answer(const Served& served, const admin::GenerateConsistencyTokenRequest& request,
                    admin::GenerateConsistencyTokenResponse& response) {
  WT_ASSIGN_OR_RETURN(const Table table, served.OpenTable(request.name()));
  response.set_consistency_token(TokenOf(table));
  return absl::OkStatus();
}

absl::Status Answer(const Served& served, const admin::CheckConsistencyRequest& request,
                    admin::CheckConsistencyResponse& response) {
  WT_ASSIGN_OR_RETURN(const Table table, served.OpenTable(request.name()));
  if (request.consistency_token() != TokenOf(table)) {
    return InvalidArgument("%s is not a consistency token of table %s",
                           Quote(request.consistency_token()), Quote(table.name()));
  }
  response.set_consistent(true);
  return absl::OkStatus();
}

}  // namespace widetable::server
