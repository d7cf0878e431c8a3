#ifndef WIDETABLE_TESTS_SUPPORT_SIMULATED_CLUSTER_H_
#define WIDETABLE_TESTS_SUPPORT_SIMULATED_CLUSTER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/api/backend.h"
#include "common/api/replica.h"
#include "common/model/access.h"
#include "storage/replication/messages.h"
#include "support/simulated_machine.h"
#include "support/status_matchers.h"
#include "widetable/replication.h"

namespace widetable::test {

// A cluster on a simulated machine. The test carries its messages.
class SimulatedCluster {
 public:
  explicit SimulatedCluster(internal::ReplicaOptions start, SimulatedMachine on = {})
      : machine(std::move(on)), options(std::move(start)) {
    options.on_note = [this](std::string_view message) { said.append(message).append("\n"); };
    Restart(machine);
  }
  SimulatedCluster(const SimulatedCluster&) = delete;
  SimulatedCluster& operator=(const SimulatedCluster&) = delete;

  // Goes on with the disk of `next`.
  void Restart(SimulatedMachine next) {
    database_.reset();
    machine = std::move(next);
    database_ = Must(machine.Open());
    Must(replica().Start(options));
  }

  const Database& database() const { return *database_; }
  internal::Replica& replica() const { return *internal::Access::BackendOf(*database_).replica(); }
  Table table(std::string_view name = "t") const { return Must(database_->OpenTable(name)); }
  ReplicationStatus status() const { return Must(GetReplicationStatus(*database_)); }
  bool active() const { return status().state == ReplicationStatus::State::kActive; }

  std::string Answer(std::string_view request) const {
    return Must(replica().Answer(request, {}, {}));
  }
  // Its origin, roster and positions.
  internal::PeerAnswer Describe() const {
    return Must(internal::PeerAnswer::Parse(Answer(Must(replica().MakeProbe()))));
  }

  // One request and its answer. Returns whether that was of use.
  bool PullOnce(const SimulatedCluster& peer) const {
    const std::string request = Must(replica().MakeRequest());
    return !request.empty() && Must(replica().Accept(peer.Answer(request)));
  }
  void PullAll(const SimulatedCluster& peer) const {
    while (PullOnce(peer)) continue;
  }

  SimulatedMachine machine;
  internal::ReplicaOptions options;
  std::string said;

 private:
  std::optional<Database> database_;
};

inline std::string StoryOf(const std::vector<SimulatedCluster*>& clusters) {
  std::string story;
  for (const SimulatedCluster* cluster : clusters)
    story += cluster->options.name + ":\n" + cluster->said.substr(0, 2000);
  return story;
}

// Lets all talk until none has more to learn.
inline void Settle(const std::vector<SimulatedCluster*>& clusters) {
  int rounds = 0;
  for (bool advanced = true; std::exchange(advanced, false);) {
    if (++rounds == 2000)
      Must(absl::InternalError("the clusters do not come to rest\n" + StoryOf(clusters)));
    for (const SimulatedCluster* cluster : clusters) {
      for (const SimulatedCluster* peer : clusters)
        advanced |= peer != cluster && cluster->PullOnce(*peer);
    }
  }
}

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_SIMULATED_CLUSTER_H_
