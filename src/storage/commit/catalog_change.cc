#include "storage/commit/catalog_change.h"

#include <utility>

#include "common/model/index_keys.h"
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

WriteBatch BatchFor(CatalogChange change, const View& view, const Stamp& stamp) {
  WriteBatch batch;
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
