#ifndef WIDETABLE_TOOLS_SQL_TABLE_SHAPE_H_
#define WIDETABLE_TOOLS_SQL_TABLE_SHAPE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/key_templates/key_template.h"
#include "widetable/database.h"
#include "widetable/index.h"
#include "widetable/key_format.h"
#include "widetable/schema.h"
#include "widetable/table.h"

namespace widetable::internal::vtab {

// How the order of keys follows a field, among keys whose earlier fields are equal.
enum class FieldOrder : std::uint8_t { kNone, kAscending, kDescending };

struct SqlColumn {
  enum class Kind : std::uint8_t { kKey, kField, kCell };

  Kind kind = Kind::kKey;
  std::string name = {};
  ValueType type = ValueType::kText;

  // For a field.
  KeyFormat::Field field = {};
  FieldOrder order = FieldOrder::kNone;

  // For a cell. One that is named like a field is taken for a copy of it, as an import makes.
  ColumnName cell = {};
  std::optional<size_t> copy_of = std::nullopt;
  std::optional<Index> index = std::nullopt;
};

// A table as SQL sees it: `_key`, the fields of its key in their order, and its known columns.
// Those are the ones with a type or an index, and those that its first rows have.
struct TableShape {
  static absl::StatusOr<TableShape> Of(const Database& database, std::string_view name);

  // Indexes are no part of the declaration, so they can change under SQLite's statements.
  absl::Status RefreshIndexes(const Database& database);

  std::string Declaration() const;
  bool IsAggregate(std::string_view family) const;
  size_t fields() const { return key_format ? key_format->fields().size() : 0; }

  Table table;
  TableSchema schema = {};
  std::optional<KeyFormat> key_format = std::nullopt;
  std::optional<KeyTemplate> key = std::nullopt;  // The same, in parts.
  std::vector<SqlColumn> columns = {};
  // If so, a filter would cost more than the cells that it saves.
  bool has_small_rows = true;

  Filter newest_without_values = Filter::Chain({Filter::Latest(1), Filter::StripValue()});
  Filter any_cell = Filter::Chain({Filter::CellsPerRowLimit(1), Filter::StripValue()});
};

}  // namespace widetable::internal::vtab

#endif  // WIDETABLE_TOOLS_SQL_TABLE_SHAPE_H_
