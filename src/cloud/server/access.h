// Who may reach the server: its address, and its token.
#ifndef WIDETABLE_CLOUD_SERVER_ACCESS_H_
#define WIDETABLE_CLOUD_SERVER_ACCESS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "widetable/server.h"

namespace widetable::server {

struct Endpoint {
  std::string host = {};  // A numeric address, in brackets if IPv6.
  uint16_t port = 0;
  bool loopback = false;
};

// Where to listen, or InvalidArgument if any option is malformed or the address is left
// unprotected. It looks up no name, so what it judges is what gets bound.
absl::StatusOr<Endpoint> CheckOptions(const ServerOptions& options);

// Whether an authorization header presents `token`. Its time does not depend on where they differ.
bool PresentsToken(std::string_view header, std::string_view token);

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_ACCESS_H_
