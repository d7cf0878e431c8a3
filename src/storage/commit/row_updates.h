// The reading halves of CheckAndMutate and ReadModifyWrite.
#ifndef WIDETABLE_STORAGE_COMMIT_ROW_UPDATES_H_
#define WIDETABLE_STORAGE_COMMIT_ROW_UPDATES_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/hash.h"
#include "storage/read/table_reading.h"
#include "widetable/filter.h"
#include "widetable/mutation.h"
#include "widetable/row.h"

namespace widetable::internal {

// Whether `predicate` outputs a cell of the row. It also checks the key and both branches.
absl::StatusOr<bool> TestPredicate(const TableReading& reading, const HashedKey& key,
                                   const Filter& predicate, const Branches& branches);

// What a RowUpdate makes of one column.
struct NewCell {
  std::string_view family;
  std::string_view qualifier;
  std::optional<std::string> value = std::nullopt;
  Timestamp time_read = kFirstTime;
};

// The new cells, in the order of their columns. They point into `update`.
absl::StatusOr<std::vector<NewCell>> ComputeUpdate(const TableReading& reading,
                                                   const HashedKey& key, const RowUpdate& update);

struct FinishedUpdate {
  Mutation mutation;
  Row row;  // The result for the caller.
};

// Gives each cell `cell_time`, or the timestamp of the cell that it was made from if that is later.
FinishedUpdate FinishUpdate(std::string_view key, std::span<const NewCell> cells,
                            Timestamp cell_time);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_ROW_UPDATES_H_
