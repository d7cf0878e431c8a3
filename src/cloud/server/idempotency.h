#ifndef WIDETABLE_CLOUD_SERVER_IDEMPOTENCY_H_
#define WIDETABLE_CLOUD_SERVER_IDEMPOTENCY_H_

#include <stop_token>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/wire/messages.h"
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
  // Creates the table of tokens if it is missing. Only the leader of a replicated database can.
  absl::StatusOr<Table> Tokens();

 private:
  const Database database_;
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_IDEMPOTENCY_H_
