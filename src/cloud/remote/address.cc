#include "cloud/remote/address.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>

#include "absl/strings/ascii.h"
#include "cloud/remote/credentials.h"
#include "cloud/wire/names.h"
#include "common/base/status.h"

namespace widetable::remote {
namespace {

using Parameters = std::map<std::string_view, std::string_view>;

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

// Nothing if a name is not among `known`, comes twice or has no value.
std::optional<Parameters> ParseQuery(std::string_view query,
                                     std::initializer_list<std::string_view> known) {
  Parameters parameters;
  while (!query.empty()) {
    std::string_view value = TakeUntil(query, '&');
    const std::string_view name = TakeUntil(value, '=');
    if (value.empty() || std::ranges::count(known, name) == 0 ||
        !parameters.emplace(name, value).second)
      return std::nullopt;
  }
  return parameters;
}

// The host of "HOST:PORT", or nothing if that is malformed.
std::optional<std::string_view> HostOf(std::string_view endpoint) {
  const size_t colon = endpoint.rfind(':');
  const std::string_view host = endpoint.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  std::uint16_t port = 0;
  const char* const end = std::to_address(endpoint.end());
  if (colon == std::string_view::npos ||
      std::from_chars(&endpoint[colon] + 1, end, port).ptr != end || port == 0 ||
      !IsName(bracketed ? host.substr(1, host.size() - 2) : host) ||
      (!bracketed && host.find(':') != std::string_view::npos)) {
    return std::nullopt;
  }
  return host;
}

bool IsLoopback(std::string_view host) {
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") &&
          host.find_first_not_of("0123456789.") == std::string_view::npos);
}

absl::Status ReadSecret(std::string_view path, std::string& text) {
  if (path.empty() || !text.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> contents = ReadSmallFile(std::string(path));
  text = contents.value_or("");
  // Some editors begin a file with a byte order mark.
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  absl::StripAsciiWhitespace(&text);
  if (!text.empty()) return absl::OkStatus();
  return internal::InvalidArgument("cannot use %s: %s", internal::QuotePath(path),
                                   contents.ok() ? "it is empty" : contents.status().message());
}

absl::Status ReadRouting(std::string_view routing, std::string_view affinity, Address& address) {
  if (!routing.empty() && routing != "one" && routing != "any")
    return internal::InvalidArgument("routing is one or any, and not %s", internal::Quote(routing));
  if (!affinity.empty() && (affinity != "row" || routing != "any"))
    return internal::InvalidArgument("the only affinity is row, and it needs routing=any");
  if (!routing.empty() || address.hosts.size() > 1)
    address.routing =
        routing == "any" ? Address::Routing::kAnyCluster : Address::Routing::kOneCluster;
  address.row_affinity = !affinity.empty();
  return absl::OkStatus();
}

absl::StatusOr<Address> ParseNative(std::string_view url, std::string_view rest,
                                    const ConnectOptions& options) {
  Address address = {.instance = wire::InstanceName(wire::kOwnId, wire::kOwnId),
                     .ca_certificates = options.ca_certificates,
                     .token = options.token};
  std::string_view endpoints = TakeUntil(rest, '?');
  std::optional<Parameters> parameters =
      ParseQuery(rest, {"token_file", "ca_file", "tls", "routing", "affinity"});
  const std::string_view tls = parameters ? (*parameters)["tls"] : "";
  bool well_formed =
      parameters && (tls.empty() || tls == "on" || tls == "off") && !endpoints.ends_with(',');
  bool loopback = true;
  do {
    const std::optional<std::string_view> host =
        HostOf(address.hosts.emplace_back(TakeUntil(endpoints, ',')));
    well_formed &= host.has_value();
    loopback &= IsLoopback(host.value_or(""));
  } while (!endpoints.empty());
  if (!parameters || !well_formed) {
    return internal::InvalidArgument(
        "%s is not "
        "widetable://"
        "HOST:PORT[,HOST:PORT...][?token_file=PATH&ca_file=PATH&tls=on|off&routing=one|any&"
        "affinity=row]",
        internal::QuotePath(url));
  }
  WT_RETURN_IF_ERROR(ReadRouting((*parameters)["routing"], (*parameters)["affinity"], address));
  WT_RETURN_IF_ERROR(ReadSecret((*parameters)["token_file"], address.token));
  WT_RETURN_IF_ERROR(ReadSecret((*parameters)["ca_file"], address.ca_certificates));
  if (!std::ranges::all_of(address.token, [](char c) { return absl::ascii_isgraph(c); }))
    return internal::InvalidArgument("a token may hold only printable ASCII, without spaces");
  if (tls == "off" && !address.ca_certificates.empty())
    return internal::InvalidArgument("certificates are given, but so is tls=off");
  address.tls = tls.empty() ? !address.ca_certificates.empty() || !loopback : tls == "on";
  return address;
}

}  // namespace

absl::StatusOr<Address> Address::Parse(std::string_view url, const ConnectOptions& options) {
  constexpr std::string_view kNative = "widetable://";
  constexpr std::string_view kBigtable = "bigtable://";
  if (url.starts_with(kNative)) return ParseNative(url, url.substr(kNative.size()), options);
  std::string_view rest = url.substr(std::min(url.size(), kBigtable.size()));
  const std::string_view project = TakeUntil(rest, '/');
  const std::string_view instance = TakeUntil(rest, '?');
  std::optional<Parameters> parameters = ParseQuery(rest, {"app_profile"});
  if (!url.starts_with(kBigtable) || !IsName(project) || !IsName(instance) || !parameters ||
      (!parameters->empty() && !IsName(parameters->begin()->second))) {
    return internal::InvalidArgument(
        "%s is not bigtable://PROJECT/INSTANCE[?app_profile=NAME] or widetable://HOST:PORT",
        internal::Quote(url));
  }
  if (!options.token.empty() || !options.ca_certificates.empty())
    return internal::InvalidArgument(
        "the options token and ca_certificates are only for a widetable:// address");
  return Address{wire::InstanceName(project, instance), std::string((*parameters)["app_profile"])};
}

}  // namespace widetable::remote
