// Who joins, who leaves and who leads.
#ifndef WIDETABLE_STORAGE_REPLICATION_ROSTER_CHANGES_H_
#define WIDETABLE_STORAGE_REPLICATION_ROSTER_CHANGES_H_

#include <string_view>

#include "absl/status/status.h"
#include "storage/replication/journal.h"

namespace widetable::internal {

// The state that an active member must take on hearing a peer's roster of the same group.
// `positions` are its own.
Membership::State Judge(const Membership& own, const Positions& positions, const Roster& heard);

// Each of these commits a roster, with an entry that takes it to the other clusters.

// It takes the place of any member with the same name. The commit is after `time`.
absl::Status Admit(const SharedParts& parts, const Member& joiner, Timestamp time);
absl::Status Expel(const SharedParts& parts, std::string_view name);
// No entry may be applied meanwhile.
absl::Status TakeLead(const SharedParts& parts);

// Commits an entry without changes, which tells the peers that nothing earlier is still to come.
absl::Status WriteHeartbeat(const SharedParts& parts, Timestamp least_time = kFirstTime);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_REPLICATION_ROSTER_CHANGES_H_
