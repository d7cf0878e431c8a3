#include "tools/sql/table_shape.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/key_templates/key_template.h"
#include "common/model/value_type.h"
#include "tools/sql/values.h"

namespace widetable::internal::vtab {
namespace {

constexpr size_t kSampledRows = 200;
// A family with more than this in the sample keeps data in its qualifiers.
constexpr size_t kMostSampledColumns = 200;
// SQLite allows 2,000.
constexpr size_t kMostSqlColumns = 1900;

absl::Status Sample(TableShape& shape, std::set<ColumnName>& known) {
  constexpr size_t kSmallRowBytes = 1024;
  constexpr size_t kMostSampledBytes = 4 << 20;
  const Filter newest =
      Filter::Chain({Filter::Latest(1), Filter::CellsPerRowLimit(kMostSqlColumns)});
  std::map<std::string, std::set<std::string>> families;
  size_t rows = 0;
  size_t bytes = 0;
  for (const absl::StatusOr<Row>& row : shape.table.ReadRows(
           RowRange::All(),
           {.filter = newest, .limit = kSampledRows, .piece_bytes = kMostSampledBytes})) {
    WT_RETURN_IF_ERROR(row.status());
    for (const Cell& cell : row->cells()) {
      if (cell.is_null()) continue;
      std::set<std::string>& qualifiers = families[std::string(cell.family())];
      if (qualifiers.size() <= kMostSampledColumns) qualifiers.emplace(cell.qualifier());
      bytes += cell.qualifier().size() + cell.value().size();
    }
    ++rows;
    if (bytes > kMostSampledBytes) break;
  }
  shape.has_small_rows = bytes <= rows * kSmallRowBytes;
  for (const auto& [family, qualifiers] : families) {
    if (qualifiers.size() > kMostSampledColumns) continue;
    for (const std::string& qualifier : qualifiers) known.insert({family, qualifier});
  }
  return absl::OkStatus();
}

// Punctuation or an escape can put a text out of its order.
FieldOrder OrderOf(const KeyTemplate& key, size_t field) {
  const auto part = std::ranges::find(key.parts, field, &KeyPart::field);
  const bool once = std::ranges::count(key.parts, field, &KeyPart::field) == 1;
  const bool plain_end = part->coding.kind == FieldCoding::Kind::kText &&
                         !part->coding.descending && !part->coding.terminator &&
                         part->suffix.empty();
  if (!once || (part->coding.type() == KeyFormat::Type::kText && !plain_end))
    return FieldOrder::kNone;
  return part->coding.descending ? FieldOrder::kDescending : FieldOrder::kAscending;
}

absl::Status AddFields(TableShape& shape) {
  if (!shape.schema.key_format) return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(shape.key_format, KeyFormat::Compile(*shape.schema.key_format));
  WT_ASSIGN_OR_RETURN(shape.key, KeyTemplate::Parse(*shape.schema.key_format));
  const KeyTemplate& key = *shape.key;
  for (size_t i = 0; i < key.fields.size(); ++i) {
    const KeyFormat::Field& field = key.fields[i];
    shape.columns.push_back(
        {SqlColumn::Kind::kField, field.name, ValueTypeOf(field.type), field, OrderOf(key, i)});
  }
  return absl::OkStatus();
}

// SQLite's names ignore case.
void AddCells(const std::set<ColumnName>& known, TableShape& shape) {
  std::map<std::string, int> uses;
  std::set<std::string> taken;
  for (SqlColumn& column : shape.columns) {
    while (!taken.insert(absl::AsciiStrToLower(column.name)).second) column.name += '_';
  }
  for (const ColumnName& cell : known) ++uses[absl::AsciiStrToLower(cell.qualifier)];
  for (const ColumnName& cell : known) {
    const std::string plain = absl::AsciiStrToLower(cell.qualifier);
    const bool unambiguous = !plain.empty() && uses[plain] == 1 && !taken.contains(plain);
    SqlColumn column;
    column.kind = SqlColumn::Kind::kCell;
    column.name = unambiguous ? cell.qualifier : cell.family + ':' + cell.qualifier;
    column.type = shape.schema.TypeOf(cell.family, cell.qualifier);
    column.cell = cell;
    if (!Fits(ValueType::kText, plain) || plain.find('\0') != std::string::npos ||
        shape.columns.size() == kMostSqlColumns)
      continue;
    while (!taken.insert(absl::AsciiStrToLower(column.name)).second) column.name += '_';
    for (size_t i = 1; i <= shape.fields(); ++i) {
      if (shape.columns[i].field.name == cell.qualifier && uses[plain] == 1) column.copy_of = i;
    }
    shape.columns.push_back(std::move(column));
  }
}

absl::StatusOr<std::vector<Index>> UsableIndexes(const Database& database, std::string_view table) {
  absl::StatusOr<std::vector<Index>> indexes = Index::List(database, table);
  if (absl::IsUnimplemented(indexes.status())) return std::vector<Index>();
  WT_RETURN_IF_ERROR(indexes.status());
  std::erase_if(*indexes, [](const Index& index) {
    return index.schema().asynchronous ||
           index.GetProgress().value_or(IndexProgress()).state != IndexProgress::State::kCurrent;
  });
  return indexes;
}

// Of several indexes on one column, a unique one also constrains the writes.
void AttachIndexes(std::span<const Index> indexes, TableShape& shape) {
  for (SqlColumn& column : shape.columns) column.index.reset();
  for (const Index& index : indexes) {
    const auto column = std::ranges::find(
        shape.columns, ColumnName{index.schema().family, index.schema().qualifier},
        &SqlColumn::cell);
    if (column != shape.columns.end() && (!column->index || index.schema().unique))
      column->index = index;
  }
}

}  // namespace

absl::StatusOr<TableShape> TableShape::Of(const Database& database, std::string_view name) {
  WT_ASSIGN_OR_RETURN(Table table, database.OpenTable(name));
  TableShape shape{std::move(table)};
  WT_ASSIGN_OR_RETURN(shape.schema, shape.table.GetSchema());
  shape.columns.emplace_back().name = "_key";
  WT_RETURN_IF_ERROR(AddFields(shape));

  std::set<ColumnName> known;
  for (const ColumnType& type : shape.schema.types) {
    if (type.qualifier) known.insert({type.family, *type.qualifier});
  }
  WT_ASSIGN_OR_RETURN(const std::vector<Index> indexes, UsableIndexes(database, name));
  for (const Index& index : indexes) {
    if (shape.schema.FindFamily(index.schema().family) != nullptr)
      known.insert({index.schema().family, index.schema().qualifier});
  }
  WT_RETURN_IF_ERROR(Sample(shape, known));
  AddCells(known, shape);
  AttachIndexes(indexes, shape);
  return shape;
}

absl::Status TableShape::RefreshIndexes(const Database& database) {
  WT_ASSIGN_OR_RETURN(const std::vector<Index> indexes, UsableIndexes(database, table.name()));
  AttachIndexes(indexes, *this);
  return absl::OkStatus();
}

bool TableShape::IsAggregate(std::string_view family) const {
  const Family* found = schema.FindFamily(family);
  return found != nullptr && found->aggregation != Aggregation::kNone;
}

std::string TableShape::Declaration() const {
  std::string declaration = "CREATE TABLE x(";
  for (const SqlColumn& column : columns) {
    // SQLite loses the collation of a hidden column.
    const bool hidden = column.copy_of && column.type != ValueType::kTime;
    AppendSprintf(&declaration, "\"%s\" %s%s, ", absl::StrReplaceAll(column.name, {{"\"", "\"\""}}),
                  hidden ? "HIDDEN " : "", DeclarationOf(column.type));
  }
  return declaration + "PRIMARY KEY (_key)) WITHOUT ROWID";
}

}  // namespace widetable::internal::vtab
