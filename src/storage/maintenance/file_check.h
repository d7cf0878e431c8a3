// Reading all of a sorted file, and finding out which of its rows can be trusted.

#ifndef WIDETABLE_STORAGE_MAINTENANCE_FILE_CHECK_H_
#define WIDETABLE_STORAGE_MAINTENANCE_FILE_CHECK_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/model/table_rules.h"
#include "storage/file/directory.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/table_definition.h"
#include "widetable/byte_range.h"

namespace widetable::internal {

// Rows that a fault may have taken from a file.
struct Gap {
  RowRange rows = RowRange::All();
  absl::Status cause = {};
};

// The keys of the first and last of some sound rows, with no fault between them.
struct SoundRows {
  std::string first = {};
  std::string last = {};
};

struct FileCheck {
  // Each is a DataLoss. Not all of them cost rows.
  std::vector<absl::Status> problems = {};
  std::vector<Gap> gaps = {};
  // For each section, in key order.
  std::vector<std::vector<SoundRows>> sound = {};
  // Nothing if the file cannot be opened.
  std::optional<FileLabel> label = std::nullopt;
};

// It goes on past damage. An error is a failure of another kind. `table` is the one that the file
// should belong to, if that is known.
absl::StatusOr<FileCheck> CheckFile(const SortedFile& file, std::optional<TableId> table);

// Checks the parts of a data file that belong to none of its sorted files.
absl::Status CheckEnds(const DataFile& file);

// The rules under which a file was written.
const TableRules& RulesOf(const FileLabel& label);

// The footer of a file that has this size.
absl::StatusOr<Footer> ReadFooter(const Directory& directory, FileName name, uint64_t size);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MAINTENANCE_FILE_CHECK_H_
