#include "cloud/server/cluster.h"

#include <algorithm>
#include <functional>
#include <future>
#include <set>

#include "cloud/remote/client.h"
#include "cloud/remote/remote_indexes.h"
#include "cloud/server/clock.h"
#include "cloud/wire/messages.h"
#include "common/api/backend.h"
#include "common/base/out_of_memory.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/schema.h"
#include "widetable/index.h"
#include "widetable/limits.h"

namespace widetable::server {
namespace {

using internal::Quote;
using std::chrono::milliseconds;

constexpr milliseconds kPeerPause(100);
// How long a peer may take to connect, or to answer a probe.
constexpr milliseconds kPeerTimeout(2000);

std::pair<std::string, remote::ConnectOptions> AddressOf(const Peer& peer,
                                                         const ServerOptions& server) {
  remote::ConnectOptions options = {.timeout = kPeerTimeout, .connections = 1};
  if (peer.address.find("://") != std::string::npos) return {peer.address, options};
  options.token = server.token;
  options.ca_certificates = server.tls_certificate;
  return {"widetable://" + peer.address + (server.tls_certificate.empty() ? "?tls=off" : ""),
          options};
}

}  // namespace

struct Cluster::Link {
  std::string name;
  std::shared_ptr<remote::Client> client;
};

absl::Status CheckClusterOptions(const ServerOptions& options) {
  if (!options.cluster) return absl::OkStatus();
  const ClusterOptions& cluster = *options.cluster;
  WT_RETURN_IF_ERROR(
      internal::CheckName("cluster", cluster.name, kMaxTableNameBytes, "kMaxTableNameBytes"));
  if (cluster.max_backlog_bytes < 1 << 20)
    return internal::InvalidArgument("the greatest backlog must be at least 1 MiB");
  if ((cluster.join || cluster.standby) && cluster.peers.empty())
    return internal::InvalidArgument("a cluster that joins needs a peer");
  std::set<std::string_view> names = {cluster.name};
  for (const Peer& peer : cluster.peers) {
    WT_RETURN_IF_ERROR(
        internal::CheckName("cluster", peer.name, kMaxTableNameBytes, "kMaxTableNameBytes"));
    if (!names.insert(peer.name).second)
      return internal::InvalidArgument("two clusters are called %s", Quote(peer.name));
    const auto [url, connect] = AddressOf(peer, options);
    const absl::StatusOr<remote::Address> address = remote::Address::Parse(url, connect);
    if (!address.ok()) return internal::Explain("peer " + Quote(peer.name), address.status());
    if (!address->is_native() || address->routing != remote::Address::Routing::kDirect)
      return internal::InvalidArgument(
          "the address of peer %s must be that of one widetable server", Quote(peer.name));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Cluster>> Cluster::Start(const Database& database,
                                                        const ServerOptions& options) {
  internal::Replica* replica = internal::Access::BackendOf(database).replica();
  if (!options.cluster) {
    const absl::StatusOr<ReplicationStatus> status =
        replica != nullptr ? replica->GetStatus() : absl::NotFoundError("");
    if (!status.ok()) return nullptr;
    return internal::FailedPrecondition(
        "the database is cluster %s of a group; give that name and its peers, or run `widetable "
        "leave`",
        Quote(status->this_cluster));
  }
  if (replica == nullptr)
    return internal::FailedPrecondition("only an embedded database can be a cluster");
  const ClusterOptions& own = *options.cluster;
  auto cluster = std::make_unique<Cluster>(database, own);
  std::set<std::string> names;
  for (const Peer& peer : own.peers) {
    const auto [url, connect] = AddressOf(peer, options);
    WT_ASSIGN_OR_RETURN(auto client, remote::Client::Open(url, connect, remote::Pings::kOn));
    names.insert(peer.name);
    cluster->links_.push_back({peer.name, std::move(client)});
  }
  if (!own.join && !own.standby && !replica->GetStatus().ok())
    WT_RETURN_IF_ERROR(cluster->CheckNoPeerHasGroup());
  WT_RETURN_IF_ERROR(replica->Start(
      {own.name, own.join, own.standby, own.max_backlog_bytes, own.on_note, std::move(names)}));
  WT_ASSIGN_OR_RETURN(const ReplicationStatus status, replica->GetStatus());
  if (status.clusters.size() > 1 && replica->CheckRole(internal::Replica::Role::kPrimary).ok()) {
    WT_ASSIGN_OR_RETURN(const std::vector<std::string> answers, cluster->Probe({}));
    for (const std::string& answer : answers)
      replica->Accept(answer).IgnoreError();  // Pull reports errors.
  }
  Cluster* const self = cluster.get();
  for (const Link& link : self->links_)
    self->threads_.emplace_back(
        [self, &link](const std::stop_token& stop) { self->Pull(link, stop); });
  self->threads_.emplace_back([self](const std::stop_token& stop) { self->KeepTime(stop); });
  self->threads_.emplace_back([self](const std::stop_token& stop) {
    do {
      const absl::Status followed =
          internal::CatchOutOfMemory([&] { return self->FollowIndexes(stop); });
      if (!stop.stop_requested()) self->Report("keeping the leader's indexes", followed);
    } while (internal::SleepUntil(Clock::now() + std::chrono::seconds(1), stop));
  });
  return cluster;
}

Cluster::Cluster(const Database& database, ClusterOptions options)
    : database_(database),
      options_(std::move(options)),
      replica_(*internal::Access::BackendOf(database).replica()) {}

Cluster::~Cluster() { Stop(); }

void Cluster::Stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
}

absl::StatusOr<std::string> Cluster::Ask(const Link& link, std::string request,
                                         milliseconds timeout, const std::stop_token& stop) {
  native::PeerMessage message;
  message.set_data(std::move(request));
  absl::StatusOr<native::PeerMessage> answer = link.client->Ask<native::PeerMessage>(
      remote::Rpc::Native("Replicate").Until(stop, timeout), remote::Effect::kRead, message);
  if (absl::IsUnauthenticated(answer.status()))
    return absl::UnauthenticatedError(
        "it refuses this cluster's token; give all clusters the same one");
  if (absl::IsUnavailable(answer.status()))
    return internal::Explain("it is away, or only one of the two uses TLS", answer.status());
  WT_RETURN_IF_ERROR(answer.status());
  return std::move(*answer->mutable_data());
}

absl::StatusOr<std::vector<std::string>> Cluster::Probe(const std::stop_token& stop) {
  WT_ASSIGN_OR_RETURN(const std::string probe, replica_.MakeProbe());
  std::vector<std::future<absl::StatusOr<std::string>>> asked;
  asked.reserve(links_.size());
  for (const Link& link : links_)
    asked.push_back(
        std::async(std::launch::async, [&] { return Ask(link, probe, kPeerTimeout / 2, stop); }));
  std::vector<std::string> answers;
  for (auto& one : asked) {
    if (absl::StatusOr<std::string> answer = one.get(); answer.ok())
      answers.push_back(*std::move(answer));
  }
  return answers;
}

// Otherwise a leader that is started on a new disk would found a rival group, with no data.
absl::Status Cluster::CheckNoPeerHasGroup() const {
  for (const Link& link : links_) {
    const auto status = link.client->Ask<native::ReplicationStatus>(
        remote::Rpc::Native("GetReplicationStatus").Until({}, kPeerTimeout / 4),
        remote::Effect::kRead, native::Nothing());
    if (!status.ok() || status->leader().empty()) continue;
    return internal::FailedPrecondition(
        "cluster %s is in a group already, whose leader is %s; start this one empty and with "
        "--join, and if it was the leader, promote another first",
        Quote(link.name), Quote(status->leader()));
  }
  return absl::OkStatus();
}

void Cluster::Pull(const Link& link, const std::stop_token& stop) {
  // Each round makes both sides sync, which holds up their writers. So commits gather for this
  // long.
  constexpr milliseconds kShortestRound(10);
  constexpr size_t kFullAnswerBytes = 512 << 10;
  const std::string work = "replicating from cluster " + Quote(link.name);
  for (Clock::time_point next; internal::SleepUntil(next, stop);) {
    const Clock::time_point start = Clock::now();
    next = start + kPeerPause;
    const absl::Status status = internal::CatchOutOfMemory([&]() -> absl::Status {
      WT_ASSIGN_OR_RETURN(std::string request, replica_.MakeRequest());
      if (request.empty()) return absl::OkStatus();
      // Pings find a peer that has gone silent, so an answer may take as long as its size needs.
      WT_ASSIGN_OR_RETURN(const std::string answer,
                          Ask(link, std::move(request), std::chrono::minutes(10), stop));
      WT_ASSIGN_OR_RETURN(const bool advanced, replica_.Accept(answer));
      if (advanced || answer.size() >= kFullAnswerBytes)
        next = answer.size() < kFullAnswerBytes ? start + kShortestRound : start;
      return absl::OkStatus();
    });
    if (!status.ok()) next = Clock::now() + 5 * kPeerPause;
    if (!stop.stop_requested()) Report(work, status);
  }
}

void Cluster::KeepTime(const std::stop_token& stop) {
  Clock::time_point next_beat;
  do {
    if (Clock::now() >= next_beat) {
      next_beat = Clock::now() + std::chrono::seconds(1);
      Report("writing heartbeats", internal::CatchOutOfMemory([this] { return replica_.Beat(); }));
    }
    Report("trimming the journal", internal::CatchOutOfMemory([this] { return replica_.Trim(); }));
  } while (internal::SleepUntil(Clock::now() + kPeerPause, stop));
}

// A synchronous index comes with the schema, and only needs filling. An asynchronous one is built
// from this cluster's own change stream, so it has to be declared here.
absl::Status Cluster::FollowIndexes(const std::stop_token& stop) {
  const absl::StatusOr<ReplicationStatus> status = replica_.GetStatus();
  if (!status.ok() || status->state != ReplicationStatus::State::kActive) return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(const std::vector<Index> own, Index::List(database_));
  absl::Status result;
  for (const Index& index : own) {
    if (!index.schema().asynchronous) result.Update(index.CatchUp({.stop = stop}));
  }
  const auto leader = std::ranges::find(links_, status->leader, &Link::name);
  if (leader == links_.end()) return result;
  const absl::StatusOr<std::vector<IndexSchema>> wanted =
      remote::RemoteIndexes(leader->client).List(std::nullopt);
  // Pull reports a leader that is away. The list counts only if the server at its address still
  // leads.
  const absl::StatusOr<std::string> probe = replica_.MakeProbe();
  if (!wanted.ok() || !probe.ok()) return result;
  const absl::StatusOr<std::string> answer = Ask(*leader, *probe, kPeerTimeout, stop);
  if (!answer.ok() || !replica_.IsFromLeader(*answer)) return result;
  for (const Index& index : own) {
    if (index.schema().asynchronous && std::ranges::count(*wanted, index.schema()) == 0)
      result.Update(Index::Drop(database_, index.schema().table, index.schema().name));
  }
  for (const IndexSchema& schema : *wanted) {
    // Its table and its stream may still be on their way.
    const absl::StatusOr<Table> table = database_.OpenTable(schema.table);
    if (schema.asynchronous && table.ok() && table->CurrentChangeToken().ok())
      result.Update(Index::Ensure(database_, schema).status());
  }
  return result;
}

void Cluster::Report(const std::string& work, const absl::Status& status) {
  internal::MutexLock lock(mutex_);
  if (std::exchange(failures_[work], status.code()) == status.code() || options_.on_note == nullptr)
    return;
  lock.Unlock();
  options_.on_note(status.ok() ? work + " works again"
                               : internal::Sprintf("%s fails: %s", work, status.message()));
}

absl::StatusOr<std::string> Cluster::MakeConsistencyToken(const std::stop_token& stop) {
  WT_ASSIGN_OR_RETURN(const std::vector<std::string> answers, Probe(stop));
  return replica_.MakeConsistencyToken(answers);
}

absl::StatusOr<bool> Cluster::IsConsistent(std::string token, const std::stop_token& stop) {
  // Clients ask only every few seconds, and replication is usually far quicker than that.
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(1);
  do {
    WT_ASSIGN_OR_RETURN(const std::vector<std::string> answers, Probe(stop));
    if (token.empty()) {
      WT_ASSIGN_OR_RETURN(token, replica_.MakeConsistencyToken(answers));
      if (token.empty()) return false;
    }
    WT_ASSIGN_OR_RETURN(const bool consistent, replica_.IsConsistent(token, answers));
    if (consistent) return true;
  } while (Clock::now() < deadline && internal::SleepUntil(Clock::now() + kPeerPause / 5, stop));
  return false;
}

}  // namespace widetable::server
