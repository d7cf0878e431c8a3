// Joins the calls to gRPC. Its synchronous server gives each call a thread, which may wait for the
// disk or for a slow client, and answers Unimplemented to every method that we do not declare.

#include "widetable/server.h"

#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/auth_metadata_processor.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "server/access.h"
#include "server/calls.h"
#include "server/watcher.h"
#include "wire/services.h"
#include "wire/status.h"

namespace widetable::server {
namespace {

using Context = grpc::ServerContext;
using Headers = grpc::AuthMetadataProcessor::InputMetadata;

// As at Google's front ends. A client queues the calls beyond it, and so is not refused.
constexpr int kCallsPerConnection = 100;
// Threads that wait for calls. Beyond this many, a thread ends with its call.
constexpr int kIdleThreads = 16;
// Google's clients ping every 30 seconds, which gRPC by default takes for abuse.
constexpr int kShortestPingIntervalMs = 10'000;

std::string_view HeaderOf(const Headers& headers, const char* name) {
  const auto found = headers.find(name);
  if (found == headers.end()) return {};
  return {found->second.data(), found->second.size()};
}

grpc::Status Authenticate(const Headers& headers, std::string_view token) {
  if (PresentsToken(HeaderOf(headers, "authorization"), token)) return grpc::Status::OK;
  return {grpc::StatusCode::UNAUTHENTICATED,
          "this server needs its token, in the header \"authorization: Bearer TOKEN\""};
}

// Turns a stranger away at the headers, before the request is received. gRPC has this only for TLS.
class Doorkeeper final : public grpc::AuthMetadataProcessor {
 public:
  explicit Doorkeeper(std::string token) : token_(std::move(token)) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& headers, grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    if (HeaderOf(headers, ":path").starts_with("/grpc.health.v1.Health/")) return grpc::Status::OK;
    return Authenticate(headers, token_);
  }

 private:
  const std::string token_;
};

std::shared_ptr<grpc::ServerCredentials> CredentialsOf(const ServerOptions& options) {
  if (options.tls_key.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({options.tls_key, options.tls_certificate});
  std::shared_ptr<grpc::ServerCredentials> credentials = grpc::SslServerCredentials(tls);
  if (!options.token.empty()) {
    credentials->SetAuthMetadataProcessor(std::make_shared<Doorkeeper>(options.token));
  }
  return credentials;
}

template <class Response>
class GrpcStream final : public Stream<Response> {
 public:
  GrpcStream(const Context& context, grpc::ServerWriter<Response>& writer, Watcher& watcher)
      : writer_(writer), watch_(watcher, [&context] { return context.IsCancelled(); }) {}

  bool Send(const Response& response) override { return writer_.Write(response); }
  void SendLast(const Response& response) override { writer_.WriteLast(response, {}); }
  std::stop_token stop_token() const override { return watch_.token(); }

 private:
  grpc::ServerWriter<Response>& writer_;
  Watcher::Watch watch_;
};

// What every call goes through.
class Dispatcher {
 public:
  Dispatcher(Served served, std::string token)
      : served_(std::move(served)), token_(std::move(token)) {}

  template <class Request, class Response>
  grpc::Status operator()(Context* context, const Request* request, Response* response) const {
    if (!token_.empty()) {
      grpc::Status status = Authenticate(context->client_metadata(), token_);
      if (!status.ok()) return status;
    }
    return wire::ToWire(Answer(served_, *request, *response));
  }

  template <class Request, class Response>
  grpc::Status operator()(Context* context, const Request* request,
                          grpc::ServerWriter<Response>* writer) const {
    GrpcStream<Response> stream(*context, *writer, watcher_);
    return (*this)(context, request, &stream);
  }

 private:
  const Served served_;
  const std::string token_;
  mutable Watcher watcher_;
};

class DataService final : public v2::Bigtable::Service {
 public:
  explicit DataService(const Dispatcher& dispatch) : dispatch_(dispatch) {}

  grpc::Status ReadRows(Context* context, const v2::ReadRowsRequest* request,
                        grpc::ServerWriter<v2::ReadRowsResponse>* writer) override {
    return dispatch_(context, request, writer);
  }
  grpc::Status SampleRowKeys(Context* context, const v2::SampleRowKeysRequest* request,
                             grpc::ServerWriter<v2::SampleRowKeysResponse>* writer) override {
    return dispatch_(context, request, writer);
  }
  grpc::Status MutateRow(Context* context, const v2::MutateRowRequest* request,
                         v2::MutateRowResponse* response) override {
    return dispatch_(context, request, response);
  }
  grpc::Status MutateRows(Context* context, const v2::UnparsedMutateRowsRequest* request,
                          grpc::ServerWriter<v2::MutateRowsResponse>* writer) override {
    return dispatch_(context, request, writer);
  }
  grpc::Status CheckAndMutateRow(Context* context, const v2::CheckAndMutateRowRequest* request,
                                 v2::CheckAndMutateRowResponse* response) override {
    return dispatch_(context, request, response);
  }
  grpc::Status ReadModifyWriteRow(Context* context, const v2::ReadModifyWriteRowRequest* request,
                                  v2::ReadModifyWriteRowResponse* response) override {
    return dispatch_(context, request, response);
  }
  grpc::Status PingAndWarm(Context* context, const v2::PingAndWarmRequest* request,
                           v2::PingAndWarmResponse* response) override {
    return dispatch_(context, request, response);
  }

 private:
  const Dispatcher& dispatch_;
};

class AdminService final : public admin::BigtableTableAdmin::Service {
 public:
  explicit AdminService(const Dispatcher& dispatch) : dispatch_(dispatch) {}

  grpc::Status CreateTable(Context* context, const admin::CreateTableRequest* request,
                           admin::Table* response) override {
    return dispatch_(context, request, response);
  }
  grpc::Status GetTable(Context* context, const admin::GetTableRequest* request,
                        admin::Table* response) override {
    return dispatch_(context, request, response);
  }
  grpc::Status ListTables(Context* context, const admin::ListTablesRequest* request,
                          admin::ListTablesResponse* response) override {
    return dispatch_(context, request, response);
  }
  grpc::Status DeleteTable(Context* context, const admin::DeleteTableRequest* request,
                           admin::Empty* response) override {
    return dispatch_(context, request, response);
  }
  grpc::Status ModifyColumnFamilies(Context* context,
                                    const admin::ModifyColumnFamiliesRequest* request,
                                    admin::Table* response) override {
    return dispatch_(context, request, response);
  }
  grpc::Status DropRowRange(Context* context, const admin::DropRowRangeRequest* request,
                            admin::Empty* response) override {
    return dispatch_(context, request, response);
  }
  grpc::Status GenerateConsistencyToken(
      Context* context, const admin::GenerateConsistencyTokenRequest* request,
      admin::GenerateConsistencyTokenResponse* response) override {
    return dispatch_(context, request, response);
  }
  grpc::Status CheckConsistency(Context* context, const admin::CheckConsistencyRequest* request,
                                admin::CheckConsistencyResponse* response) override {
    return dispatch_(context, request, response);
  }

 private:
  const Dispatcher& dispatch_;
};

void SetLimits(const ServerOptions& options, grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(static_cast<int>(options.max_request_bytes));
  // The last thread is left to refuse calls.
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(options.max_calls + 1));
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kIdleThreads);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kCallsPerConnection);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kShortestPingIntervalMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
}

}  // namespace

