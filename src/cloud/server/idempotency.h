#ifndef WIDETABLE_CLOUD_SERVER_IDEMPOTENCY_H_
#define WIDETABLE_CLOUD_SERVER_IDEMPOTENCY_H_

#include <optional>
#include <stop_token>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/wire/messages.h"
#include "common/base/mutex.h"
#include "widetable/database.h"
#include "widetable/table.h"

namespace widetable::server {

// Applies a write that carries a token only once, however often it is sent. The token is stored in
// the write's own commit, so that holds across a crash too. Thread-safe.
class IdempotentWriter {
 public:
  explicit IdempotentWriter(Database database) : database_(std::move(database)) {}

  absl::Status Apply(const Table& table, std::string_view key, const Mutation& mutation,
                     const wire::v2::Idempotency& idempotency, const TransactionOptions& options);
  // Makes all earlier writes survive a power cut.
  absl::Status Sync();

 private:
  absl::StatusOr<Table> Tokens();

  const Database database_;
  internal::Mutex mutex_;
  std::optional<Table> tokens_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_IDEMPOTENCY_H_
