// The writing calls of Table, each as one commit or several.

#ifndef WIDETABLE_ENGINE_WRITES_H_
#define WIDETABLE_ENGINE_WRITES_H_

#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/committer.h"
#include "engine/table_reading.h"
#include "widetable/byte_range.h"
#include "widetable/filter.h"
#include "widetable/mutation.h"
#include "widetable/row.h"
#include "widetable/table.h"

namespace widetable::internal {

std::vector<absl::Status> BulkApply(Committer& committer, const TableName& table,
                                    std::span<const RowMutation> entries,
                                    const WriteOptions& options);

absl::Status DropRows(Committer& committer, const TableName& table, const RowRange& range,
                      const WriteOptions& options);

// These two read the row from `earlier` first, outside the commit lock, and again under it only if
// the row may have changed. So other writers seldom wait for their disk reads.
absl::StatusOr<bool> CheckAndMutate(Committer& committer, const TableName& table,
                                    const TableReading& earlier, std::string_view key,
                                    const Filter& predicate, const Branches& branches,
                                    const WriteOptions& options);
absl::StatusOr<Row> ReadModifyWrite(Committer& committer, const TableName& table,
                                    const TableReading& earlier, std::string_view key,
                                    const RowUpdate& update, const WriteOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_WRITES_H_
