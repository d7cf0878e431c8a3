#ifndef WIDETABLE_CLOUD_SERVER_LISTENER_H_
#define WIDETABLE_CLOUD_SERVER_LISTENER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <thread>
#include <utility>

#include "absl/status/statusor.h"
#include "cloud/server/access.h"
#include "cloud/server/clock.h"
#include "cloud/server/socket.h"

namespace widetable::server {

// Accepts TCP connections. gRPC could do so itself, but it would not say whose a connection is, and
// it cannot close its port or its connections without ending calls with CANCELLED.
//
// It is for one thread at a time.
class Listener {
 public:
  // Unavailable if it cannot listen there.
  static absl::StatusOr<std::unique_ptr<Listener>> Bind(const Endpoint& endpoint);

  Listener(Socket socket, int port) : socket_(std::move(socket)), port_(port) {}
  ~Listener() { StopAccepting(); }

  int port() const { return port_; }

  // Hands each connection to `take`, on a thread of its own.
  void Start(std::function<void(Socket)> take);
  // Closes the port. The connections that were handed over stay open.
  void StopAccepting();
  // After StopAccepting: ends those connections, as soon as their clients have received what was
  // sent on them, or else at `deadline`. Their owner still closes the descriptors.
  void Disconnect(Clock::time_point deadline);

 private:
  void Accept(const std::stop_token& stop, const std::function<void(Socket)>& take);

  const Socket socket_;
  const int port_;
  // By descriptor, the cookie of each connection that was handed over. The kernel never reuses a
  // cookie, so it tells whether a descriptor has since been closed and reused.
  std::map<int, uint64_t> cookies_;
  std::jthread thread_;
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_LISTENER_H_
