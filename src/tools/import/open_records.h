#ifndef WIDETABLE_TOOLS_IMPORT_OPEN_RECORDS_H_
#define WIDETABLE_TOOLS_IMPORT_OPEN_RECORDS_H_

#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "tools/import/line_reader.h"
#include "tools/import/record.h"
#include "widetable/import.h"

namespace widetable::internal {

// The records of a file in any format, from its first byte. `lines` and `options` must outlive
// them. `more_paths` are nested JSON fields to store besides those that the options name. If
// the file needs the default key format, this makes it `options.key_format`.
absl::StatusOr<std::unique_ptr<RecordSource>> OpenRecords(
    LineReader& lines, ImportOptions& options, std::span<const std::string> more_paths = {});

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_OPEN_RECORDS_H_
