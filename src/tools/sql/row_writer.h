#ifndef WIDETABLE_TOOLS_SQL_ROW_WRITER_H_
#define WIDETABLE_TOOLS_SQL_ROW_WRITER_H_

#include "absl/status/status.h"
#include "tools/sql/table_shape.h"
#include "tools/sql/virtual_table.h"
#include "widetable/transaction.h"

namespace widetable::internal::vtab {

// Carries out the INSERT, UPDATE or DELETE of one row. `arguments` are as for xUpdate, and
// `replace` says that a row which has the new key gives way. After an error nothing has changed.
absl::Status WriteRow(const TableShape& shape, Transaction& transaction, Arguments arguments,
                      bool replace);

}  // namespace widetable::internal::vtab

#endif  // WIDETABLE_TOOLS_SQL_ROW_WRITER_H_
