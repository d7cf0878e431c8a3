// Snapshots and transactions at a widetable server.
#ifndef WIDETABLE_CLOUD_REMOTE_SESSIONS_H_
#define WIDETABLE_CLOUD_REMOTE_SESSIONS_H_

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "cloud/remote/table_ref.h"
#include "common/api/backend.h"

namespace widetable::remote {

// Each is as Database's call of the same name.
absl::StatusOr<Snapshot> TakeSnapshot(const std::shared_ptr<Client>& client);
absl::StatusOr<Transaction> BeginTransaction(const std::shared_ptr<Client>& client);
absl::Status RunTransaction(const std::shared_ptr<Client>& client,
                            const std::function<absl::Status(Transaction&)>& function,
                            const TransactionOptions& options);

// InvalidArgument unless it was made with `client`.
absl::StatusOr<std::shared_ptr<Session>> SessionOf(const Client& client,
                                                   internal::SnapshotBackend& snapshot);
absl::StatusOr<std::shared_ptr<Session>> SessionOf(const Client& client,
                                                   internal::TransactionBackend& transaction);

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_SESSIONS_H_
