// Answering a member that asks for entries.
#ifndef WIDETABLE_STORAGE_REPLICATION_SHIPPER_H_
#define WIDETABLE_STORAGE_REPLICATION_SHIPPER_H_

#include <chrono>
#include <stop_token>

#include "absl/status/statusor.h"
#include "storage/changes/signal.h"
#include "storage/replication/journal.h"
#include "storage/replication/messages.h"

namespace widetable::internal {

// Whether the sender of a pull has entries of this cluster that it lacks itself. Its directory is
// then an old copy, since only durable entries are shipped.
absl::StatusOr<bool> HasLostOwnEntries(const Journal& journal, const PeerRequest& pull);

// Fills in the entries that the sender of a pull lacks, of all origins and in the order of their
// ids. So an entry never arrives before one that its origin had when it made it.
//
// If there are none, it waits for up to `patience`. It makes the entries durable before it returns.
absl::Status ShipEntries(const SharedParts& parts, ChangeSignal& signal, const PeerRequest& pull,
                         std::chrono::milliseconds patience, const std::stop_token& stop,
                         PeerAnswer& answer);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_REPLICATION_SHIPPER_H_
