#include "storage/version/format_1.h"

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/catalog_key.h"
#include "common/model/schema.h"
#include "common/model/time.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

constexpr std::string_view kFormat1StreamSuffix = "/changes";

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

// In a salvage, dropped tables of the same name may have come back. The owner is the last one that
// was created before the table that it owns. Nothing if there is none.
std::optional<TableId> FindOwner(const View& view, std::string_view name, TableId owned) {
  std::optional<TableId> owner;
  for (const std::shared_ptr<const TableState>& table : view.tables) {
    const TableDefinition& definition = table->definition;
    if (definition.id < owned && definition.role == TableRole::kUser && definition.name == name)
      owner = definition.id;
  }
  return owner;
}

// The owner of an index with a hashed name, if what is left of that name fits only one table.
// Otherwise 0, which leaves the question to a later open.
TableId InferOwner(const View& view, const TableDefinition& store) {
  std::vector<TableId> fitting;
  for (const std::shared_ptr<const TableState>& table : view.tables) {
    const TableDefinition& definition = table->definition;
    const std::string start =
        Sprintf("%s%s.", kIndexStorePrefix, definition.name).substr(0, kUnhashedNameBytes);
    if (definition.id < store.id && definition.role == TableRole::kUser &&
        store.name.starts_with(start))
      fitting.push_back(definition.id);
  }
  return fitting.size() == 1 ? fitting.front() : TableId{};
}

// Nothing if the table belongs to no other.
absl::StatusOr<std::optional<TableId>> FindOwner(const View& view, const TableState& table,
                                                 CellReader read_cell) {
  const std::string_view name = table.definition.name;
  if (table.definition.is_stream())
    return FindOwner(view, name.substr(0, name.rfind(kFormat1StreamSuffix)), table.id());
  if (!name.starts_with(kIndexStorePrefix)) return std::nullopt;
  if (name.size() < kMaxTableNameBytes) {
    const std::string_view rest = name.substr(kIndexStorePrefix.size());
    return FindOwner(view, rest.substr(0, rest.rfind('.')),
                     table.id());  // An index's name has no ".".
  }

  // The name is hashed, but the index's declaration has the table's name in full. A damaged index
  // must not keep the database from opening.
  const absl::StatusOr<std::string> declaration = read_cell(table, "\xff", "state", "declaration");
  if (absl::IsDataLoss(declaration.status()) || absl::IsUnavailable(declaration.status()))
    return InferOwner(view, table.definition);
  WT_RETURN_IF_ERROR(declaration.status());
  ByteReader in(
      *declaration);  // It is empty if the index's creation went no further than its table.
  in.Varint();        // The index's own format.
  return FindOwner(view, in.Sized(), table.id());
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
  } else if (table.name.starts_with(kIndexStorePrefix)) {
    table.role = TableRole::kIndex;
  }
  return table;
}

Format1File ReadFormat1File(ByteReader& in) {
  Format1File file;
  FileSummary& summary = file.summary;
  summary.id = FileId{in.Varint()};
  file.seal.fingerprint = in.Fixed<uint64_t>();
  for (uint64_t* number : {&summary.size, &summary.rows, &summary.cells, &summary.row_tombstones,
                           &summary.cell_tombstones}) {
    *number = in.Varint(INT64_MAX);
  }
  file.seal.size = summary.size;
  summary.expiries = ReadExpiries(in);
  return file;
}

absl::Status AdoptFormat1Tables(View& view, CellReader read_cell) {
  for (const std::shared_ptr<const TableState>& table : std::vector(view.tables)) {
    if (!HasOwner(table->definition.role) || table->definition.owner != TableId{}) continue;
    WT_ASSIGN_OR_RETURN(const std::optional<TableId> owner, FindOwner(view, *table, read_cell));
    if (owner) {
      view.Change(table->id())->definition.owner = *owner;
    } else {
      view.Drop(table->id());
    }
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal
