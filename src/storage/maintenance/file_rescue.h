#ifndef WIDETABLE_STORAGE_MAINTENANCE_FILE_RESCUE_H_
#define WIDETABLE_STORAGE_MAINTENANCE_FILE_RESCUE_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "storage/maintenance/destination.h"
#include "storage/maintenance/file_check.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/slice.h"
#include "storage/version/table_definition.h"

namespace widetable::internal {

struct RescuedFile {
  // All of the copy. Nothing if no row could be read.
  std::optional<Slice> rows = std::nullopt;
  std::optional<FileLabel> label = std::nullopt;
  std::vector<Gap> gaps = {};
};

// Copies the sound rows of `file`, with their tombstones, to a new file of `destination`. `table`
// is as for CheckFile.
absl::StatusOr<RescuedFile> RescueFile(const SortedFile& file, std::optional<TableId> table,
                                       Destination& destination);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MAINTENANCE_FILE_RESCUE_H_
