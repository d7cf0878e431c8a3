// The changes that an asynchronous index has not applied yet.
#ifndef WIDETABLE_FEATURES_INDEX_BACKLOG_H_
#define WIDETABLE_FEATURES_INDEX_BACKLOG_H_

#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "features/index/storage.h"
#include "widetable/byte_range.h"
#include "widetable/changes.h"
#include "widetable/gc_rule.h"
#include "widetable/index.h"
#include "widetable/mutation.h"
#include "widetable/schema.h"
#include "widetable/table.h"

namespace widetable::internal {

// For how long the rule keeps a column's newest cell.
Lifetime LifetimeUnder(const GcRule& rule);

// Whether the mutation may change the indexed cell of its row.
bool Touches(const Mutation& mutation, const IndexSchema& column);
// Whether the change may alter the indexed cell of any row, now or by expiry.
bool Upsets(const SchemaChange& change, const IndexSchema& column, Lifetime lifetime);
// Whether reading from the index's position failed because the stream does not go back to it, or
// is another one: of a table that was made again, or of the database that this was salvaged from.
bool LostThePlace(const absl::Status& status);
// If so, earlier steps ran under a clock that was ahead, and may have treated live cells as
// expired. `end` is the stream's current token.
bool WasClockSetBack(const Progress& progress, const ChangeToken& end);

// A value's code and a row's key. They sort as entries do.
using Hit = std::pair<std::string, std::string>;

// The rows that match a query, among those that the index may have missed. `table` and `progress`
// are from one snapshot. If the stream cannot tell which rows those are, it scans the table.
absl::StatusOr<std::set<Hit>> SearchBacklog(const OpenIndex& index, const Table& table,
                                            const Progress& progress, const ByteRange& values,
                                            const IndexQueryOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_INDEX_BACKLOG_H_
