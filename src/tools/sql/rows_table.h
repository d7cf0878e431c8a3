#ifndef WIDETABLE_TOOLS_SQL_ROWS_TABLE_H_
#define WIDETABLE_TOOLS_SQL_ROWS_TABLE_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "tools/sql/connection.h"
#include "tools/sql/virtual_table.h"

namespace widetable::internal::vtab {

// A table with a line for each row, and the newest value of each column. See TableShape.
absl::StatusOr<std::unique_ptr<VirtualTable>> MakeRowsTable(std::shared_ptr<Connection> connection,
                                                            std::string_view name);

}  // namespace widetable::internal::vtab

#endif  // WIDETABLE_TOOLS_SQL_ROWS_TABLE_H_
