#include "cloud/server/access.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <optional>

#include "absl/strings/ascii.h"
#include "cloud/server/cluster.h"
#include "cloud/server/instances.h"
#include "cloud/server/policy.h"
#include "common/base/status.h"
#include "widetable/limits.h"

namespace widetable::server {
namespace {

using internal::InvalidArgument;
using internal::Quote;

bool IsVisible(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return absl::ascii_isgraph(c); });
}

std::optional<Endpoint> ParseEndpoint(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || !IsVisible(text)) return std::nullopt;
  Endpoint endpoint{.host = std::string(text.substr(0, colon))};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, endpoint.port);
  if (error != std::errc() || stop != end) return std::nullopt;

  std::string& host = endpoint.host;
  if (host == "localhost") host = "127.0.0.1";
  if (host.starts_with('[') && host.ends_with(']')) {
    in6_addr address{};
    if (inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &address) != 1) {
      return std::nullopt;
    }
    endpoint.loopback = IN6_IS_ADDR_LOOPBACK(&address);
  } else {
    in_addr address{};
    if (inet_pton(AF_INET, host.c_str(), &address) != 1) return std::nullopt;
    endpoint.loopback = ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return endpoint;
}

absl::Status CheckLimits(const ServerOptions& options) {
  constexpr int kMostCalls = 10'000;
  if (options.max_request_bytes < (size_t{1} << 10) ||
      options.max_request_bytes > (size_t{1} << 30)) {
    return InvalidArgument("the limit on a request must be from 1 KiB to 1 GiB, not %d bytes",
                           options.max_request_bytes);
  }
  if (options.max_calls < 1 || options.max_calls > kMostCalls) {
    return InvalidArgument("the limit on calls at once must be from 1 to %d, not %d", kMostCalls,
                           options.max_calls);
  }
  if (options.drain_time.count() < 0 || options.drain_time > std::chrono::days(1)) {
    return InvalidArgument("the drain time must be from 0 to a day, not %d ms",
                           options.drain_time.count());
  }
  if (options.stall_timeout.count() < 1 || options.stall_timeout > std::chrono::days(1)) {
    return InvalidArgument("the stall timeout must be from 1 ms to a day, not %d ms",
                           options.stall_timeout.count());
  }
  if (options.memory_budget < kMinMemoryBudget || options.memory_budget > (size_t{1} << 50)) {
    return InvalidArgument("the memory budget must be from 8 MiB to 1 PiB, not %d bytes",
                           options.memory_budget);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Endpoint> CheckOptions(const ServerOptions& options) {
  const std::optional<Endpoint> endpoint = ParseEndpoint(options.listen);
  if (!endpoint) {
    return InvalidArgument(
        "%s is not an address to listen on: write it as 127.0.0.1:8086 or [::1]:8086",
        Quote(options.listen));
  }
  if (options.tls_certificate.empty() != options.tls_key.empty()) {
    return InvalidArgument("TLS needs both a certificate and its key");
  }
  WT_RETURN_IF_ERROR(CheckTokens(options));
  if (!endpoint->loopback && !options.insecure &&
      (options.tls_key.empty() || !HasTokens(options))) {
    return InvalidArgument(
        "%s can be reached from other machines, so it needs both TLS and a token; the option "
        "\"insecure\" serves it without",
        Quote(options.listen));
  }
  WT_RETURN_IF_ERROR(CheckLimits(options));
  WT_RETURN_IF_ERROR(CheckClusterOptions(options));
  if (!options.instance.empty()) WT_RETURN_IF_ERROR(CheckInstanceOption(options.instance));
  return *endpoint;
}

absl::Status ServerOptions::status() const { return CheckOptions(*this).status(); }

}  // namespace widetable::server
