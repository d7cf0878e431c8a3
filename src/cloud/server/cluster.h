#ifndef WIDETABLE_CLOUD_SERVER_CLUSTER_H_
#define WIDETABLE_CLOUD_SERVER_CLUSTER_H_

#include <chrono>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/api/replica.h"
#include "common/base/mutex.h"
#include "widetable/database.h"
#include "widetable/server.h"

namespace widetable::server {

// Drives the database's Replica: it has a thread for each peer, which asks that peer for what is
// new, and two for the work that is due by the clock. Thread-safe.
class Cluster {
 public:
  // Null if `options` name no cluster. They have been checked. Before it returns, it asks the peers
  // whether this cluster has been replaced, so that an old primary takes no writes in vain.
  static absl::StatusOr<std::unique_ptr<Cluster>> Start(const Database& database,
                                                        const ServerOptions& options);

  Cluster(const Database& database, ClusterOptions options);
  ~Cluster();
  // Returns once its threads have ended. For one thread at a time.
  void Stop();

  // A token for every write that any cluster has taken so far. It is empty if one does not answer.
  absl::StatusOr<std::string> MakeConsistencyToken(const std::stop_token& stop);
  // An empty token stands for the writes up to this call.
  absl::StatusOr<bool> IsConsistent(std::string token, const std::stop_token& stop);

 private:
  struct Link;

  absl::StatusOr<std::string> Ask(const Link& link, std::string request,
                                  std::chrono::milliseconds timeout, const std::stop_token& stop);
  // The answers of the peers that can be reached.
  absl::StatusOr<std::vector<std::string>> Probe(const std::stop_token& stop);
  absl::Status CheckNoPeerHasGroup() const;
  void Pull(const Link& link, const std::stop_token& stop);
  void KeepTime(const std::stop_token& stop);
  absl::Status FollowIndexes(const std::stop_token& stop);
  // Passes on a failure, unless it is as the last one of that work.
  void Report(const std::string& work, const absl::Status& status);

  const Database database_;
  const ClusterOptions options_;
  internal::Replica& replica_;
  std::vector<Link> links_;
  internal::Mutex mutex_;
  std::map<std::string, absl::StatusCode> failures_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::jthread> threads_;
};

// The InvalidArgument, if any, for ServerOptions::cluster.
absl::Status CheckClusterOptions(const ServerOptions& options);

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_CLUSTER_H_
