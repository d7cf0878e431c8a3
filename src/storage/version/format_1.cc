#include "storage/version/format_1.h"

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "common/model/catalog_key.h"
#include "common/model/schema.h"
#include "common/model/time.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

// The stream of table T was "T/changes", and its index N was "_index.T.N". A name of an index that
// would have had 50 bytes or more was cut to 33, and ended in "." and a hash.
constexpr std::string_view kFormat1StreamSuffix = "/changes";
constexpr std::string_view kFormat1IndexPrefix = "_index.";
constexpr size_t kHashedNameBytes = 50;
constexpr size_t kKeptNameBytes = 33;

std::shared_ptr<const TableRules> ReadFormat1Rules(ByteReader& in) {
  TableSchema schema;
  schema.granularity = static_cast<Granularity>(in.Varint(Number(Granularity::kMilliseconds)));
  if (const uint64_t bytes = in.Varint(); bytes != 0) schema.tablet_bytes = bytes;
  if (const uint64_t rate = in.Varint(); rate != 0) schema.tablet_rows_per_second = rate;
  if (const Duration retention(in.Varint(INT64_MAX)); retention != Duration::zero()) {
    schema.change_stream = ChangeStream{retention};
  }
  schema.split_keys.resize(in.Varint(kMaxSplitKeys));
  for (std::string& key : schema.split_keys) key = in.Sized();
  for (uint64_t count = in.Varint(); count > 0 && in.ok(); --count)
    schema.families.push_back(ReadFamily(in));
  absl::StatusOr<TableSchema> checked = CheckedSchema(std::move(schema));
  if (!checked.ok()) in.Fail();
  return std::make_shared<const TableRules>(std::move(checked).value_or(TableSchema()));
}

struct IndexName {
  std::string table;
  std::string index;
};

// Guesses the name of an index whose stored declaration is damaged. The owner is taken to be a
// table whose name matches the truncated name in `hashed`. The hash is used as the index's name, so
// that the index can still be listed and dropped.
std::optional<IndexName> GuessIndexName(const View& view, std::string_view hashed) {
  for (const std::shared_ptr<const TableState>& table : view.tables) {
    const std::string& name = table->definition.name;
    const std::string prefix = IndexStoreName(name, "").substr(0, kKeptNameBytes);
    if (table->definition.role == TableRole::kUser && hashed.starts_with(prefix)) {
      return IndexName{name, std::string(hashed.substr(kKeptNameBytes + 1))};
    }
  }
  return std::nullopt;
}

// Returns nullopt if the index's table was created but its declaration was never written.
absl::StatusOr<std::optional<IndexName>> FindIndexName(const View& view, const TableState& store,
                                                       CellReader read_cell) {
  std::string_view name = store.definition.name;
  if (name.size() != kHashedNameBytes) {
    name.remove_prefix(kFormat1IndexPrefix.size());
    const size_t dot = name.rfind('.');  // An index's own name has none.
    return IndexName{std::string(name.substr(0, dot)), std::string(name.substr(dot + 1))};
  }
  const absl::StatusOr<std::string> declaration = read_cell(store, "\xff", "state", "declaration");
  if (absl::IsDataLoss(declaration.status())) return GuessIndexName(view, name);
  WT_RETURN_IF_ERROR(declaration.status());
  if (declaration->empty()) return std::nullopt;
  ByteReader in(*declaration);
  in.Varint();  // The index's own format.
  IndexName declared{std::string(in.Sized()), std::string(in.Sized())};
  if (!in.ok() || !CheckTableName(declared.index, TableRole::kIndex).ok())
    return GuessIndexName(view, name);
  return declared;
}

// In a salvage, dropped tables of the same name may have come back. The owner is the last that was
// created before the table that it owns.
TableId FindOwner(const View& view, std::string_view name, TableId owned) {
  TableId owner{};
  for (const std::shared_ptr<const TableState>& table : view.tables) {
    const TableDefinition& definition = table->definition;
    if (definition.id < owned && definition.role == TableRole::kUser && definition.name == name)
      owner = definition.id;
  }
  return owner;
}

}  // namespace

TableDefinition ReadFormat1Definition(ByteReader& in) {
  TableDefinition table{ReadTableId(in), std::string(in.Sized()), ReadFormat1Rules(in)};
  for (uint64_t count = in.Varint(); count > 0 && in.ok(); --count) {
    table.retired.push_back({{Sequence{in.Varint()}, ReadTime(in)}, ReadFormat1Rules(in)});
  }
  if (table.rules->schema().change_stream) table.stream = StreamLink{ReadTableId(in), ReadTime(in)};
  if (table.name.ends_with(kFormat1StreamSuffix)) {
    table.role = TableRole::kStream;
  } else if (table.name.starts_with(kFormat1IndexPrefix)) {
    table.role = TableRole::kIndex;
  }
  return table;
}

absl::Status AdoptFormat1Tables(View& view, CellReader read_cell) {
  for (const std::shared_ptr<const TableState>& table : std::vector(view.tables)) {
    TableDefinition definition = table->definition;
    if (!HasOwner(definition.role) || definition.owner != TableId{}) continue;
    if (definition.is_stream()) {
      const std::string_view name = definition.name;
      definition.owner =
          FindOwner(view, name.substr(0, name.rfind(kFormat1StreamSuffix)), definition.id);
    } else if (definition.name.starts_with(kFormat1IndexPrefix)) {
      WT_ASSIGN_OR_RETURN(const std::optional<IndexName> name,
                          FindIndexName(view, *table, read_cell));
      if (name) {
        definition.owner = FindOwner(view, name->table, definition.id);
        definition.name = IndexStoreName(name->table, name->index);
      }
    }
    if (definition.owner == TableId{}) {
      view.Drop(definition.id);
    } else {
      view.Change(definition.id)->definition = std::move(definition);
    }
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal
