// SQL's functions on the cells of a distinct count.
#ifndef WIDETABLE_TOOLS_SQL_SKETCH_FUNCTIONS_H_
#define WIDETABLE_TOOLS_SQL_SKETCH_FUNCTIONS_H_

#include "absl/status/status.h"
#include "tools/sql/sqlite.h"

namespace widetable::internal::vtab {

// Adds hll_count_extract(sketch), which gives the estimate, or 0 for NULL.
absl::Status AddSketchFunctions(sqlite3* db);

}  // namespace widetable::internal::vtab

#endif  // WIDETABLE_TOOLS_SQL_SKETCH_FUNCTIONS_H_
