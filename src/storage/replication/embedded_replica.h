#ifndef WIDETABLE_STORAGE_REPLICATION_EMBEDDED_REPLICA_H_
#define WIDETABLE_STORAGE_REPLICATION_EMBEDDED_REPLICA_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "common/api/replica.h"
#include "common/base/mutex.h"
#include "storage/changes/signal.h"
#include "storage/file/directory.h"
#include "storage/replication/applier.h"
#include "storage/replication/journal.h"
#include "storage/replication/messages.h"
#include "storage/replication/peer_progress.h"
#include "storage/replication/seed_source.h"

namespace widetable::internal {

// Takes a cluster through its states, and hands each message to the part that deals with it.
//
//   kSeeding  ->  kActive   The leader has sent all of a snapshot.
//   kActive   ->  kDeposed  Another has been promoted, and this was the leader or is ahead of that
//                           one. Or its directory proves to be an old copy.
//   kActive   ->  kRemoved  The leader no longer lists it.
//   kRemoved  ->  kDeposed  It is started with `join`.
//   kDeposed  ->  kSeeding  The leader has answered, and the entries that it lacks are saved.
//
// Invariants:
//   - Only durable entries are shipped or acknowledged, so no crash takes back what a peer knows
//   of.
//   - A cluster takes a new origin whenever it is to be seeded, so an origin has one history.
//   - Entries are taken only from a member whose history, up to this cluster's, is the same.
class EmbeddedReplica final : public Replica {
 public:
  // `signal` and `directory` belong to the database that `parts` keeps alive.
  EmbeddedReplica(SharedParts parts, ChangeSignal& signal, const Directory& directory)
      : parts_(std::move(parts)), signal_(signal), directory_(directory) {}

  absl::StatusOr<ReplicationStatus> GetStatus() override;
  absl::Status Promote() override;
  absl::Status Remove(std::string_view name) override;
  absl::Status Leave() override;

  absl::Status Start(ReplicaOptions options) override;
  absl::StatusOr<std::string> MakeRequest() override;
  absl::StatusOr<std::string> MakeProbe() override;
  absl::StatusOr<std::string> Answer(std::string_view message, std::chrono::milliseconds patience,
                                     const std::stop_token& stop) override;
  absl::StatusOr<bool> Accept(std::string_view message) override;
  bool IsFromLeader(std::string_view message) override;
  absl::Status Beat() override;
  absl::Status Trim() override;
  absl::StatusOr<std::string> MakeConsistencyToken(std::span<const std::string> answers) override;
  absl::StatusOr<bool> IsConsistent(std::string_view token,
                                    std::span<const std::string> answers) override;
  absl::Status CheckRole(Role role) override;

 private:
  using State = Membership::State;

  absl::Status Found() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Store(const Membership& membership) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Leaves the state kActive, if the cluster is still in it.
  absl::Status StepDown(State state, const Roster& heard) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Hear(const PeerRequest& request) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status TakeSnapshotFor(const PeerRequest& request) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::StatusOr<bool> AwaitsOthers(const Member& joiner) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status CheckJoiner(const Roster& roster, const PeerRequest& request)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<bool> AcceptAsMember(const PeerAnswer& answer)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<bool> AcceptAsJoiner(const PeerAnswer& answer)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status BoundJournal(const Journal& journal) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  uint64_t NewId() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Tell(const std::string& message) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const SharedParts parts_;
  ChangeSignal& signal_;
  const Directory& directory_;
  PeerProgress progress_;
  SeedSource seeds_;
  std::atomic<uint64_t> answer_bytes_ = 0;  // What the next request asks for.

  // Held while entries are applied or the membership changes. It comes before the commit lock.
  Mutex mutex_;
  ReplicaOptions options_ ABSL_GUARDED_BY(mutex_);
  Applier applier_ ABSL_GUARDED_BY(mutex_){parts_};
  Origin awaited_ ABSL_GUARDED_BY(mutex_){};  // The last member that has held up a seeding.
  Roster heard_ ABSL_GUARDED_BY(mutex_);      // While it joins: the latest that any peer has sent.
  Positions floor_at_flush_ ABSL_GUARDED_BY(mutex_);
  uint64_t beats_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_REPLICATION_EMBEDDED_REPLICA_H_
