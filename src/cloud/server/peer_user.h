// Which user is at the other end of a loopback connection.
#ifndef WIDETABLE_CLOUD_SERVER_PEER_USER_H_
#define WIDETABLE_CLOUD_SERVER_PEER_USER_H_

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "cloud/server/socket.h"

namespace widetable::server {

// The two ways in which Linux tells who owns a socket.
enum class SocketTable : uint8_t {
  kNetlink,  // One hash lookup, but some kernels and sandboxes lack it.
  kProc,     // Reads a list of all of the machine's connections.
};

// The user who made the client's socket of an accepted `connection`. Absent if that is not certain:
// for one, if the client has closed its socket or is on another machine.
std::optional<uid_t> PeerUser(const Socket& connection, SocketTable table);

// Whether the client is certainly root or this process's user.
bool IsFromOwnUser(const Socket& connection);

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_PEER_USER_H_
