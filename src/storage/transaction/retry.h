#ifndef WIDETABLE_STORAGE_TRANSACTION_RETRY_H_
#define WIDETABLE_STORAGE_TRANSACTION_RETRY_H_

#include <functional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "storage/backfill/database_parts.h"
#include "widetable/transaction.h"

namespace widetable::internal {

absl::StatusOr<Transaction> BeginTransaction(SharedParts parts);

// Database::RunTransaction.
//
// Most conflicts are gone by the next attempt, so the first retries are as optimistic as the first
// attempt. A transaction that keeps losing, or that loses much work each time, then takes a range
// lock on all that its attempts have read. If even that is not enough, because each attempt reads
// other rows, it locks their whole tables. Only an older transaction can then abort it by writing,
// and there are only so many of those. No lock helps against expiry or a schema change, so after
// such an abort it starts again without one.
absl::Status RunTransaction(const SharedParts& parts,
                            const std::function<absl::Status(Transaction&)>& function,
                            const TransactionOptions& options);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_TRANSACTION_RETRY_H_
