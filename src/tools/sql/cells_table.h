#ifndef WIDETABLE_TOOLS_SQL_CELLS_TABLE_H_
#define WIDETABLE_TOOLS_SQL_CELLS_TABLE_H_

#include <memory>

#include "tools/sql/connection.h"
#include "tools/sql/virtual_table.h"

namespace widetable::internal::vtab {

// The table-valued function cells(table [, as_of]), with a line for each version of each column.
std::unique_ptr<VirtualTable> MakeCellsTable(std::shared_ptr<Connection> connection);

}  // namespace widetable::internal::vtab

#endif  // WIDETABLE_TOOLS_SQL_CELLS_TABLE_H_
