#include "storage/changes/journal_format.h"

#include <memory>
#include <utility>

#include "common/base/status.h"
#include "common/model/aggregate.h"
#include "common/model/catalog_key.h"
#include "storage/changes/records.h"
#include "storage/indexing/index_table.h"

namespace widetable::internal {

std::string JournalKey(EntryId id) {
  return std::string(BigEndian(static_cast<int64_t>(id.origin)).bytes())
      .append(BigEndian(Micros(id.time)).bytes());
}

std::optional<EntryId> ParseJournalKey(std::string_view key) {
  if (key.size() != 2 * sizeof(int64_t)) return std::nullopt;
  const Timestamp time = FromMicros(BigEndian(key.substr(sizeof(int64_t))).number());
  if (time < kFirstTime) return std::nullopt;
  return EntryId{time, static_cast<Origin>(BigEndian(key.substr(0, sizeof(int64_t))).number())};
}

std::string EntryHead::Encode() const {
  std::string out;
  AppendVarint(out, Number(kind));
  AppendVarint(out, Number(version));
  return out;
}

EntryHead EntryHead::Read(ByteReader& in) {
  return {static_cast<Kind>(in.Varint(Number(Kind::kRoster))), GroupVersion{in.Varint()}};
}

SharedTable SharedTable::Of(const TableDefinition& table, const View& view) {
  SharedTable shared{
      {.id = TableId{1}, .name = table.name, .rules = table.rules, .role = table.role}};
  if (table.rules->schema().change_stream) shared.definition.stream = StreamLink{TableId{2}};
  if (table.index != nullptr) {
    // Each cluster fills its own copy.
    const IndexedColumn& column = *table.index;
    shared.definition.index = std::make_shared<const IndexedColumn>(
        IndexedColumn{column.name, column.family, column.qualifier, column.unique});
    shared.owner = view.Find(table.owner)->definition.name;
  }
  return shared;
}

absl::StatusOr<TableDefinition> SharedTable::PlaceIn(const View& view) const {
  TableDefinition table = definition;
  table.id = view.next_table;
  table.stream.reset();
  if (view.Find(table.name) != nullptr) return MalformedEntry();
  if (table.index == nullptr && IsReplicated(table.role)) return table;
  const TableState* indexed = view.Find(owner);
  if (indexed == nullptr || table.index == nullptr) return MalformedEntry();
  table.owner = indexed->id();
  table.rules = IndexRules(indexed->rules(), *table.index);
  return table;
}

void SharedTable::AppendTo(std::string& out) const {
  definition.AppendTo(out);
  AppendSized(out, owner);
}

absl::StatusOr<SharedTable> SharedTable::Read(ByteReader& in) {
  WT_ASSIGN_OR_RETURN(TableDefinition definition, TableDefinition::Read("a peer's table", in));
  return SharedTable{std::move(definition), std::string(in.Sized())};
}

TableDefinition JournalWith(const View& view, Membership membership) {
  TableDefinition journal;
  if (view.journal != nullptr) {
    journal = view.journal->definition;
  } else {
    // Its rows are written in order and soon dropped, so compressing them or splitting its tablets
    // would only cost.
    const TableSchema schema = {.families = {{.name = std::string(kStreamFamily),
                                              .storage = {.compression = Compression::kNone}}},
                                .tablet_rows_per_second = UINT32_MAX};
    journal = {.id = view.next_table,
               .name = "@journal",
               .rules = std::make_shared<const TableRules>(schema),
               .role = TableRole::kJournal};
  }
  journal.membership = std::make_shared<const Membership>(std::move(membership));
  return journal;
}

absl::Status MalformedEntry() {
  return absl::DataLossError("a replicated commit, or a peer's message, is malformed");
}

}  // namespace widetable::internal
