// The joiner's side of seeding.
#ifndef WIDETABLE_STORAGE_REPLICATION_SEEDING_H_
#define WIDETABLE_STORAGE_REPLICATION_SEEDING_H_

#include "absl/status/statusor.h"
#include "storage/replication/journal.h"
#include "storage/replication/messages.h"

namespace widetable::internal {

// Where seeding goes on. It is stored in the commit that has the rows before it.
absl::StatusOr<SeedCursor> ReadSeedCursor(const Journal& journal);

// For a cluster in the state kSeeding. Takes in an answer of the kind kSeed, and returns whether it
// was the next. The start of another snapshot first empties the database, and the end of one makes
// the cluster active. Every step can be repeated after a crash.
absl::StatusOr<bool> AcceptSeed(const SharedParts& parts, const PeerAnswer& answer);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_REPLICATION_SEEDING_H_
