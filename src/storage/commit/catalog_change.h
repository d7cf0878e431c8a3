#ifndef WIDETABLE_STORAGE_COMMIT_CATALOG_CHANGE_H_
#define WIDETABLE_STORAGE_COMMIT_CATALOG_CHANGE_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/model/table_rules.h"
#include "storage/changes/journal_format.h"
#include "storage/clock/commit_clock.h"
#include "storage/commit/write_batch.h"
#include "storage/version/view.h"
#include "widetable/schema.h"

namespace widetable::internal {

// The creation, change or removal of a table.
struct CatalogChange {
  TableEdit edit = {};
  // Rules to retire, if any.
  std::shared_ptr<const TableRules> retired = nullptr;
  // What was done to a table that already existed, for its change stream.
  SchemaChange steps = {};

  // The rest is for a replicated database. Unless the change comes from replication itself, the
  // committer checks it, and fills in the next two.
  bool by_replication = false;
  // The journal's new definition, if `edit` is of another table.
  std::optional<TableDefinition> journal = std::nullopt;
  std::string entry = {};
  // For another cluster's entry. An entry of its own takes the commit's time.
  std::optional<EntryId> entry_id = std::nullopt;
  Timestamp least_time = kFirstTime;
};

// The change that Table::Alter makes.
absl::StatusOr<CatalogChange> AlterationOf(const View& view, const TableDefinition& table,
                                           const SchemaChange& change);

// The batch that carries out `change`, together with what it means for the tables that the changed
// one owns.
WriteBatch BatchFor(CatalogChange change, const View& view, Stamp stamp);

// FailedPrecondition if a table with these rules cannot have an index on `column`.
absl::Status CheckIndexedFamily(const TableRules& table, const IndexedColumn& column);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_CATALOG_CHANGE_H_
