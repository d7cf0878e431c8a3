#include "cloud/remote/router.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <string>
#include <utility>

#include "cloud/remote/attempts.h"
#include "common/base/hash.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::remote {
namespace {

// Holds the number of the only cluster to which a call may be sent again.
constexpr char kClusterCookie[] = "widetable-cluster";

}  // namespace

class Router::WatchedCall final : public Call {
 public:
  WatchedCall(Router& router, const Route& route, bool pins, std::unique_ptr<Call> call)
      : router_(router), route_(route), pins_(pins), call_(std::move(call)) {}

  bool Read(Message& response, Deadline deadline) override {
    if (call_->Read(response, deadline)) return true;
    if (absl::IsUnavailable(status()) || absl::IsDeadlineExceeded(status()))
      router_.NoteFailure(route_);
    return false;
  }
  const absl::Status& status() const override { return call_->status(); }
  void TakeCookies(Cookies& cookies) const override {
    call_->TakeCookies(cookies);
    if (pins_ && !InvitesRetry(status())) cookies[kClusterCookie] = std::to_string(route_.cluster);
  }
  void Cancel() override { call_->Cancel(); }

 private:
  Router& router_;
  const Route route_;
  const bool pins_;
  const std::unique_ptr<Call> call_;
};

absl::Status Router::Open(const Address& address, size_t connections, Pings pings) {
  address_ = &address;
  const char* const emulator = std::getenv("BIGTABLE_EMULATOR_HOST");
  const auto open = [&](const char* googles) -> absl::StatusOr<std::unique_ptr<Channel>> {
    if (address.is_native()) {
      const std::string target = "dns:///" + address.hosts[clusters_.size() - 1];
      return address.tls ? TlsChannel(target, address.ca_certificates, pings)
                         : PlainChannel(target, pings);
    }
    if (emulator != nullptr && *emulator != '\0') return PlainChannel(emulator);
    return GoogleChannel(googles);
  };
  do {
    Cluster& cluster = clusters_.emplace_back();
    WT_ASSIGN_OR_RETURN(cluster.admin, open("bigtableadmin.googleapis.com:443"));
    cluster.data.resize(connections);
    for (std::unique_ptr<Channel>& channel : cluster.data) {
      WT_ASSIGN_OR_RETURN(channel, open("bigtable.googleapis.com:443"));
    }
  } while (clusters_.size() < address.hosts.size());
  return absl::OkStatus();
}

// By rendezvous hashing, so that all clients agree, in whatever order they name the clusters.
std::optional<size_t> Router::HomeOf(std::string_view key) const {
  if (!address_->row_affinity) return std::nullopt;
  const std::vector<std::string>& hosts = address_->hosts;
  const auto weight = [key](const std::string& host) {
    return internal::Hash(std::string(key).append(host));
  };
  return std::ranges::max_element(hosts, {}, weight) - hosts.begin();
}

std::optional<Router::Role> Router::RoleFor(const Rpc& rpc) const {
  constexpr std::string_view kReads[] = {
      "ReadRows",   "SampleRowKeys", "QueryIndex",          "GetSchema",
      "ListTables", "ListIndexes",   "GetReplicationStatus"};
  if (address_->routing == Address::Routing::kDirect) return std::nullopt;
  if (address_->routing == Address::Routing::kOneCluster || !rpc.session.empty())
    return Role::kLeader;
  if (rpc.method == "MutateRow" || rpc.method == "MutateRows") return Role::kPrimary;
  return std::ranges::count(kReads, rpc.method) > 0 ? Role::kMember : Role::kLeader;
}

size_t Router::Pick(const Rpc& rpc, Role role) const {
  constexpr std::chrono::seconds kAwayFromHome(5);
  const auto last_failure = [role](const Cluster& cluster) {
    return cluster.last_failure[static_cast<size_t>(role)].load();
  };
  if (rpc.home && role != Role::kLeader &&
      last_failure(clusters_[*rpc.home]) + kAwayFromHome < Clock::now())
    return *rpc.home;
  return std::ranges::min_element(clusters_, {}, last_failure) - clusters_.begin();
}

void Router::NoteFailure(const Route& route) {
  if (route.role)
    clusters_[route.cluster].last_failure[static_cast<size_t>(*route.role)] = Clock::now();
}

absl::StatusOr<Router::Route> Router::Choose(const Rpc& rpc, const Cookies& cookies,
                                             Deadline connect_by) {
  // How often it looks for a stop request, or tries another cluster.
  constexpr std::chrono::milliseconds kPatience{200};
  const bool admin =
      rpc.service == Rpc::Service::kAdmin || rpc.service == Rpc::Service::kOperations;
  const size_t turn = admin ? 0 : turn_++;
  const auto pinned = cookies.find(kClusterCookie);
  for (Route route{.role = RoleFor(rpc)};; NoteFailure(route)) {
    if (route.role)
      route.cluster = pinned != cookies.end() ? std::stoul(pinned->second) : Pick(rpc, *route.role);
    Cluster& cluster = clusters_[route.cluster];
    route.channel = admin ? cluster.admin.get() : cluster.data[turn % cluster.data.size()].get();
    if (route.channel->AwaitConnection(std::min(connect_by, Clock::now() + kPatience)))
      return route;
    if (rpc.stop.stop_requested()) return internal::ReaderStopped();
    if (Clock::now() >= connect_by) {
      return absl::UnavailableError(internal::Sprintf("could not connect to %s within the timeout",
                                                      internal::Quote(route.channel->host())));
    }
  }
}

std::unique_ptr<Call> Router::Watch(const Route& route, const Rpc& rpc,
                                    std::unique_ptr<Call> call) {
  if (clusters_.size() == 1) return call;
  // Another primary, even a new leader, may not have the token yet, and would then count the write
  // a second time.
  return std::make_unique<WatchedCall>(*this, route, /*pins=*/rpc.has_token, std::move(call));
}

}  // namespace widetable::remote
