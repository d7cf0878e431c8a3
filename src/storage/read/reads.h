// Reading rows, at one moment.

#ifndef WIDETABLE_STORAGE_READ_READS_H_
#define WIDETABLE_STORAGE_READ_READS_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/api/backend.h"
#include "storage/read/read_meter.h"
#include "storage/read/table_reading.h"
#include "storage/version/version_set.h"
#include "widetable/filter.h"
#include "widetable/row.h"
#include "widetable/row_set.h"
#include "widetable/table.h"

namespace widetable::internal {

// The error of a read that has failed. A file that goes missing after the database was closed is
// not damage.
absl::Status FailureOf(const VersionSet& versions, const ReadContext& context);

absl::StatusOr<Row> ReadRow(const VersionSet& versions, ReadMeter& meter,
                            const TableReading& reading, std::string_view key,
                            const Filter& filter);

// The stream holds `versions`, which keeps the whole open database alive, including `meter`.
absl::StatusOr<std::unique_ptr<RowStream>> ScanRows(std::shared_ptr<const VersionSet> versions,
                                                    ReadMeter& meter, TableReading reading,
                                                    const RowSet& rows, const ScanOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_READ_READS_H_
