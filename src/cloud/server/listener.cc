#include "cloud/server/listener.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <new>
#include <string>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "common/base/sprintf.h"

namespace widetable::server {
namespace {

// A connection ends once its client has acknowledged nothing for this long, as gRPC's own do.
constexpr int kUnacknowledgedMs = 20'000;

void SetOption(const Socket& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof(value));
}

// 0 if it is not an open socket.
uint64_t CookieOf(int descriptor) {
  uint64_t cookie = 0;
  socklen_t size = sizeof(cookie);
  return getsockopt(descriptor, SOL_SOCKET, SO_COOKIE, &cookie, &size) == 0 ? cookie : 0;
}

bool HasUnsentBytes(const Socket& socket) {
  tcp_info info{};
  socklen_t size = sizeof(info);
  int bytes = 0;
  return getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
         info.tcpi_state == TCP_ESTABLISHED && ioctl(socket.get(), SIOCOUTQ, &bytes) == 0 &&
         bytes > 0;
}

// `port` is the field of `address`, which tells afterwards which port was taken.
template <class Address>
absl::StatusOr<std::unique_ptr<Listener>> ListenAt(int family, Address& address,
                                                   const in_port_t& port) {
  const auto failure = [] {
    return absl::UnavailableError(std::generic_category().message(errno));
  };
  Socket listening(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!listening.valid()) return failure();
  if (family == AF_INET6) SetOption(listening, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  // A restarted server can then take its port at once. Connections inherit the other two.
  SetOption(listening, SOL_SOCKET, SO_REUSEADDR, 1);
  SetOption(listening, IPPROTO_TCP, TCP_NODELAY, 1);
  SetOption(listening, IPPROTO_TCP, TCP_USER_TIMEOUT, kUnacknowledgedMs);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  if (bind(listening.get(), generic, size) != 0 || listen(listening.get(), SOMAXCONN) != 0 ||
      getsockname(listening.get(), generic, &size) != 0) {
    return failure();
  }
  return std::make_unique<Listener>(std::move(listening), ntohs(port));
}

// `endpoint` has been checked, so its host parses.
absl::StatusOr<std::unique_ptr<Listener>> ListenAt(const Endpoint& endpoint) {
  const std::string& host = endpoint.host;
  // Either wildcard stands for both IPv4 and IPv6, on a machine that has both.
  const bool wildcard = host == "0.0.0.0" || host == "[::]";
  if (wildcard ? Socket(socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)).valid()
               : host.starts_with('[')) {
    sockaddr_in6 address{};
    address.sin6_family = AF_INET6;
    address.sin6_port = htons(endpoint.port);
    if (!wildcard) inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &address.sin6_addr);
    return ListenAt(AF_INET6, address, address.sin6_port);
  }
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(endpoint.port);
  if (!wildcard) inet_pton(AF_INET, host.c_str(), &address.sin_addr);
  return ListenAt(AF_INET, address, address.sin_port);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Bind(const Endpoint& endpoint) {
  absl::StatusOr<std::unique_ptr<Listener>> listener = ListenAt(endpoint);
  if (listener.ok()) return listener;
  return absl::UnavailableError(internal::Sprintf(
      "cannot listen on %s:%d (%s): check that the port is free and the address is this machine's",
      endpoint.host, endpoint.port, listener.status().message()));
}

void Listener::Start(std::function<void(Socket)> take) {
  thread_ = std::jthread(
      [this, take = std::move(take)](const std::stop_token& stop) { Accept(stop, take); });
}

void Listener::Accept(const std::stop_token& stop, const std::function<void(Socket)>& take) {
  while (!stop.stop_requested()) {
    Socket connection(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!connection.valid()) {
      // The process may be out of descriptors, which trying again at once would not help.
      if (!stop.stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
      continue;
    }
    try {
      cookies_[connection.get()] = CookieOf(connection.get());
      take(std::move(connection));
    } catch (const std::bad_alloc&) {
      continue;  // The connection is closed, and its client will make another.
    }
  }
}

void Listener::StopAccepting() {
  thread_.request_stop();
  shutdown(socket_.get(), SHUT_RDWR);  // On Linux this also wakes a thread that is in accept.
  if (thread_.joinable()) thread_.join();
}

void Listener::Disconnect(Clock::time_point deadline) {
  for (const auto& [descriptor, cookie] : cookies_) {
    // The owner may close a descriptor at any moment, so the cookie that counts is that of the
    // copy. The first look avoids copying and closing some other file, which drops its POSIX locks.
    if (cookie == 0 || CookieOf(descriptor) != cookie) continue;
    const Socket connection(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
    if (CookieOf(connection.get()) != cookie) continue;
    while (HasUnsentBytes(connection) && Clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    shutdown(connection.get(), SHUT_RDWR);
  }
}

}  // namespace widetable::server
