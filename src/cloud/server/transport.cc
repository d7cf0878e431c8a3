#include "cloud/server/transport.h"

#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "cloud/server/memory_limits.h"
#include "cloud/wire/names.h"
#include "common/base/mutex.h"

namespace widetable::server {
namespace {

// Google's clients ping every 30 seconds, which gRPC by default takes for abuse.
constexpr int kShortestPingIntervalMs = 1'000;
// Threads that are never in a handler, so that responses complete and calls are refused.
constexpr size_t kSpareThreads = 2;
// Calls that are kept ready for clients to start.
constexpr int kReadyCalls = 8;

std::shared_ptr<grpc::ServerCredentials> CredentialsOf(const ServerOptions& options) {
  if (options.tls_key.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({options.tls_key, options.tls_certificate});
  return grpc::SslServerCredentials(tls);
}

// gRPC reports a bad certificate or key only when it binds a port itself. So this starts a server
// that has no methods, and stops it again.
bool CanUseCertificate(const ServerOptions& options) {
  grpc::CallbackGenericService nothing;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", CredentialsOf(options));
  builder.RegisterCallbackGenericService(&nothing);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) return false;
  server->Shutdown(std::chrono::system_clock::now());
  return true;
}

void SetLimits(const ServerOptions& options, grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(static_cast<int>(options.max_request_bytes));
  // gRPC may compare a request with that limit only once it has all of it. The quota ends a call
  // that sends without end, and leaves room for requests within the limit.
  constexpr size_t kLeastQuota = size_t{256} << 20;
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(
      std::max(options.memory_budget, kLeastQuota) + 4 * options.max_request_bytes));
  // With the probe, gRPC buffers megabytes of each request that waits for its turn.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kCallsPerConnection);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kShortestPingIntervalMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> Transport::Start(const ServerOptions& options,
                                                            Handler handler) {
  if (!options.tls_key.empty() && !CanUseCertificate(options)) {
    return absl::UnavailableError(
        "cannot listen with TLS: check that the certificate and key are a pair, in PEM");
  }
  auto transport = std::make_unique<Transport>(std::move(handler));
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  transport->acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
      CredentialsOf(options));
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  SetLimits(options, builder);
  builder.RegisterAsyncGenericService(&transport->service_);
  transport->queue_ = builder.AddCompletionQueue();
  transport->server_ = builder.BuildAndStart();
  if (transport->server_ == nullptr || !transport->ReserveThreads(0)) {
    return absl::UnavailableError("cannot start gRPC's server");
  }
  for (const std::string_view service : {wire::kDataService, wire::kAdminService}) {
    transport->server_->GetHealthCheckService()->SetServingStatus(std::string(service), true);
  }
  for (int i = 0; i < kReadyCalls; ++i) transport->AcceptCall();
  return transport;
}

Transport::~Transport() {
  if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now());
  {
    // Only a call starts operations, and none may start once the queue is shut down.
    const internal::MutexLock lock(mutex_);
    while (calls_ > 0) no_calls_.Wait(mutex_);
  }
  if (queue_ != nullptr) queue_->Shutdown();
  threads_.clear();
}

void Transport::Serve(Socket connection) {
  grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
  parameters.fd = connection.Release();
  acceptor_->HandleNewConnection(&parameters);
}

// The thread that learns of a request goes on to handle it, which saves waking another.
bool Transport::ReserveThreads(size_t blocking) {
  const internal::MutexLock lock(mutex_);
  try {
    while (threads_.size() < blocking + kSpareThreads) {
      threads_.emplace_back([this] {
        void* tag = nullptr;
        for (bool ok = false; queue_->Next(&tag, &ok);) Call::Complete(tag, ok);
      });
    }
  } catch (const std::system_error&) {
    return false;
  }
  return true;
}

void Transport::ReportStopping() { server_->GetHealthCheckService()->Shutdown(); }

void Transport::AcceptCall() {
  {
    const internal::MutexLock lock(mutex_);
    ++calls_;
  }
  const std::shared_ptr<Call> call(new Call, [this](const Call* ended) {
    delete ended;
    const internal::MutexLock lock(mutex_);
    if (--calls_ == 0) no_calls_.NotifyAll();
  });
  call->Accept(service_, *queue_, [this, call](bool started) {
    if (!started) return;
    AcceptCall();
    handler_(call);
  });
}

}  // namespace widetable::server