class Server::Running {
 public:
  Running(Database database, const ServerOptions& options)
      : dispatch_({std::move(database), options.write}, options.token),
        data_(dispatch_),
        admin_(dispatch_),
        drain_time_(options.drain_time) {}
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { Stop(); }

  absl::Status Listen(const Endpoint& endpoint, const ServerOptions& options) {
    address_ = absl::StrFormat("%s:%d", endpoint.host, endpoint.port);
    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    builder.AddListeningPort(address_, CredentialsOf(options), &port_);
    // Or a second server could take the same port, and half of the connections.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    SetLimits(options, builder);
    builder.RegisterService(&data_).RegisterService(&admin_);
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) {
      return absl::UnavailableError(absl::StrFormat(
          "cannot listen on %s: check that the port is free and the address is this machine's%s",
          address_,
          options.tls_key.empty() ? "" : ", and that the certificate and key are a pair"));
    }
    address_ = absl::StrFormat("%s:%d", endpoint.host, port_);
    for (const char* service :
         {v2::Bigtable::service_full_name(), admin::BigtableTableAdmin::service_full_name()}) {
      server_->GetHealthCheckService()->SetServingStatus(service, true);
    }
    return absl::OkStatus();
  }

  void Stop() {
    const std::lock_guard lock(mutex_);
    if (server_ == nullptr) return;
    server_->GetHealthCheckService()->Shutdown();
    server_->Shutdown(std::chrono::system_clock::now() + drain_time_);
    server_.reset();
  }

  std::string_view address() const { return address_; }
  int port() const { return port_; }

 private:
  const Dispatcher dispatch_;
  DataService data_;
  AdminService admin_;
  const std::chrono::milliseconds drain_time_;
  std::string address_;
  int port_ = 0;
  std::mutex mutex_;
  std::unique_ptr<grpc::Server> server_;  // Null once stopped.
};

absl::StatusOr<Server> Server::Start(Database database, const ServerOptions& options) {
  WT_ASSIGN_OR_RETURN(const Endpoint endpoint, CheckOptions(options));
  auto running = std::make_unique<Running>(std::move(database), options);
  WT_RETURN_IF_ERROR(running->Listen(endpoint, options));
  return Server(std::move(running));
}

Server::Server(std::unique_ptr<Running> running) : running_(std::move(running)) {}
Server::Server(Server&& other) noexcept = default;
Server& Server::operator=(Server&& other) noexcept = default;
Server::~Server() = default;

std::string_view Server::address() const { return running_->address(); }
int Server::port() const { return running_->port(); }
void Server::Stop() { running_->Stop(); }

}  // namespace widetable::server
