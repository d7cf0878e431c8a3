#ifndef WIDETABLE_TOOLS_IMPORT_JSON_SOURCES_H_
#define WIDETABLE_TOOLS_IMPORT_JSON_SOURCES_H_

#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "tools/import/line_reader.h"
#include "tools/import/record.h"
#include "tools/import/time_parser.h"
#include "widetable/import.h"

namespace widetable::internal {

// Whether the file is an export, as an empty one is. It moves `lines`.
bool JsonHoldsKeys(LineReader& lines);

// The records of a file of JSON Lines. `lines` and `options` must outlive them. For `more_paths`,
// see OpenRecords.
absl::StatusOr<std::unique_ptr<RecordSource>> OpenJsonLines(
    LineReader& lines, const ImportOptions& options, TimeParser times,
    std::span<const std::string> more_paths);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_JSON_SOURCES_H_
