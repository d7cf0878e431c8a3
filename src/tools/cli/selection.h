// The options that choose rows and cells, shared by the commands that read or drop them.

#ifndef WIDETABLE_TOOLS_CLI_SELECTION_H_
#define WIDETABLE_TOOLS_CLI_SELECTION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/cli/arguments.h"
#include "tools/cli/command.h"
#include "widetable/filter.h"
#include "widetable/key_format.h"
#include "widetable/row_reader.h"
#include "widetable/row_set.h"
#include "widetable/timestamp.h"

namespace widetable::cli {

class RowSelection {
 public:
  void Declare(Syntax& syntax);

  // Whether any of the options was given.
  bool narrowed() const { return prefix_ || start_ || end_ || !fields_.empty(); }

  // The rows that all the options allow. There may be no range, or one for each bucket of a salt.
  // The table is opened only if --where needs its key format.
  absl::StatusOr<RowSet> Rows(Target& target, std::string_view table,
                              Target::Mode mode = Target::Mode::kRead) const;

 private:
  absl::StatusOr<RowSet> RowsWithFields(const KeyFormat& format) const;

  std::optional<std::string> prefix_;
  std::optional<std::string> start_;
  std::optional<std::string> end_;
  std::optional<KeyFormat> format_;
  std::vector<std::string> fields_;
};

class CellSelection {
 public:
  void Declare(Syntax& syntax);
  // --regex, which only a scan has a use for.
  void DeclareKeyPattern(Syntax& syntax);

  // Whether any of the options was given.
  bool narrowed() const {
    return key_pattern_ || !columns_.empty() || times_.start || times_.end || versions_ ||
           value_pattern_;
  }

  Filter ToFilter() const;

 private:
  std::optional<std::string> key_pattern_;
  std::vector<ColumnArgument> columns_;
  TimeRange times_;
  std::optional<std::int64_t> versions_;
  std::optional<std::string> value_pattern_;
};

// Reduces each row that passes `filter` to one empty cell, for a scan that wants only keys.
Filter KeysOnly(Filter filter = {});

absl::StatusOr<std::uint64_t> CountRows(RowReader& rows);

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_SELECTION_H_
