#ifndef WIDETABLE_TOOLS_IMPORT_OPEN_RECORDS_H_
#define WIDETABLE_TOOLS_IMPORT_OPEN_RECORDS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "tools/import/line_reader.h"
#include "tools/import/record.h"
#include "widetable/import.h"

namespace widetable::internal {

// The records of a file in any format, from its first byte. `lines` and `options` must outlive
// them.
absl::StatusOr<std::unique_ptr<RecordSource>> OpenRecords(LineReader& lines,
                                                          const ImportOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_OPEN_RECORDS_H_
