#include "cloud/server/peer_user.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/base/sprintf.h"

namespace widetable::server {
namespace {

// One end of a connection, in network byte order. An IPv4 address is in its IPv4-mapped form.
struct SocketAddress {
  std::array<uint32_t, 4> host = {};
  in_port_t port = 0;

  bool is_ipv4() const { return host[0] == 0 && host[1] == 0 && host[2] == htonl(0xffff); }
};

using AddressGetter = int (*)(int, sockaddr*, socklen_t*);

std::optional<SocketAddress> AddressOf(const Socket& connection, AddressGetter get) {
  sockaddr_in6 ipv6{};
  socklen_t size = sizeof(ipv6);
  if (get(connection.get(), reinterpret_cast<sockaddr*>(&ipv6), &size) != 0) return std::nullopt;
  if (ipv6.sin6_family == AF_INET) {
    sockaddr_in ipv4{};
    std::memcpy(&ipv4, &ipv6, sizeof(ipv4));
    return SocketAddress{{0, 0, htonl(0xffff), ipv4.sin_addr.s_addr}, ipv4.sin_port};
  }
  SocketAddress address{.port = ipv6.sin6_port};
  std::memcpy(address.host.data(), &ipv6.sin6_addr, sizeof(address.host));
  return address;
}

// A socket that was closed stays in the tables for a while, without an inode and as root's.
bool IsOpenAndConnected(unsigned state, uint64_t inode) {
  return state == TCP_ESTABLISHED && inode != 0;
}

// A lookup by IPv4 addresses also finds an IPv6 socket that has them in their mapped form.
std::optional<uid_t> AskNetlink(const SocketAddress& client, const SocketAddress& server) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{};
  request.header.nlmsg_len = sizeof(request);
  request.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
  request.header.nlmsg_flags = NLM_F_REQUEST;
  request.body.sdiag_family = client.is_ipv4() ? AF_INET : AF_INET6;
  request.body.sdiag_protocol = IPPROTO_TCP;
  inet_diag_sockid& id = request.body.id;
  const int skipped_words = client.is_ipv4() ? 3 : 0;
  std::copy(client.host.begin() + skipped_words, client.host.end(), id.idiag_src);
  std::copy(server.host.begin() + skipped_words, server.host.end(), id.idiag_dst);
  id.idiag_sport = client.port;
  id.idiag_dport = server.port;
  std::ranges::fill(id.idiag_cookie, INET_DIAG_NOCOOKIE);

  // The kernel answers before send returns. The attributes that follow the body are cut off.
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  sockaddr_nl sender{};
  socklen_t size = sizeof(sender);
  const Socket netlink(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!netlink.valid() || send(netlink.get(), &request, sizeof(request), 0) < 0 ||
      recvfrom(netlink.get(), &reply, sizeof(reply), MSG_DONTWAIT,
               reinterpret_cast<sockaddr*>(&sender), &size) != sizeof(reply) ||
      sender.nl_pid != 0 || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
      !IsOpenAndConnected(reply.body.idiag_state, reply.body.idiag_inode)) {
    return std::nullopt;
  }
  return reply.body.idiag_uid;
}

// As /proc/net/tcp writes it, or /proc/net/tcp6.
std::string ProcText(const SocketAddress& address, bool ipv6) {
  std::string text;
  for (size_t i = ipv6 ? 0 : 3; i < address.host.size(); ++i) {
    internal::AppendSprintf(&text, "%08X", address.host[i]);
  }
  return internal::Sprintf("%s:%04X", text, ntohs(address.port));
}

std::optional<uid_t> SearchProc(const SocketAddress& client, const SocketAddress& server,
                                bool ipv6) {
  constexpr size_t kStateField = 3;
  constexpr size_t kUserField = 7;
  constexpr size_t kInodeField = 9;
  const std::string ends =
      internal::Sprintf(" %s %s ", ProcText(client, ipv6), ProcText(server, ipv6));
  std::ifstream file(ipv6 ? "/proc/thread-self/net/tcp6" : "/proc/thread-self/net/tcp");
  for (std::string line; std::getline(file, line);) {
    if (line.find(ends) == std::string::npos) continue;
    const std::vector<std::string> fields = absl::StrSplit(line, ' ', absl::SkipEmpty());
    unsigned state = 0;
    uid_t user = 0;
    uint64_t inode = 0;
    if (fields.size() > kInodeField && absl::SimpleHexAtoi(fields[kStateField], &state) &&
        absl::SimpleAtoi(fields[kUserField], &user) &&
        absl::SimpleAtoi(fields[kInodeField], &inode) && IsOpenAndConnected(state, inode)) {
      return user;
    }
  }
  return std::nullopt;
}

bool IsEstablished(const Socket& connection) {
  tcp_info info{};
  socklen_t size = sizeof(info);
  return getsockopt(connection.get(), IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
         info.tcpi_state == TCP_ESTABLISHED;
}

// In a user namespace, all users who have no number there appear as one, usually 65534.
bool MayStandForAnyone(uid_t user) {
  uid_t overflow = 0;
  if (!(std::ifstream("/proc/sys/kernel/overflowuid") >> overflow)) overflow = 65534;
  if (user != overflow) return false;
  uint64_t inside = 0;
  uint64_t outside = 0;
  uint64_t mapped_users = 0;
  std::ifstream("/proc/self/uid_map") >> inside >> outside >> mapped_users;
  return mapped_users != UINT32_MAX;
}

}  // namespace

std::optional<uid_t> PeerUser(const Socket& connection, SocketTable table) {
  const std::optional<SocketAddress> client = AddressOf(connection, getpeername);
  const std::optional<SocketAddress> server = AddressOf(connection, getsockname);
  if (!client || !server) return std::nullopt;
  std::optional<uid_t> user;
  if (table == SocketTable::kNetlink) {
    user = AskNetlink(*client, *server);
  } else {
    if (client->is_ipv4()) user = SearchProc(*client, *server, /*ipv6=*/false);
    if (!user) user = SearchProc(*client, *server, /*ipv6=*/true);
  }
  // The client may have left, and another user's socket may have taken its port. That one cannot
  // have connected while our end lives, so if our end still does, the lookup found our own peer.
  if (!user || !IsEstablished(connection) || MayStandForAnyone(*user)) return std::nullopt;
  return user;
}

bool IsFromOwnUser(const Socket& connection) {
  std::optional<uid_t> user = PeerUser(connection, SocketTable::kNetlink);
  if (!user && IsEstablished(connection)) user = PeerUser(connection, SocketTable::kProc);
  return user && (*user == 0 || *user == geteuid());
}

}  // namespace widetable::server
