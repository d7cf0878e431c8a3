#ifndef WIDETABLE_CLOUD_SERVER_SERVED_H_
#define WIDETABLE_CLOUD_SERVER_SERVED_H_

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "cloud/server/backups.h"
#include "cloud/server/cluster.h"
#include "cloud/server/idempotency.h"
#include "cloud/server/instances.h"
#include "cloud/server/operations.h"
#include "cloud/server/policy.h"
#include "cloud/server/sessions.h"
#include "common/model/value_memory.h"
#include "widetable/database.h"
#include "widetable/replication.h"
#include "widetable/server.h"

namespace widetable::server {

// What all the calls of a server share.
struct Services {
  Services(const Database& served, std::unique_ptr<Cluster> started,
           std::unique_ptr<Instances> opened, const ServerOptions& options)
      : database(served),
        write(options.write),
        policy(options),
        cluster(std::move(started)),
        instances(std::move(opened)),
        sessions(10 * options.stall_timeout, options.memory_budget),
        idempotent(served),
        backups(served) {}

  const Database database;
  const WriteOptions write;
  const Policy policy;
  const std::unique_ptr<Cluster> cluster;  // Null without replication.
  const std::unique_ptr<Instances> instances;
  Sessions sessions;
  IdempotentWriter idempotent;
  Backups backups;
  Operations operations;  // Last, since its threads use the others.
};

// What one call works on.
struct Served {
  Instances::Names instances() const {
    return {*services.instances,
            {.may_choose_owner = principal.Writes(), .literal = !role.empty()}};
  }
  absl::Status CheckAdministersAll() const {
    return principal.Check(Grant::Right::kAdminister, Principal::kAllTables);
  }
  // Unavailable, with a request to try again, unless this cluster has the role that the call needs.
  absl::Status CheckRole() const;
  // After a change of schema: gives the other clusters a moment to get it, since the client's next
  // call may go to one of them.
  void AwaitPeers() const {
    if (services.cluster != nullptr) services.cluster->IsConsistent("", stop).IgnoreError();
  }
  // Without replication there is one cluster, which is called "local".
  ReplicationStatus Clusters() const;
  // The stored name of the table that a request names in full, if the caller administers it.
  absl::StatusOr<std::string> AdministeredName(std::string_view name) const;
  absl::StatusOr<Table> AdministeredTable(std::string_view name) const;

  Services& services;
  const Principal& principal;
  // From the call's headers. Each may be empty.
  std::string_view session_id;
  std::string_view features;
  std::string_view role;
  WriteOptions write;
  size_t request_bytes = 0;
  // Stopped when the client leaves, the deadline passes or the server ends the call. The call then
  // returns Cancelled.
  std::stop_token stop;
  internal::ValueMemory& value_memory;
};

// Where a call sends a stream of responses.
template <class Response>
class Stream {
 public:
  // Waits until the client has room for it. Returns false if the call was stopped.
  virtual bool Send(const Response& response) = 0;
  // Sends the last response in one packet with the call's status.
  virtual void SendLast(const Response& response) = 0;

 protected:
  ~Stream() = default;
};

inline absl::Status CallStopped() { return absl::CancelledError("the call was stopped"); }

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_SERVED_H_
