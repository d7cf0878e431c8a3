#include "cloud/server/peer_user.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <unistd.h>

#include <optional>
#include <string>
#include <utility>

#include "cloud/server/socket.h"
#include "gtest/gtest.h"

namespace widetable::server {
namespace {

// An address of either family, on port 0 unless that is changed.
struct LoopbackAddress {
  explicit LoopbackAddress(const std::string& host) {
    ipv4.sin_family = AF_INET;
    ipv6.sin6_family = AF_INET6;
    is_ipv6 = inet_pton(AF_INET6, host.c_str(), &ipv6.sin6_addr) == 1;
    inet_pton(AF_INET, host.c_str(), &ipv4.sin_addr);
  }

  Socket NewSocket() const { return Socket(socket(is_ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM, 0)); }
  sockaddr* get() {
    return is_ipv6 ? reinterpret_cast<sockaddr*>(&ipv6) : reinterpret_cast<sockaddr*>(&ipv4);
  }
  socklen_t size() const { return is_ipv6 ? sizeof(ipv6) : sizeof(ipv4); }
  in_port_t& port() { return is_ipv6 ? ipv6.sin6_port : ipv4.sin_port; }

  bool is_ipv6 = false;
  sockaddr_in ipv4 = {};
  sockaddr_in6 ipv6 = {};
};

// The hosts of the server and of the client.
using PeerUserTest = testing::TestWithParam<std::pair<const char*, const char*>>;

TEST_P(PeerUserTest, IsKnownOnlyWhileTheClientIsConnected) {
  LoopbackAddress server(GetParam().first);
  LoopbackAddress target(GetParam().second);
  const Socket listening = server.NewSocket();
  socklen_t size = server.size();
  if (bind(listening.get(), server.get(), size) != 0 || !target.NewSocket().valid()) {
    GTEST_SKIP() << "this machine lacks IPv6";
  }
  ASSERT_EQ(listen(listening.get(), 1), 0);
  ASSERT_EQ(getsockname(listening.get(), server.get(), &size), 0);
  target.port() = server.port();

  // Root can make a socket in another user's name. For anyone else, setfsuid changes nothing.
  setfsuid(60002);
  const auto user = static_cast<uid_t>(setfsuid(-1));
  std::optional<Socket> client(target.NewSocket());
  setfsuid(geteuid());
  ASSERT_EQ(connect(client->get(), target.get(), target.size()), 0);
  const Socket connection(accept(listening.get(), nullptr, nullptr));

  EXPECT_EQ(PeerUser(connection, SocketTable::kProc), user);
  EXPECT_EQ(PeerUser(connection, SocketTable::kNetlink).value_or(user), user);  // It may be absent.
  EXPECT_EQ(IsFromOwnUser(connection), user == geteuid());

  // The tables now list the client's socket as root's.
  client.reset();
  EXPECT_EQ(PeerUser(connection, SocketTable::kProc), std::nullopt);
  EXPECT_EQ(PeerUser(connection, SocketTable::kNetlink), std::nullopt);
  EXPECT_FALSE(IsFromOwnUser(connection));
}

INSTANTIATE_TEST_SUITE_P(Families, PeerUserTest,
                         testing::Values(std::pair("127.0.0.1", "127.0.0.1"),
                                         std::pair("127.0.0.1", "::ffff:127.0.0.1"),
                                         std::pair("::ffff:127.0.0.1", "127.0.0.1"),
                                         std::pair("::1", "::1")),
                         [](const auto& each) { return std::to_string(each.index); });

}  // namespace
}  // namespace widetable::server
