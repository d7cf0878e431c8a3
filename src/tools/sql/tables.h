// What a SQLite connection sees of a database.
#ifndef WIDETABLE_TOOLS_SQL_TABLES_H_
#define WIDETABLE_TOOLS_SQL_TABLES_H_

#include <memory>

#include "absl/status/status.h"
#include "tools/sql/connection.h"

namespace widetable::internal::vtab {

// Prepares a SQLite connection for the database. Call it once.
absl::Status AddFunctions(const std::shared_ptr<Connection>& connection);

// Makes each of the database's tables appear, as it is now. No statement that uses one may be
// running, and no transaction open.
absl::Status AddTables(const std::shared_ptr<Connection>& connection);

}  // namespace widetable::internal::vtab

#endif  // WIDETABLE_TOOLS_SQL_TABLES_H_
