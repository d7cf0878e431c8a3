#ifndef WIDETABLE_STORAGE_COMMIT_CATALOG_CHANGE_H_
#define WIDETABLE_STORAGE_COMMIT_CATALOG_CHANGE_H_

#include <memory>

#include "common/model/table_rules.h"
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
};

// The batch that carries out `change`, together with what it means for the tables that the changed
// one owns.
WriteBatch BatchFor(CatalogChange change, const View& view, const Stamp& stamp);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_CATALOG_CHANGE_H_
