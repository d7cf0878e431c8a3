#include "cloud/remote/client.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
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

bool Rpc::MayRetryAfter(const absl::Status& status) const {
  return IsTransient(status) && !stop.stop_requested() &&
         (session.empty() || !absl::IsAborted(status));
}

absl::StatusOr<std::shared_ptr<Client>> Client::Connect(std::string_view url,
                                                        const ConnectOptions& options) {
  auto client = std::make_shared<Client>();
  WT_ASSIGN_OR_RETURN(client->options_, Checked(options));
  WT_ASSIGN_OR_RETURN(client->address_, Address::Parse(url, options));
  client->features_ = Features();
  WT_RETURN_IF_ERROR(client->OpenChannels());
  WT_RETURN_IF_ERROR(client->Ping());
  return client;
}

absl::Status Client::OpenChannels() {
  const char* const emulator = std::getenv("BIGTABLE_EMULATOR_HOST");
  const auto open = [&](const char* host) -> absl::StatusOr<std::unique_ptr<Channel>> {
    if (address_.is_native()) {
      const std::string target = "dns:///" + address_.host;
      return address_.tls ? TlsChannel(target, address_.tls_roots) : PlainChannel(target);
    }
    if (emulator != nullptr && *emulator != '\0') return PlainChannel(emulator);
    return GoogleChannel(host);
  };
  WT_ASSIGN_OR_RETURN(admin_channel_, open("bigtableadmin.googleapis.com:443"));
  data_channels_.resize(options_.connections);
  for (std::unique_ptr<Channel>& channel : data_channels_) {
    WT_ASSIGN_OR_RETURN(channel, open("bigtable.googleapis.com:443"));
  }
  return absl::OkStatus();
}

// Later calls wait for a connection. This one does not, so that a wrong address is reported at
// once, and with its cause.
absl::Status Client::Ping() {
  wire::v2::PingAndWarmRequest request;
  request.set_name(address_.instance);
  request.set_app_profile_id(address_.app_profile);
  Channel& channel = *data_channels_.front();
  const Deadline deadline = Clock::now() + options_.timeout;
  const std::unique_ptr<Call> call =
      Send(channel, {Rpc::Service::kData, "PingAndWarm", "name", address_.instance}, request, {},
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
        internal::Sprintf("cannot use the server at %s %s", address_.host, hint), status);
  }
  return internal::Explain(
      internal::Sprintf("cannot use %s at %s", address_.instance, Quote(channel.host())), status);
}

std::unique_ptr<Call> Client::Send(Channel& channel, const Rpc& rpc, const Message& request,
                                   const Cookies& cookies, std::optional<Deadline> deadline) const {
  constexpr std::string_view kServices[] = {wire::kDataService, wire::kAdminService,
                                            wire::kNativeService, wire::kOperationsService};
  const bool data = rpc.service == Rpc::Service::kData;
  std::vector<Header> headers(cookies.begin(), cookies.end());
  if (data) headers.emplace_back(wire::kFeaturesHeader, features_);
  if (!address_.token.empty()) headers.emplace_back("authorization", "Bearer " + address_.token);
  if (!rpc.session.empty()) headers.emplace_back(wire::kSessionHeader, rpc.session);
  if (!address_.is_native()) {
    std::string routing = internal::Sprintf("%s=%s", rpc.field, PercentEncoded(rpc.resource));
    if (data && !address_.app_profile.empty())
      routing += "&app_profile_id=" + PercentEncoded(address_.app_profile);
    headers.emplace_back("x-goog-request-params", std::move(routing));
    headers.emplace_back("google-cloud-resource-prefix", data ? rpc.resource : address_.instance);
  }
  return channel.Start(
      internal::Sprintf("/%s/%s", kServices[static_cast<size_t>(rpc.service)], rpc.method), headers,
      request, deadline);
}

absl::StatusOr<std::unique_ptr<Call>> Client::Start(const Rpc& rpc, const Message& request,
                                                    const Cookies& cookies, Deadline connect_by,
                                                    std::optional<Deadline> deadline) {
  constexpr std::chrono::milliseconds kLookForStop{50};
  WT_RETURN_IF_ERROR(CheckOpen());
  Channel& channel = rpc.service == Rpc::Service::kAdmin || rpc.service == Rpc::Service::kOperations
                         ? *admin_channel_
                         : *data_channels_[turn_++ % data_channels_.size()];
  // So a call that may be sent only once is not spent on a server that is known to be down.
  while (!channel.AwaitConnection(std::min(connect_by, Clock::now() + kLookForStop))) {
    if (rpc.stop.stop_requested()) return internal::ReaderStopped();
    if (Clock::now() < connect_by) continue;
    return absl::UnavailableError(
        internal::Sprintf("could not connect to %s within the timeout", Quote(channel.host())));
  }
  return Send(channel, rpc, request, cookies, deadline);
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
