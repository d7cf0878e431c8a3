// The methods of widetable.Native for tables, the database and sessions.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cloud/server/calls.h"
#include "cloud/server/served_table.h"
#include "cloud/wire/native.h"
#include "common/api/backend.h"
#include "common/base/status.h"
#include "common/model/access.h"

namespace widetable::server {

absl::Status GetSchema(const Served& served, const native::TableRequest& request,
                       native::Schema& response) {
  WT_ASSIGN_OR_RETURN(const ServedTable table, ServedTable::Open(served, request.table_name()));
  WT_ASSIGN_OR_RETURN(const TableSchema schema, table.GetSchema());
  wire::ToWire(schema, response);
  return absl::OkStatus();
}

absl::Status DefineTable(const Served& served, const native::TableRequest& request,
                         native::Nothing& /*response*/) {
  WT_ASSIGN_OR_RETURN(const std::string name, served.AdministeredName(request.table_name()));
  WT_ASSIGN_OR_RETURN(const TableSchema schema, wire::FromWire(request.schema()));
  WT_RETURN_IF_ERROR(internal::Access::BackendOf(served.services.database)
                         .CreateTable(internal::CatalogKey::Public(name), schema)
                         .status());
  served.AwaitPeers();
  return absl::OkStatus();
}

absl::Status AlterTable(const Served& served, const native::TableRequest& request,
                        native::Nothing& /*response*/) {
  WT_ASSIGN_OR_RETURN(const Table table, served.AdministeredTable(request.table_name()));
  WT_ASSIGN_OR_RETURN(const SchemaChange change, wire::StepsFromWire(request.steps()));
  WT_RETURN_IF_ERROR(table.Alter(change));
  served.AwaitPeers();
  return absl::OkStatus();
}

absl::Status DropRows(const Served& served, const native::TableRequest& request,
                      native::Nothing& /*response*/) {
  WT_ASSIGN_OR_RETURN(const ServedTable table, ServedTable::Open(served, request.table_name()));
  if (!request.has_rows()) return internal::InvalidArgument("DropRows needs a range");
  return table.DropRows(wire::FromWire(request.rows()));
}

absl::Status CompactTable(const Served& served, const native::TableRequest& request,
                          native::Nothing& /*response*/) {
  WT_ASSIGN_OR_RETURN(const Table table, served.AdministeredTable(request.table_name()));
  return table.Compact();
}

absl::Status ListTablets(const Served& served, const native::TableRequest& request,
                         native::Load& response) {
  WT_ASSIGN_OR_RETURN(const Table table, served.AdministeredTable(request.table_name()));
  WT_ASSIGN_OR_RETURN(const std::vector<TabletInfo> tablets, table.ListTablets());
  for (const TabletInfo& tablet : tablets) wire::ToWire(tablet, *response.add_parts());
  return absl::OkStatus();
}

absl::Status ListHotRows(const Served& served, const native::TableRequest& request,
                         native::Load& response) {
  WT_ASSIGN_OR_RETURN(const Table table, served.AdministeredTable(request.table_name()));
  WT_ASSIGN_OR_RETURN(const std::vector<HotRow> rows,
                      table.ListHotRows({.limit = request.limit()}));
  for (const HotRow& row : rows) wire::ToWire(row, *response.add_parts());
  return absl::OkStatus();
}

absl::Status GetStatistics(const Served& served, const native::Nothing& /*request*/,
                           native::Statistics& response) {
  WT_RETURN_IF_ERROR(served.CheckAdministersAll());
  WT_ASSIGN_OR_RETURN(const Statistics statistics, served.services.database.GetStatistics());
  wire::ToWire(statistics, response);
  return absl::OkStatus();
}

absl::Status Flush(const Served& served, const native::Nothing& /*request*/,
                   native::Nothing& /*response*/) {
  WT_RETURN_IF_ERROR(served.CheckAdministersAll());
  return served.services.database.Flush();
}

absl::Status WaitForCompaction(const Served& served, const native::Nothing& /*request*/,
                               native::Nothing& /*response*/) {
  WT_RETURN_IF_ERROR(served.CheckAdministersAll());
  return served.services.database.WaitForCompaction();
}

// A session gives no right: each call in it is checked as any other is.
absl::Status BeginSession(const Served& served, const native::SessionRequest& request,
                          native::Session& response) {
  auto session = std::make_shared<Session>();
  Backups::Restores before;
  do {
    before = served.services.backups.restores();
    if (request.transaction()) {
      WT_ASSIGN_OR_RETURN(session->transaction, served.services.database.BeginTransaction());
    } else {
      WT_ASSIGN_OR_RETURN(session->snapshot, served.services.database.TakeSnapshot());
    }
  } while (served.services.backups.restores().begun != before.begun);
  session->incomplete_tables = std::move(before.tables);
  WT_ASSIGN_OR_RETURN(*response.mutable_id(),
                      served.services.sessions.Add(served.principal, std::move(session)));
  return absl::OkStatus();
}

absl::Status RollBack(const Served& served, const native::SessionRequest& request,
                      native::Nothing& /*response*/) {
  WT_ASSIGN_OR_RETURN(const std::shared_ptr<Session> session,
                      served.services.sessions.Find(served.principal, served.session_id));
  const internal::MutexLock lock(session->mutex);
  std::vector<Savepoint>& savepoints = session->savepoints;
  if (request.writes() >= savepoints.size()) return absl::OkStatus();
  WT_RETURN_IF_ERROR(session->transaction->RollbackTo(savepoints[request.writes()]));
  savepoints.resize(request.writes());
  return absl::OkStatus();
}

absl::Status EndSession(const Served& served, const native::SessionRequest& request,
                        native::Nothing& /*response*/) {
  WT_ASSIGN_OR_RETURN(const std::shared_ptr<Session> session,
                      served.services.sessions.Find(served.principal, served.session_id));
  served.services.sessions.Remove(served.session_id);
  if (!session->transaction) return absl::OkStatus();
  const internal::MutexLock lock(session->mutex);
  if (!request.commit()) {
    session->transaction->Rollback();
    return absl::OkStatus();
  }
  // A RollBack that its client has sent twice may come late, and undo writes that followed it.
  if (session->savepoints.size() != request.writes())
    return absl::AbortedError("the transaction has lost touch with the server");
  absl::Status status = session->transaction->Commit({.sync = request.sync() || served.write.sync});
  return served.principal.ReadsAllOf(Principal::kAllTables) ? status
                                                            : WithoutSecrets(std::move(status));
}

}  // namespace widetable::server
