// What every kind of file is read into.

#ifndef WIDETABLE_TOOLS_IMPORT_RECORD_H_
#define WIDETABLE_TOOLS_IMPORT_RECORD_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/schema.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// Its bytes belong to the RecordSource, and last until the next record.
struct RecordCell {
  // Absent if the file names none.
  std::optional<std::string_view> family = std::nullopt;
  std::string_view qualifier = {};
  std::string_view value = {};
  std::optional<Timestamp> timestamp = std::nullopt;
  // For an aggregate family: whether it is folded into the stored cell, and does not replace it.
  bool is_input = false;
};

// One line of data.
struct Record {
  std::string key;
  std::vector<RecordCell> cells;
  // Whether it carries on the row of the record before, as a line of an export may.
  bool continuation = false;
  // An export's first record has this, and so may a later one where files were joined.
  std::optional<TableSchema> schema;

  // As in the export of a table without rows.
  bool has_only_schema() const { return schema && key.empty() && cells.empty(); }
};

// What a file says of families before its first record.
struct FamilyNeeds {
  std::vector<std::string> named = {};
  // Whether it has cells that name no family.
  bool default_family = false;
};

class RecordSource {
 public:
  RecordSource() = default;
  RecordSource(const RecordSource&) = delete;
  RecordSource& operator=(const RecordSource&) = delete;
  virtual ~RecordSource() = default;

  // Fills in `record`, which comes without cells or a schema, and returns false at the end.
  // InvalidArgument is the fault of one line, worded to follow its number, and reading may go on
  // after it.
  virtual absl::StatusOr<bool> Next(Record& record) = 0;

  // After the last record: an error if the file as a whole did not suit the options.
  virtual absl::Status Finish() const { return absl::OkStatus(); }

  // The number of the line on which the last record, good or bad, began.
  virtual std::uint64_t line() const = 0;

  virtual FamilyNeeds family_needs() const = 0;

  // That of the first record, before it is read.
  virtual std::optional<TableSchema> schema() const { return std::nullopt; }
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_RECORD_H_
