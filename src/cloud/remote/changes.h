// Table::ReadChanges, as calls of the service. `options` have been checked.
#ifndef WIDETABLE_CLOUD_REMOTE_CHANGES_H_
#define WIDETABLE_CLOUD_REMOTE_CHANGES_H_

#include <memory>

#include "absl/status/statusor.h"
#include "cloud/remote/table_ref.h"
#include "common/api/backend.h"
#include "widetable/changes.h"

namespace widetable::remote {

// At a widetable server. In native_changes.cc.
absl::StatusOr<ChangeToken> CurrentChangeToken(const TableRef& table);
absl::StatusOr<std::unique_ptr<internal::RecordStream>> ReadNativeChanges(const TableRef& table,
                                                                          ChangeOptions options);

// With Bigtable's protocol. In partition_merger.cc.
absl::StatusOr<std::unique_ptr<internal::RecordStream>> ReadChangeStream(
    const TableRef& table, const ChangeOptions& options);

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_CHANGES_H_
