#ifndef WIDETABLE_CLOUD_SERVER_TRANSPORT_H_
#define WIDETABLE_CLOUD_SERVER_TRANSPORT_H_

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "cloud/server/call.h"
#include "cloud/server/socket.h"
#include "common/base/mutex.h"
#include "widetable/server.h"

namespace widetable::server {

// A gRPC server that turns connections into Calls, and the threads that run their callbacks. It
// answers health checks by itself. Thread-safe.
class Transport {
 public:
  using Handler = std::function<void(std::shared_ptr<Call>)>;

  // Unavailable if it cannot use the certificate and key.
  static absl::StatusOr<std::unique_ptr<Transport>> Start(const ServerOptions& options,
                                                          Handler handler);

  explicit Transport(Handler handler) : handler_(std::move(handler)) {}
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  // Waits for every Call to go. The connections must have been ended first: gRPC answers CANCELLED
  // to a call that arrives while it shuts down.
  ~Transport();

  void Serve(Socket connection);

  // Sees to it that this many callbacks can block while others still run. False if the system has
  // no more threads to give.
  bool ReserveThreads(size_t blocking);

  // Health checks answer NOT_SERVING from now on.
  void ReportStopping();

 private:
  void AcceptCall();

  const Handler handler_;
  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;

  internal::Mutex mutex_;
  internal::CondVar no_calls_;
  size_t calls_ ABSL_GUARDED_BY(mutex_) = 0;  // Those that no client has started yet included.
  std::vector<std::jthread> threads_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_TRANSPORT_H_
