// Every connection here is to 127.0.0.1, and to a server that the test started.
#ifndef WIDETABLE_TESTS_CLOUD_SERVER_SERVER_FIXTURE_H_
#define WIDETABLE_TESTS_CLOUD_SERVER_SERVER_FIXTURE_H_

#include <grpcpp/create_channel.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/security/credentials.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "cloud/remote/channel.h"
#include "cloud/wire/data.h"
#include "cloud/wire/schema.h"
#include "cloud/wire/services.h"
#include "cloud/wire/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/eventually.h"
#include "support/random.h"
#include "support/temp_directory.h"
#include "widetable/remote.h"
#include "widetable/server.h"

namespace widetable::server {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
namespace admin = wire::admin;
namespace v2 = wire::v2;
using test::Eventually;
using test::Must;
using Admin = admin::BigtableTableAdmin::Stub;
using Data = v2::Bigtable::Stub;

inline constexpr const char* kInstance = "projects/p/instances/i";
inline constexpr const char* kTable = "projects/p/instances/i/tables/t";
inline constexpr size_t kMebibyte = size_t{1} << 20;

inline bool IsOverloaded(const absl::Status& status) {
  return absl::IsUnavailable(status) && wire::RetryDelayOf(status);
}

// A scan of the whole table, which the test reads at its own pace.
class Scan {
 public:
  explicit Scan(Data& data, const Filter& filter = {}) {
    v2::ReadRowsRequest request;
    request.set_table_name(kTable);
    Must(wire::ToWire(filter, *request.mutable_filter()));
    reader_ = data.ReadRows(&context_, request);
  }

  bool Read() {
    v2::ReadRowsResponse response;
    if (!reader_->Read(&response)) return false;
    for (const auto& chunk : response.chunks()) rows_ += chunk.commit_row() ? 1 : 0;
    return true;
  }
  absl::Status Finish() {
    while (Read()) continue;
    return wire::FromWire(reader_->Finish());
  }
  void Cancel() { context_.TryCancel(); }
  int rows() const { return rows_; }

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReader<v2::ReadRowsResponse>> reader_;
  int rows_ = 0;
};

class ServerTest : public testing::Test {
 protected:
  static constexpr int kManyRows = 3000;

  void Start(ServerOptions options = {}) {
    if (options.listen == ServerOptions().listen) options.listen = "127.0.0.1:0";
    server.reset();
    server.emplace(Must(Server::Start(database, options)));
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);  // Keeps the flow-control window small.
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    channel = grpc::CreateCustomChannel(
        absl::StrFormat("ipv4:127.0.0.1:%d", server->port()),
        options.tls_key.empty() ? grpc::InsecureChannelCredentials()
                                : grpc::SslCredentials({options.tls_certificate, "", ""}),
        arguments);
    // The first attempt to connect can fail for no reason: see Client::Connect.
    channel->WaitForConnected(std::chrono::system_clock::now() + std::chrono::seconds(30));
    data = v2::Bigtable::NewStub(channel);
    tables = admin::BigtableTableAdmin::NewStub(channel);
  }

  // A call of any method by its path, with messages that have the right field numbers.
  template <class Response, class Request>
  absl::StatusOr<Response> Call(const std::string& path, const Request& request) {
    using Message = google::protobuf::MessageLite;
    grpc::ClientContext context;
    Authorize(context);
    Response response;
    const grpc::Status status = grpc::internal::BlockingUnaryCall<Message, Message>(
        channel.get(), {path.c_str(), grpc::internal::RpcMethod::NORMAL_RPC}, &context, request,
        &response);
    if (!status.ok()) return wire::FromWire(status);
    return response;
  }
  template <class Response, class Request>
  absl::StatusOr<Response> CallData(const std::string& method, const Request& request) {
    return Call<Response>("/google.bigtable.v2.Bigtable/" + method, request);
  }
  template <class Response, class Request>
  absl::StatusOr<Response> CallAdmin(const std::string& method, const Request& request) {
    return Call<Response>("/google.bigtable.admin.v2.BigtableTableAdmin/" + method, request);
  }

  template <class Response, class Request>
  absl::StatusOr<std::vector<Response>> Stream(
      std::unique_ptr<grpc::ClientReader<Response>> (Data::*method)(grpc::ClientContext*,
                                                                    const Request&),
      Request request) {
    request.set_table_name(kTable);
    grpc::ClientContext context;
    Authorize(context);
    const auto reader = (*data.*method)(&context, request);
    std::vector<Response> responses;
    for (Response response; reader->Read(&response);) responses.push_back(response);
    if (const grpc::Status status = reader->Finish(); !status.ok()) return wire::FromWire(status);
    return responses;
  }

