#include "tools/sql/tables.h"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "tools/sql/cells_table.h"
#include "tools/sql/rows_table.h"
#include "tools/sql/sketch_functions.h"
#include "tools/sql/values.h"
#include "tools/sql/virtual_table.h"

namespace widetable::internal::vtab {
namespace {

class NoRows final : public Cursor {
 public:
  absl::Status Start(int /*plan*/, Arguments /*arguments*/) override { return absl::OkStatus(); }
  absl::Status Next() override { return absl::OkStatus(); }
  bool ended() const override { return true; }
  void Return(sqlite3_context* /*context*/, int /*column*/) override {}
};

// See kTransactionTable.
class TransactionTable final : public VirtualTable {
 public:
  using VirtualTable::VirtualTable;

  std::string Declaration() const override { return "CREATE TABLE x(x PRIMARY KEY) WITHOUT ROWID"; }
  bool ChoosePlan(sqlite3_index_info& /*info*/) override { return true; }
  std::unique_ptr<Cursor> Open() override { return std::make_unique<NoRows>(); }
  absl::Status Update(Arguments /*arguments*/, bool /*replace*/) override {
    return InvalidArgument("%s holds no rows", kTransactionTable);
  }
};

}  // namespace

absl::Status AddFunctions(const std::shared_ptr<Connection>& connection) {
  if (AddTimeCollation(connection->db()) != SQLITE_OK)
    return FailedPrecondition("%s", sqlite3_errmsg(connection->db()));
  WT_RETURN_IF_ERROR(AddSketchFunctions(connection->db()));
  // A table of the name "cells" takes the place of the first.
  for (const char* name : {"cells", "widetable_cells"}) {
    WT_RETURN_IF_ERROR(AddVirtualTable(connection->db(), name, connection,
                                       [connection] { return MakeCellsTable(connection); }));
  }
  return AddVirtualTable(connection->db(), kTransactionTable, connection,
                         [connection]() -> std::unique_ptr<VirtualTable> {
                           return std::make_unique<TransactionTable>(connection);
                         });
}

absl::Status AddTables(const std::shared_ptr<Connection>& connection) {
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> names, connection->database().ListTables());
  std::map<std::string, int> uses;
  for (const std::string& name : names) ++uses[absl::AsciiStrToLower(name)];
  for (const std::string& name : names) {
    if (absl::AsciiStrToLower(name) == kTransactionTable) continue;
    const bool ambiguous = uses[absl::AsciiStrToLower(name)] > 1;
    WT_RETURN_IF_ERROR(AddVirtualTable(connection->db(), name, connection,
                                       [=]() -> absl::StatusOr<std::unique_ptr<VirtualTable>> {
                                         if (!ambiguous) return MakeRowsTable(connection, name);
                                         return FailedPrecondition(
                                             "SQL cannot tell apart the tables whose names differ "
                                             "from %s only in case; read them with cells()",
                                             Quote(name));
                                       }));
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal::vtab
