#ifndef WIDETABLE_STORAGE_REPLICATION_APPLIER_H_
#define WIDETABLE_STORAGE_REPLICATION_APPLIER_H_

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "storage/replication/journal.h"

namespace widetable::internal {

// Commits the entries of other clusters. Each goes into the journal in the commit that applies it,
// so it is applied once, whatever fails. For one thread at a time.
class Applier {
 public:
  explicit Applier(SharedParts parts) : parts_(std::move(parts)) {}

  // `entries` are in order. It passes over those that it has, and returns whether there were
  // others.
  absl::StatusOr<bool> Apply(std::vector<JournalEntry> entries);
  // How much of the journal the last Apply had to search. See Repair.
  uint64_t bytes_searched() const { return bytes_searched_; }

 private:
  absl::Status ApplyInTurn(std::span<const JournalEntry> entries);
  absl::Status ApplyOutOfTurn(std::span<const JournalEntry> entries);
  absl::Status ApplyToCatalog(const JournalEntry& entry);
  absl::Status Commit(BatchBuilder& builder, std::span<const JournalEntry> entries,
                      absl::FunctionRef<absl::Status()> prepare);

  const SharedParts parts_;
  uint64_t bytes_searched_ = 0;
};

// Adds a mutation or a drop to a batch.
absl::Status AddChange(BatchBuilder& builder, std::string_view table, const ChangeRecord& record);

// FailedPrecondition if a peer's `time` is so far ahead that it must come from a wrong clock. Such
// a time would expire cells here for good.
absl::Status CheckNotAhead(const CommitClock& clock, Timestamp time);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_REPLICATION_APPLIER_H_
