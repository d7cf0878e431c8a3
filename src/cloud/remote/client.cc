#include "cloud/remote/client.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "cloud/remote/attempts.h"
#include "cloud/wire/messages.h"
#include "cloud/wire/names.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::remote {
namespace {

using internal::InvalidArgument;
using internal::Quote;

std::string Features() {
  wire::v2::FeatureFlags flags;
  flags.set_reverse_scans(true);
  flags.set_last_scanned_row_responses(true);
  flags.set_routing_cookie(true);
  flags.set_retry_info(true);
  flags.set_microsecond_timestamps(true);
  // It is the web-safe alphabet, but with padding.
  return absl::StrReplaceAll(absl::Base64Escape(flags.SerializeAsString()),
                             {{"+", "-"}, {"/", "_"}});
}

// For a text of names and slashes.
std::string PercentEncoded(std::string_view text) {
  return absl::StrReplaceAll({text.data(), text.size()}, {{"/", "%2F"}, {":", "%3A"}});
}

absl::StatusOr<ConnectOptions> Checked(ConnectOptions options) {
  constexpr size_t kMaxConnections = 256;
  if (options.connections < 1 || options.connections > kMaxConnections) {
    return InvalidArgument("connections must be from 1 to %d, not %d", kMaxConnections,
                           options.connections);
  }
  for (std::chrono::milliseconds* timeout : {&options.timeout, &options.admin_timeout}) {
    if (timeout->count() < 1) {
      return InvalidArgument("a timeout must be at least 1 ms, not %d", timeout->count());
    }
    *timeout = std::min(*timeout, kForever);
  }
  return options;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Client>> Client::Open(std::string_view url,
                                                     const ConnectOptions& options, Pings pings) {
  auto client = std::make_shared<Client>();
  WT_ASSIGN_OR_RETURN(client->options_, Checked(options));
  WT_ASSIGN_OR_RETURN(client->address_, Address::Parse(url, options));
  client->features_ = Features();
  if (client->address_.hosts.size() > 1) pings = Pings::kOn;
  WT_RETURN_IF_ERROR(client->router_.Open(client->address_, options.connections, pings));
  return client;
}

absl::StatusOr<std::shared_ptr<Client>> Client::Connect(std::string_view url,
                                                        const ConnectOptions& options) {
  // A cluster that is silent must leave time for the next.
  constexpr std::chrono::milliseconds kPatience = std::chrono::seconds(2);
  constexpr std::chrono::milliseconds kSecondAttempt(500);
  WT_ASSIGN_OR_RETURN(std::shared_ptr<Client> client, Open(url, options, Pings::kOff));
  const std::chrono::milliseconds timeout = client->options_.timeout;
  for (size_t cluster = 0;; ++cluster) {
    const bool last = cluster + 1 == client->router_.clusters();
    const Deadline deadline = Clock::now() + (last ? timeout : std::min(timeout, kPatience));
    absl::Status status = client->Ping(cluster, deadline);
    // Debian 12's gRPC can lose the errno of a connect, and take a sound attempt for a failure. Its
    // next attempt comes a tenth of a second later.
    if (absl::IsUnavailable(status) && client->router_.DirectTo(cluster).channel->AwaitConnection(
                                           std::min(deadline, Clock::now() + kSecondAttempt)))
      status = client->Ping(cluster, deadline);
    if (status.ok()) return client;
    if (last || !IsTransient(status)) return status;
  }
}

Timestamp Client::NextTimestamp() {
  Timestamp last = last_timestamp_;
  Timestamp next;
  do {
    next = std::max(Now(), last + std::chrono::microseconds(1));
  } while (!last_timestamp_.compare_exchange_weak(last, next));
  return next;
}

// Later calls wait for a connection. This one does not, so that a wrong address is reported at
// once, and with its cause.
absl::Status Client::Ping(size_t cluster, Deadline deadline) {
  wire::v2::PingAndWarmRequest request;
  request.set_name(address_.instance);
  request.set_app_profile_id(address_.app_profile);
  const Router::Route route = router_.DirectTo(cluster);
  const std::unique_ptr<Call> call =
      Send(route, {Rpc::Service::kData, "PingAndWarm", "name", address_.instance}, request, {},
           deadline);
  for (wire::v2::PingAndWarmResponse response; call->Read(response, deadline);) {
  }
  // An emulator may lack the method, and a role that may use tables need not be allowed to ping.
  const absl::Status& status = call->status();
  if (status.ok() || absl::IsUnimplemented(status) || absl::IsPermissionDenied(status)) {
    return absl::OkStatus();
  }
  if (address_.is_native()) {
    const char* const hint = address_.tls ? "with TLS" : "without TLS";
    return internal::Explain(
        internal::Sprintf("cannot use the server at %s %s", address_.hosts[cluster], hint), status);
  }
  return internal::Explain(
      internal::Sprintf("cannot use %s at %s", address_.instance, Quote(route.channel->host())),
      status);
}

std::unique_ptr<Call> Client::Send(const Router::Route& route, const Rpc& rpc,
                                   const Message& request, const Cookies& cookies,
                                   std::optional<Deadline> deadline) const {
  constexpr std::string_view kServices[] = {wire::kDataService, wire::kAdminService,
                                            wire::kNativeService, wire::kOperationsService};
  const bool data = rpc.service == Rpc::Service::kData;
  std::vector<Header> headers(cookies.begin(), cookies.end());
  if (data) headers.emplace_back(wire::kFeaturesHeader, features_);
  if (!address_.token.empty()) headers.emplace_back("authorization", "Bearer " + address_.token);
  if (!rpc.session.empty()) headers.emplace_back(wire::kSessionHeader, rpc.session);
  if (address_.is_native()) {
    headers.emplace_back(wire::kRoleHeader,
                         route.role ? wire::kRoleNames[static_cast<size_t>(*route.role)] : "any");
    if (rpc.sync) headers.emplace_back(wire::kSyncHeader, "1");
  } else {
    std::string routing = internal::Sprintf("%s=%s", rpc.field, PercentEncoded(rpc.resource));
    if (data && !address_.app_profile.empty())
      routing += "&app_profile_id=" + PercentEncoded(address_.app_profile);
    headers.emplace_back("x-goog-request-params", std::move(routing));
    headers.emplace_back("google-cloud-resource-prefix", data ? rpc.resource : address_.instance);
  }
  return route.channel->Start(
      internal::Sprintf("/%s/%s", kServices[static_cast<size_t>(rpc.service)], rpc.method), headers,
      request, deadline);
}

absl::StatusOr<std::unique_ptr<Call>> Client::Start(const Rpc& rpc, const Message& request,
                                                    const Cookies& cookies, Deadline connect_by,
                                                    std::optional<Deadline> deadline) {
  WT_RETURN_IF_ERROR(CheckOpen());
  WT_ASSIGN_OR_RETURN(const Router::Route route, router_.Choose(rpc, cookies, connect_by));
  return router_.Watch(route, rpc, Send(route, rpc, request, cookies, deadline));
}

absl::Status Client::Stream(const Rpc& rpc, Effect effect, const Message& request,
                            absl::FunctionRef<absl::Status(Call&, Deadline)> read) {
  const bool writes = effect != Effect::kRead;
  const std::chrono::milliseconds usual =
      writes && rpc.service != Rpc::Service::kData ? options_.admin_timeout : options_.timeout;
  Attempts attempts(std::min(rpc.timeout.value_or(usual), kForever));
  const Deadline deadline = attempts.deadline();
  Cookies cookies;
  for (bool in_doubt = false;;) {
    // Work may take any time, but a server that is away is waited for only so long.
    const absl::StatusOr<std::unique_ptr<Call>> call =
        Start(rpc, request, cookies, std::min(deadline, Clock::now() + usual), deadline);
    if (!call.ok()) return in_doubt ? internal::OutcomeUnknown(call.status()) : call.status();
    const std::stop_callback cancel(rpc.stop, [&call] { (*call)->Cancel(); });
    absl::Status status = read(**call, deadline);
    if (status.ok()) return status;
    const bool refused = effect == Effect::kSingleWrite && InvitesRetry(status);
    const bool final = !rpc.session.empty() && absl::IsAborted(status);
    in_doubt |= writes && !refused && !final && IsOutcomeUnknown(WithOutcomeOfCall(status));
    (*call)->TakeCookies(cookies);
    if ((effect != Effect::kSingleWrite || refused) && rpc.MayRetryAfter(status) &&
        attempts.AwaitNext(status, rpc.stop))
      continue;
    return in_doubt ? internal::OutcomeUnknown(status) : status;
  }
}

absl::Status Client::Unary(const Rpc& rpc, Effect effect, const Message& request,
                           Message& response) {
  return Stream(rpc, effect, request, [&](Call& call, Deadline deadline) {
    int responses = 0;
    while (responses < 2 && call.Read(response, deadline)) ++responses;
    if (responses == 1 || !call.status().ok()) return call.status();
    return absl::InternalError(
        internal::Sprintf("the server did not answer %s with one response", rpc.method));
  });
}

absl::Status Client::CheckOpen() const {
  return closed_ ? internal::DatabaseClosed() : absl::OkStatus();
}

absl::Status NotOnBigtable(std::string_view what) {
  return absl::UnimplementedError(
      internal::Sprintf("%s needs a widetable database; it does not work on Cloud Bigtable", what));
}

}  // namespace widetable::remote
