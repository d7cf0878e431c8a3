#include "storage/commit/catalog_change.h"

#include <utility>

#include "common/base/status.h"
#include "common/model/index_keys.h"
#include "common/model/schema.h"
#include "storage/changes/stream_table.h"
#include "storage/indexing/index_table.h"

namespace widetable::internal {
namespace {

// Keeps the entries of a synchronous index alive for exactly as long as their cells.
void FollowOwner(TableDefinition index, const CatalogChange& change, const Stamp& stamp,
                 WriteBatch& batch) {
  const IndexedColumn& column = *index.index;
  if (change.retired != nullptr && change.retired->Find(column.family) == nullptr)
    batch.DropRows(index, {kFirstEntry});
  std::shared_ptr<const TableRules> rules = IndexRules(*change.edit.definition->rules, column);
  if (rules->schema() == index.rules->schema()) return;
  // Otherwise the family is being added, and the index is empty.
  if (change.retired != nullptr)
    index.retired.push_back({{stamp.commit.sequence, stamp.now}, index.rules});
  index.rules = std::move(rules);
  batch.EditCatalog({index.id, index});
}

}  // namespace

absl::Status CheckIndexedFamily(const TableRules& table, const IndexedColumn& column) {
  const FamilyRules* family = table.Find(column.family);
  if (family == nullptr || family->aggregation != Aggregation::kDistinctCount)
    return absl::OkStatus();
  return FailedPrecondition(
      "the family %s cannot be a distinct count while the index %s is on it; drop the index first",
      Quote(column.family), Quote(column.name));
}

absl::StatusOr<CatalogChange> AlterationOf(const View& view, const TableDefinition& table,
                                           const SchemaChange& change) {
  WT_ASSIGN_OR_RETURN(AlteredSchema altered, Alter(table.rules->schema(), change));
  TableDefinition definition = table;
  definition.rules = std::make_shared<const TableRules>(std::move(altered.after));
  // An index outlives its family, so one may be waiting for a family that is added.
  for (const TableState* index : view.IndexesOf(table.id))
    WT_RETURN_IF_ERROR(CheckIndexedFamily(*definition.rules, *index->definition.index));
  CatalogChange result{.edit = {table.id, std::move(definition)}, .steps = change};
  if (altered.retires_rules)
    result.retired = std::make_shared<const TableRules>(std::move(altered.survivors));
  return result;
}

WriteBatch BatchFor(CatalogChange change, const View& view, Stamp stamp) {
  // A standby knows only the commit's time, and must retire the rules at the same moment.
  if (view.journal != nullptr) stamp.now = stamp.commit.time;
  WriteBatch batch;
  if (change.journal) batch.EditCatalog({change.journal->id, change.journal});
  if (!change.entry.empty()) {
    const EntryId own = {stamp.commit.time, view.membership()->self.origin};
    batch.WriteEntry(view.journal->id(), change.entry_id.value_or(own), change.entry);
  }
  if (const TableState* table = view.Find(change.edit.table)) {
    batch.RecordSchemaChange(table->definition, change.steps);
  }
  if (change.edit.definition && change.retired != nullptr) {
    change.edit.definition->retired.push_back({{stamp.commit.sequence, stamp.now}, change.retired});
  }
  if (change.edit.definition) {
    for (const TableState* index : view.IndexesOf(change.edit.table))
      FollowOwner(index->definition, change, stamp, batch);
    for (const TableEdit& edit : WithStreamTable(view, std::move(change.edit), stamp))
      batch.EditCatalog(edit);
    return batch;
  }
  // A table and all that it owns go in one commit, so that no crash can part them.
  for (const std::shared_ptr<const TableState>& table : view.tables) {
    if (table->id() == change.edit.table || table->definition.owner == change.edit.table)
      batch.EditCatalog({table->id()});
  }
  return batch;
}

}  // namespace widetable::internal
