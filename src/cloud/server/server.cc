// Puts the parts together. A connection goes from the Listener to a Transport, and its calls from
// there to the Dispatcher.

#include "widetable/server.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "cloud/server/access.h"
#include "cloud/server/call.h"
#include "cloud/server/cluster.h"
#include "cloud/server/dispatcher.h"
#include "cloud/server/instances.h"
#include "cloud/server/listener.h"
#include "cloud/server/metrics.h"
#include "cloud/server/peer_user.h"
#include "cloud/server/served.h"
#include "cloud/server/socket.h"
#include "cloud/server/transport.h"
#include "common/base/mutex.h"
#include "common/base/out_of_memory.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::server {
namespace {

void RefuseOtherUser(const std::shared_ptr<Call>& call) {
  call->Finish(absl::PermissionDeniedError(
      "without a token, this server serves only its own user and root, and the connection is not "
      "known to be theirs; start it with a token, or with the option \"insecure\""));
}

}  // namespace

class Server::Running {
 public:
  Running(std::unique_ptr<Listener> listener, std::unique_ptr<Cluster> cluster,
          std::unique_ptr<Instances> instances, const Database& database, const Endpoint& endpoint,
          const ServerOptions& options)
      : port_(listener->port()),
        address_(internal::Sprintf("%s:%d", endpoint.host, port_)),
        drain_time_(options.drain_time),
        services_(database, std::move(cluster), std::move(instances), options),
        dispatcher_(services_, options,
                    [this](size_t threads) { return transport_->ReserveThreads(threads); }),
        listener_(std::move(listener)) {}
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { Stop(); }

  absl::Status Start(const ServerOptions& options) {
    // The other primaries could not create it when they first need it.
    if (options.cluster) services_.idempotent.Tokens().IgnoreError();
    WT_ASSIGN_OR_RETURN(transport_, Transport::Start(options, [this](std::shared_ptr<Call> call) {
                          dispatcher_.Dispatch(std::move(call));
                        }));
    if (!HasTokens(options) && !options.insecure) {
      WT_ASSIGN_OR_RETURN(refusing_transport_, Transport::Start(options, RefuseOtherUser));
    }
    const internal::MutexLock lock(mutex_);
    sweeper_ = std::jthread([this](const std::stop_token& stop) {
      do {
        internal::CatchOutOfMemory([this] { return services_.backups.Sweep(); }).IgnoreError();
      } while (internal::SleepUntil(Clock::now() + std::chrono::minutes(1), stop));
    });
    listener_->Start([this](Socket connection) {
      const bool refused = refusing_transport_ != nullptr && !IsFromOwnUser(connection);
      (refused ? refusing_transport_ : transport_)->Serve(std::move(connection));
    });
    return absl::OkStatus();
  }

  // gRPC is shut down only once no client can hear it, because it answers CANCELLED to the calls
  // that it then finds. Until then they are answered UNAVAILABLE, or lose their connection.
  void Stop() {
    constexpr std::chrono::milliseconds kLeastTimeToSend(200);
    const internal::MutexLock lock(mutex_);
    if (listener_ == nullptr) return;
    const Clock::time_point deadline = Clock::now() + drain_time_;
    listener_->StopAccepting();
    for (Transport* transport : {transport_.get(), refusing_transport_.get()}) {
      if (transport != nullptr) transport->ReportStopping();
    }
    dispatcher_.Drain(deadline);
    listener_->Disconnect(std::max(deadline, Clock::now() + kLeastTimeToSend));
    listener_.reset();
    refusing_transport_.reset();
    transport_.reset();
    sweeper_ = {};
    if (services_.cluster != nullptr) services_.cluster->Stop();
    services_.operations.Stop();
    services_.sessions.EndAll();
  }

  absl::StatusOr<std::string> GetMetrics() const {
    WT_ASSIGN_OR_RETURN(const Statistics statistics, services_.database.GetStatistics());
    const absl::StatusOr<ReplicationStatus> clusters =
        widetable::GetReplicationStatus(services_.database);
    std::string text =
        ToPrometheusText(statistics) + (clusters.ok() ? ReplicationMetrics(*clusters) : "");
    if (!clusters.ok() || clusters->state != ReplicationStatus::State::kJoining) {
      WT_ASSIGN_OR_RETURN(const std::string indexes, IndexMetrics(services_.database));
      text += indexes;
    }
    return text + dispatcher_.metrics().ToText();
  }

  std::string_view address() const { return address_; }
  int port() const { return port_; }

 private:
  const int port_;
  const std::string address_;
  const std::chrono::milliseconds drain_time_;
  Services services_;
  Dispatcher dispatcher_;
  std::unique_ptr<Transport> transport_;
  // For the connections of other users, if they are not served. The user is judged once for each
  // connection, and none of its calls can then reach the dispatcher. Health checks still work.
  std::unique_ptr<Transport> refusing_transport_;
  internal::Mutex mutex_;
  std::unique_ptr<Listener> listener_ ABSL_GUARDED_BY(mutex_);  // Null once stopped.
  std::jthread sweeper_ ABSL_GUARDED_BY(mutex_);
};

absl::StatusOr<Server> Server::Start(const Database& database, const ServerOptions& options) {
  WT_ASSIGN_OR_RETURN(const Endpoint endpoint, CheckOptions(options));
  WT_ASSIGN_OR_RETURN(std::unique_ptr<Listener> listener, Listener::Bind(endpoint));
  WT_ASSIGN_OR_RETURN(std::unique_ptr<Cluster> cluster, Cluster::Start(database, options));
  WT_ASSIGN_OR_RETURN(std::unique_ptr<Instances> instances,
                      Instances::Open(database, options.instance));
  auto running = std::make_unique<Running>(std::move(listener), std::move(cluster),
                                           std::move(instances), database, endpoint, options);
  WT_RETURN_IF_ERROR(running->Start(options));
  return Server(std::move(running));
}

Server::Server(std::unique_ptr<Running> running) : running_(std::move(running)) {}
Server::Server(Server&& other) noexcept = default;
Server& Server::operator=(Server&& other) noexcept = default;
Server::~Server() = default;

std::string_view Server::address() const { return running_->address(); }
int Server::port() const { return running_->port(); }
absl::StatusOr<std::string> Server::GetMetrics() const {
  return internal::CatchOutOfMemory([this] { return running_->GetMetrics(); });
}
void Server::Stop() { running_->Stop(); }

}  // namespace widetable::server
