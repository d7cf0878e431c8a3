// Checks the server's options, above all that its address is protected.
#ifndef WIDETABLE_CLOUD_SERVER_ACCESS_H_
#define WIDETABLE_CLOUD_SERVER_ACCESS_H_

#include <cstdint>
#include <string>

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

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_ACCESS_H_
