// The methods of widetable.Native for indexes. QueryIndex is with the other reads.

#include <optional>
#include <string>
#include <vector>

#include "cloud/server/calls.h"
#include "cloud/wire/native.h"
#include "common/base/status.h"
#include "widetable/index.h"

namespace widetable::server {
namespace {

absl::StatusOr<IndexSchema> AdministeredIndex(const Served& served, const native::Index& request) {
  WT_ASSIGN_OR_RETURN(IndexSchema schema, wire::FromWire(request));
  WT_RETURN_IF_ERROR(served.principal.Check(Grant::Right::kAdminister, schema.table));
  return schema;
}

absl::StatusOr<Index> OpenAdministeredIndex(const Served& served, const native::Index& request) {
  WT_ASSIGN_OR_RETURN(const IndexSchema schema, AdministeredIndex(served, request));
  return Index::Open(served.services.database, schema.table, schema.name);
}

}  // namespace

absl::Status CreateIndex(const Served& served, const native::Index& request,
                         native::Nothing& /*response*/) {
  WT_ASSIGN_OR_RETURN(const IndexSchema schema, AdministeredIndex(served, request));
  return Index::Create(served.services.database, schema, {.stop = served.stop}).status();
}

// Only one who may read all of a table learns of its indexes.
absl::Status ListIndexes(const Served& served, const native::TableRequest& request,
                         native::Indexes& response) {
  std::optional<std::string> table;
  if (!request.table_name().empty()) {
    WT_ASSIGN_OR_RETURN(table, served.instances().StoredName(request.table_name()));
  }
  WT_ASSIGN_OR_RETURN(const std::vector<Index> indexes,
                      Index::List(served.services.database, table));
  for (const Index& index : indexes) {
    if (served.principal.ReadsAllOf(index.schema().table))
      wire::ToWire(index.schema(), *response.add_indexes());
  }
  return absl::OkStatus();
}

absl::Status DropIndex(const Served& served, const native::Index& request,
                       native::Nothing& /*response*/) {
  WT_ASSIGN_OR_RETURN(const IndexSchema schema, AdministeredIndex(served, request));
  return Index::Drop(served.services.database, schema.table, schema.name);
}

absl::Status GetIndexProgress(const Served& served, const native::Index& request,
                              native::IndexProgress& response) {
  WT_ASSIGN_OR_RETURN(const IndexSchema schema, wire::FromWire(request));
  if (!served.principal.ReadsAllOf(schema.table))
    return absl::PermissionDeniedError("the token does not allow reading the whole table");
  WT_ASSIGN_OR_RETURN(const Index index,
                      Index::Open(served.services.database, schema.table, schema.name));
  WT_ASSIGN_OR_RETURN(const IndexProgress progress, index.GetProgress());
  response.set_state(static_cast<std::uint32_t>(progress.state));
  response.set_lag_micros(progress.lag.count());
  return absl::OkStatus();
}

absl::Status CatchUpIndex(const Served& served, const native::Index& request,
                          native::Nothing& /*response*/) {
  WT_ASSIGN_OR_RETURN(const Index index, OpenAdministeredIndex(served, request));
  return index.CatchUp({.stop = served.stop});
}

absl::Status CompactIndex(const Served& served, const native::Index& request,
                          native::Nothing& /*response*/) {
  WT_ASSIGN_OR_RETURN(const Index index, OpenAdministeredIndex(served, request));
  return index.Compact();
}

}  // namespace widetable::server
