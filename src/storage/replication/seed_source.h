#ifndef WIDETABLE_STORAGE_REPLICATION_SEED_SOURCE_H_
#define WIDETABLE_STORAGE_REPLICATION_SEED_SOURCE_H_

#include <cstdint>
#include <map>
#include <memory>

#include "absl/status/status.h"
#include "common/base/mutex.h"
#include "storage/replication/journal.h"
#include "storage/replication/messages.h"

namespace widetable::internal {

// The leader's side of seeding. It keeps a snapshot for each cluster that joins, and hands out its
// rows from any place, so the joiner can resume for as long as this process lives. Thread-safe.
class SeedSource {
 public:
  bool HasSnapshot(Origin joiner) const;
  // `journal` is the snapshot, and must be durable.
  absl::Status AddSnapshot(Origin joiner, uint64_t id, Journal journal);
  // Fills in the rows that follow the request's cursor, or the first if that is of another
  // snapshot.
  absl::Status Answer(const PeerRequest& request, PeerAnswer& answer);

  void Release(Origin joiner);
  void ReleaseAll();
  // Call it once a second. It releases the snapshots of former members, and those that have not
  // been used for an hour.
  void ReleaseIdle(const Membership& membership);

 private:
  class Seed;

  mutable Mutex mutex_;
  std::map<Origin, std::shared_ptr<Seed>> seeds_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_REPLICATION_SEED_SOURCE_H_
