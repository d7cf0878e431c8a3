#ifndef WIDETABLE_STORAGE_REPLICATION_PEER_PROGRESS_H_
#define WIDETABLE_STORAGE_REPLICATION_PEER_PROGRESS_H_

#include <cstdint>
#include <map>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/mutex.h"
#include "storage/replication/journal.h"

namespace widetable::internal {

// A member that may still pass on entries which were made before the present roster, or null.
absl::StatusOr<const Member*> FindUnheard(const Journal& journal);

// Knows which entries the other clusters have, and so which the journal must keep. It is only in
// memory: after a restart everything is kept until they have asked again. Thread-safe.
//
// Only the leader is sure to know every member. So it alone works out what all of them have, which
// is called the floor, and the others learn that from its answers.
class PeerProgress {
 public:
  void NoteAcknowledged(Origin member, const Positions& positions);
  void NoteSecond();
  // Whether it has acknowledged anything in the last few seconds.
  bool IsAlive(Origin member) const;
  void NoteFloor(const Positions& floor);
  Positions floor() const;
  // For a cluster that starts afresh.
  void Forget();

  // Drops the entries that no member can need any more. For one thread at a time.
  absl::Status Trim(const SharedParts& parts, const Journal& journal);

  // The time of the oldest entry that `member` is not known to have, if there is one.
  absl::StatusOr<std::optional<Timestamp>> OldestMissing(const Journal& journal,
                                                         Origin member) const;
  // A member for whose sake the journal keeps more than `bytes`, or null.
  absl::StatusOr<const Member*> FindLaggard(const Journal& journal, uint64_t bytes) const;

 private:
  Positions Acknowledged(Origin member) const;

  mutable Mutex mutex_;
  std::map<Origin, Positions> acknowledged_ ABSL_GUARDED_BY(mutex_);
  std::map<Origin, int> silent_seconds_ ABSL_GUARDED_BY(mutex_);  // Only of those that are alive.
  Positions floor_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_REPLICATION_PEER_PROGRESS_H_
