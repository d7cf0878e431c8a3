// Reading rows, at one moment.

#ifndef WIDETABLE_ENGINE_READS_H_
#define WIDETABLE_ENGINE_READS_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "api/backend.h"
#include "compaction/core.h"
#include "engine/table_reading.h"
#include "widetable/filter.h"
#include "widetable/row.h"
#include "widetable/row_set.h"
#include "widetable/table.h"

namespace widetable::internal {

absl::StatusOr<Row> ReadRow(Core& core, const TableReading& reading, std::string_view key,
                            const Filter& filter);

// The stream keeps `core`, and through it whatever owns that.
absl::StatusOr<std::unique_ptr<RowStream>> ScanRows(std::shared_ptr<Core> core,
                                                    TableReading reading, const RowSet& rows,
                                                    const ScanOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_READS_H_
