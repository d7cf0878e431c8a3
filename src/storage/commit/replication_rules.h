// What a replicated database refuses: writes at a cluster that may not take them, and, with several
// primaries, all that could end differently depending on the order in which commits arrive.
#ifndef WIDETABLE_STORAGE_COMMIT_REPLICATION_RULES_H_
#define WIDETABLE_STORAGE_COMMIT_REPLICATION_RULES_H_

#include <string_view>

#include "absl/status/status.h"
#include "storage/commit/catalog_change.h"
#include "storage/version/view.h"
#include "widetable/mutation.h"

namespace widetable::internal {

// For a `view` that has a journal.
absl::Status CheckReplicable(const View& view, const TableState& table, const Mutation& mutation);

// For a write that depends on what it has read. `what` is a plural.
inline absl::Status CheckLeads(const View& view, const TableState& table, std::string_view what) {
  return view.journal != nullptr && IsReplicated(table.definition.role)
             ? view.membership()->CheckLeads(what)
             : absl::OkStatus();
}

// An ingest's rows pass through no log, and so through no journal.
absl::Status CheckMayIngest(const View& view, TableId table);

// If the other clusters must make `change` too, checks it, and adds its journal entry.
absl::Status Replicate(const View& view, CatalogChange& change);

// The journal's definition after a `change` of a replicated table or a synchronous index.
TableDefinition JournalAfter(const View& view, const CatalogChange& change);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_REPLICATION_RULES_H_
