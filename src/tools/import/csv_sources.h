#ifndef WIDETABLE_TOOLS_IMPORT_CSV_SOURCES_H_
#define WIDETABLE_TOOLS_IMPORT_CSV_SOURCES_H_

#include <memory>

#include "absl/status/statusor.h"
#include "tools/import/line_reader.h"
#include "tools/import/record.h"
#include "tools/import/time_parser.h"
#include "widetable/import.h"

namespace widetable::internal {

// Whether the file is an export or has cbt's layout, and so has no use for
// `options.default_key_format`. It moves `lines`.
bool CsvHoldsKeys(LineReader& lines, const ImportOptions& options);

// Reads the header, and returns the records below it. `lines` and `options` must outlive them.
absl::StatusOr<std::unique_ptr<RecordSource>> OpenCsv(LineReader& lines,
                                                      const ImportOptions& options,
                                                      TimeParser times);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_CSV_SOURCES_H_
