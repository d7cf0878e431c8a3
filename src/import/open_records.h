#ifndef WIDETABLE_IMPORT_OPEN_RECORDS_H_
#define WIDETABLE_IMPORT_OPEN_RECORDS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "import/line_reader.h"
#include "import/record.h"
#include "widetable/import.h"

namespace widetable::internal {

// The records of a file in any format, from its first byte. `lines` and `options` must outlive
// them.
absl::StatusOr<std::unique_ptr<RecordSource>> OpenRecords(LineReader& lines,
                                                          const ImportOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_IMPORT_OPEN_RECORDS_H_
