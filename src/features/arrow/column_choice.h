// Decides which columns a stream of typed records has, and what each is called.
#ifndef WIDETABLE_FEATURES_ARROW_COLUMN_CHOICE_H_
#define WIDETABLE_FEATURES_ARROW_COLUMN_CHOICE_H_

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/key_templates/key_template.h"
#include "widetable/table.h"

namespace widetable::internal {

// It holds the whole key if it has neither a field nor a column. It has both where the key rounds a
// time down and a cell has all of it. The cell then comes first.
struct ChosenColumn {
  std::string name = {};
  ValueType type = ValueType::kBytes;
  std::optional<std::size_t> field = std::nullopt;
  std::optional<ColumnName> column = std::nullopt;
};

struct ColumnChoice {
  std::optional<KeyTemplate> key_format;
  std::vector<ChosenColumn> columns;
  // Whether all columns were asked for. A cell of any other is then an error, because it would be
  // left out in silence.
  bool all = false;
};

struct ColumnRequest {
  std::optional<std::vector<std::string>> names;
  // Where to look for columns that have no type.
  RowSet rows;
  ScanOptions scan = {};
  // For a join, the labels' columns. The key's fields are then left out by default.
  std::optional<std::span<const std::string>> beside = std::nullopt;
};

absl::StatusOr<ColumnChoice> ChooseColumns(const Table& table, const TableSchema& schema,
                                           const ColumnRequest& request);

// The column that `name` spells as "family:qualifier", if the table has that family.
std::optional<ColumnName> SplitColumnName(const TableSchema& schema, std::string_view name);

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_ARROW_COLUMN_CHOICE_H_
