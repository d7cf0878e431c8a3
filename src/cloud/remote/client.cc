#include "cloud/remote/client.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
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

// These go into headers. A project in a domain is spelled "example.com:project".
bool IsName(std::string_view name) {
  constexpr size_t kLongest = 256;
  return !name.empty() && name.size() <= kLongest && std::ranges::all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.' || c == ':';
  });
}

// Takes what comes before `separator`, and the separator, off `text`.
std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

// For a text of names and slashes.
std::string PercentEncoded(std::string_view text) {
  return absl::StrReplaceAll({text.data(), text.size()}, {{"/", "%2F"}, {":", "%3A"}});
}

absl::StatusOr<ConnectOptions> Checked(ConnectOptions options) {
  constexpr size_t kMaxConnections = 256;
  // Beyond this, a deadline might not fit its type.
  constexpr std::chrono::milliseconds kForever = std::chrono::years(10);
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

absl::StatusOr<std::shared_ptr<Client>> Client::Connect(std::string_view url,
                                                        const ConnectOptions& options) {
  auto client = std::make_shared<Client>();
  WT_ASSIGN_OR_RETURN(client->options_, Checked(options));
  WT_RETURN_IF_ERROR(client->ParseUrl(url));
  WT_RETURN_IF_ERROR(client->OpenChannels());
  WT_RETURN_IF_ERROR(client->Ping());
  return client;
}

absl::Status Client::ParseUrl(std::string_view url) {
  constexpr std::string_view kScheme = "bigtable://";
  std::string_view rest = url.substr(std::min(url.size(), kScheme.size()));
  const std::string_view project = TakeUntil(rest, '/');
  const std::string_view instance = TakeUntil(rest, '?');
  const bool has_query = !rest.empty();
  if (!url.starts_with(kScheme) || !IsName(project) || !IsName(instance) ||
      (has_query && (TakeUntil(rest, '=') != "app_profile" || !IsName(rest)))) {
    return InvalidArgument("%s is not bigtable://PROJECT/INSTANCE[?app_profile=NAME]", Quote(url));
  }
  instance_ = wire::InstanceName(project, instance);
  app_profile_ = rest;
  return absl::OkStatus();
}

absl::Status Client::OpenChannels() {
  const char* const emulator = std::getenv("BIGTABLE_EMULATOR_HOST");
  const auto open = [emulator](const char* host) -> absl::StatusOr<std::unique_ptr<Channel>> {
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
  request.set_name(instance_);
  request.set_app_profile_id(app_profile_);
  Channel& channel = *data_channels_.front();
  const Deadline deadline = Clock::now() + options_.timeout;
  const std::unique_ptr<Call> call =
      Send(channel, {Rpc::Service::kData, "PingAndWarm", "name", instance_}, request, deadline);
  for (wire::v2::PingAndWarmResponse response; call->Read(response, deadline);) {
  }
  // An emulator may lack the method, and a role that may use tables need not be allowed to ping.
  const absl::Status& status = call->status();
  if (status.ok() || absl::IsUnimplemented(status) || absl::IsPermissionDenied(status)) {
    return absl::OkStatus();
  }
  return internal::Explain(
      internal::Sprintf("cannot use %s at %s", instance_, Quote(channel.host())), status);
}

std::unique_ptr<Call> Client::Send(Channel& channel, const Rpc& rpc, const Message& request,
                                   std::optional<Deadline> deadline) const {
  const bool data = rpc.service == Rpc::Service::kData;
  std::string routing = internal::Sprintf("%s=%s", rpc.field, PercentEncoded(rpc.resource));
  if (data && !app_profile_.empty()) routing += "&app_profile_id=" + PercentEncoded(app_profile_);
  const Header headers[] = {
      {"x-goog-request-params", std::move(routing)},
      {"google-cloud-resource-prefix", data ? std::string(rpc.resource) : instance_},
      {"bigtable-features", "CAE="},  // A FeatureFlags message with reverse_scans set.
  };
  const std::string method = internal::Sprintf(
      "/google.bigtable.%s/%s", data ? "v2.Bigtable" : "admin.v2.BigtableTableAdmin", rpc.method);
  return channel.Start(method, headers, request, deadline);
}

absl::StatusOr<std::unique_ptr<Call>> Client::Start(const Rpc& rpc, const Message& request,
                                                    Deadline connect_by,
                                                    std::optional<Deadline> deadline,
                                                    const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kLookForStop{50};
  WT_RETURN_IF_ERROR(CheckOpen());
  Channel& channel = rpc.service == Rpc::Service::kData
                         ? *data_channels_[turn_++ % data_channels_.size()]
                         : *admin_channel_;
  // So a call that may be sent only once is not spent on a server that is known to be down.
  while (!channel.AwaitConnection(std::min(connect_by, Clock::now() + kLookForStop))) {
    if (stop.stop_requested()) return internal::ReaderStopped();
    if (Clock::now() < connect_by) continue;
    return absl::UnavailableError(
        internal::Sprintf("could not connect to %s within the timeout", Quote(channel.host())));
  }
  return Send(channel, rpc, request, deadline);
}

absl::Status Client::Stream(const Rpc& rpc, Effect effect, const Message& request,
                            absl::FunctionRef<absl::Status(Call&, Deadline)> read) {
  const bool writes = effect != Effect::kRead;
  Attempts attempts(writes && rpc.service == Rpc::Service::kAdmin ? options_.admin_timeout
                                                                  : options_.timeout);
  const Deadline deadline = attempts.deadline();
  for (bool first = true;; first = false) {
    const absl::StatusOr<std::unique_ptr<Call>> call = Start(rpc, request, deadline, deadline);
    absl::Status status = call.ok() ? read(**call, deadline) : call.status();
    if (call.ok() && effect != Effect::kSingleWrite && IsTransient(status) &&
        attempts.AwaitNext()) {
      continue;
    }
    if (status.ok() || !writes) return status;
    if (!first) return internal::OutcomeUnknown(status);
    return call.ok() ? WithOutcomeOfCall(status) : status;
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
      internal::Sprintf("%s needs an embedded database; it does not work on Cloud Bigtable", what));
}

}  // namespace widetable::remote