  // The first responses of any method, on a server without TLS.
  template <class Response>
  absl::StatusOr<std::vector<Response>> Responses(const std::string& path,
                                                  const remote::Message& request,
                                                  size_t most = SIZE_MAX,
                                                  std::vector<remote::Header> headers = {}) {
    if (!authorization.empty()) headers.emplace_back("authorization", authorization);
    const auto plain = remote::PlainChannel(std::string(server->address()));
    const auto call = plain->Start(path, headers, request, std::nullopt);
    std::vector<Response> responses;
    for (Response response;
         responses.size() < most && call->Read(response, remote::Clock::now() + 1min);)
      responses.push_back(response);
    if (responses.size() < most && !call->status().ok()) return call->status();
    return responses;
  }

  absl::StatusOr<Database> Connect(const remote::ConnectOptions& options = {},
                                   std::string_view query = "") const {
    return remote::Connect(absl::StrFormat("widetable://127.0.0.1:%d%s", server->port(), query),
                           options);
  }

  absl::StatusOr<std::vector<v2::MutateRowsResponse>> MutateRows(
      const v2::MutateRowsRequest& batch) {
    v2::UnparsedMutateRowsRequest request;
    EXPECT_TRUE(request.ParseFromString(batch.SerializeAsString()));
    return Stream(&Data::MutateRows, request);
  }

  absl::Status Apply(const std::string& key, const Mutation& mutation) {
    v2::MutateRowRequest request;
    request.set_table_name(kTable);
    request.set_row_key(key);
    Must(wire::ToWire(mutation, *request.mutable_mutations()));
    return CallData<v2::MutateRowResponse>("MutateRow", request).status();
  }

  absl::Status Ping() {
    v2::PingAndWarmRequest request;
    request.set_name(kInstance);
    return CallData<v2::PingAndWarmResponse>("PingAndWarm", request).status();
  }

  // The health protocol's request is a name in field 1, and its response a number in field 1.
  absl::StatusOr<bool> Serving(const std::string& service) {
    v2::BytesValue request;
    request.set_value(service);
    const auto response = Call<v2::Status>("/grpc.health.v1.Health/Check", request);
    if (!response.ok()) return response.status();
    return response->code() == 1;
  }

  // Far more than the buffers between the server and a client hold.
  void WriteManyRows() const {
    const Mutation mutation = Mutation().Set("f", "q", std::string(10'000, 'v'));
    for (int i = 0; i < kManyRows; ++i) Must(table.Apply(test::NumberedKey(i), mutation));
    Must(database.Flush());
  }

  // For a scan of those rows, on a server that takes one call at a time.
  void ExpectThatCancellingEnds(Scan& scan) {
    scan.Cancel();
    EXPECT_STATUS(scan.Finish(), kCancelled);
    ASSERT_TRUE(Eventually([&] { return Ping().ok(); }));

    const auto blocks_seen = [&] {
      const Statistics statistics = Must(database.GetStatistics());
      return statistics.cache_hits + statistics.cache_misses;
    };
    const uint64_t by_cancelled_scan = blocks_seen();
    test::KeysText(table.ReadRows(RowRange::All()));
    EXPECT_LT(2 * by_cancelled_scan, blocks_seen() - by_cancelled_scan);
  }

  ServerOptions WithTls() const {
    const std::string at = directory.path().string();
    const std::string command = absl::StrFormat(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj "
        "/CN=test"
        " -addext subjectAltName=IP:127.0.0.1 -keyout '%s/key' -out '%s/certificate' 2>/dev/null",
        at, at);
    // NOLINTNEXTLINE(bugprone-command-processor): the command is the test's own.
    EXPECT_EQ(std::system(command.c_str()), 0) << command;
    const auto contents = [&](const char* name) {
      std::ifstream file(directory.path() / name);
      return std::string(std::istreambuf_iterator<char>(file), {});
    };
    return {.tls_certificate = contents("certificate"), .tls_key = contents("key")};
  }

  // Replaces the database with one that has the same table.
  void Open(const Options& options) {
    server.reset();
    database = Must(Database::Open(directory.path() / "second", options));
    table = Must(database.EnsureTable("t", test::TestTable::UsualSchema()));
  }

  void Authorize(grpc::ClientContext& context) const {
    if (!authorization.empty()) context.AddMetadata("authorization", authorization);
  }

  test::TempDirectory directory;
  Database database = Must(Database::Open(directory.path() / "db"));
  Table table = Must(database.CreateTable("t", test::TestTable::UsualSchema()));
  std::optional<Server> server;
  std::shared_ptr<grpc::Channel> channel;
  std::unique_ptr<Data> data;
  std::unique_ptr<Admin> tables;
  std::string authorization;
};

}  // namespace widetable::server

#endif  // WIDETABLE_TESTS_CLOUD_SERVER_SERVER_FIXTURE_H_
