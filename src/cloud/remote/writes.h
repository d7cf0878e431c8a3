// Table's writes to rows, as calls of the service.
#ifndef WIDETABLE_CLOUD_REMOTE_WRITES_H_
#define WIDETABLE_CLOUD_REMOTE_WRITES_H_

#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/remote/table_ref.h"
#include "widetable/table.h"

namespace widetable::remote {

absl::Status Apply(const TableRef& table, std::string_view key, const Mutation& mutation);
std::vector<absl::Status> BulkApply(const TableRef& table, std::span<const RowMutation> entries);
absl::StatusOr<bool> CheckAndMutate(const TableRef& table, std::string_view key,
                                    const Filter& predicate, const Branches& branches);
absl::StatusOr<Row> ReadModifyWrite(const TableRef& table, std::string_view key,
                                    const RowUpdate& update);

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_WRITES_H_
