#include "cloud/server/idempotency.h"

#include <chrono>
#include <string>

#include "cloud/wire/times.h"
#include "common/api/backend.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/base/status.h"
#include "common/model/access.h"

namespace widetable::server {
namespace {

constexpr internal::CatalogKey kTokenTable = {"@tokens", internal::TableRole::kSharedState};
constexpr std::string_view kTokenFamily = "t";

// As long as Bigtable promises. A token is kept for longer, since the client's clock may be ahead.
constexpr std::chrono::minutes kProtection(15);
constexpr std::chrono::minutes kTokenLifetime(30);

absl::Status CheckIdempotency(const wire::v2::Idempotency& idempotency) {
  constexpr size_t kShortest = 8;
  constexpr size_t kLongest = 1024;
  if (const size_t size = idempotency.token().size(); size < kShortest || size > kLongest)
    return internal::InvalidArgument("an idempotency token has %d to %d bytes, not %d", kShortest,
                                     kLongest, size);
  WT_ASSIGN_OR_RETURN(const Timestamp start, wire::FromWire(idempotency.start_time()));
  if (start == Timestamp() || Now() - start <= kProtection) return absl::OkStatus();
  return internal::OutcomeUnknown(
      internal::FailedPrecondition("the write was first sent more than %d minutes ago, so the "
                                   "server cannot tell whether it has applied it",
                                   kProtection.count()));
}

Mutation TokenCell() { return Mutation().Set(kTokenFamily, "", ""); }

}  // namespace

absl::Status IdempotentWriter::Apply(const Table& table, std::string_view key,
                                     const Mutation& mutation,
                                     const wire::v2::Idempotency& idempotency,
                                     const TransactionOptions& options) {
  WT_RETURN_IF_ERROR(CheckIdempotency(idempotency));
  WT_ASSIGN_OR_RETURN(const Table tokens, Tokens());
  // A token counts for one row, so that nobody can spoil the write of another.
  std::string name = idempotency.token();
  internal::AppendFixed(name, internal::Hash(table.name()));
  internal::AppendFixed(name, internal::Hash(key));
  return database_.RunTransaction(
      [&](Transaction& transaction) -> absl::Status {
        WT_ASSIGN_OR_RETURN(const Row seen, transaction.ReadRow(tokens, name));
        if (seen.empty()) WT_RETURN_IF_ERROR(transaction.Apply(table, key, mutation));
        // A repeat writes too, so that its sync covers the first attempt.
        return transaction.Apply(tokens, name, TokenCell());
      },
      options);
}

absl::Status IdempotentWriter::Sync() {
  WT_ASSIGN_OR_RETURN(const Table tokens, Tokens());
  return tokens.Apply("sync", TokenCell(), {.sync = true});
}

absl::StatusOr<Table> IdempotentWriter::Tokens() {
  internal::DatabaseBackend& backend = internal::Access::BackendOf(database_);
  if (absl::StatusOr<Table> tokens = backend.OpenTable(kTokenTable); tokens.ok()) return tokens;
  const GcRule gc = GcRule::Union({GcRule::MaxVersions(1), GcRule::MaxAge(kTokenLifetime)});
  return backend.EnsureTable(kTokenTable, {.families = {{std::string(kTokenFamily), gc}}});
}

}  // namespace widetable::server
