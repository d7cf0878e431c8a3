// Every connection here is to 127.0.0.1, and to a server that the test started.

#include "widetable/server.h"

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
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/random.h"
#include "support/temp_directory.h"
#include "wire/data.h"
#include "wire/schema.h"
#include "wire/services.h"
#include "wire/status.h"

namespace widetable::server {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
namespace admin = wire::admin;
namespace v2 = wire::v2;
using test::Must;
using Admin = admin::BigtableTableAdmin::Stub;
using Data = v2::Bigtable::Stub;

constexpr const char* kInstance = "projects/p/instances/i";
constexpr const char* kTable = "projects/p/instances/i/tables/t";
constexpr size_t kMebibyte = size_t{1} << 20;

template <class Condition>
bool Eventually(Condition condition) {
  for (int i = 0; i < 6000; ++i) {
    if (condition()) return true;
    std::this_thread::sleep_for(5ms);
  }
  return false;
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
    channel = grpc::CreateCustomChannel(
        absl::StrFormat("ipv4:127.0.0.1:%d", server->port()),
        options.tls_key.empty() ? grpc::InsecureChannelCredentials()
                                : grpc::SslCredentials({options.tls_certificate, "", ""}),
        arguments);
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
    EXPECT_EQ(std::system(command.c_str()), 0) << command;
    const auto contents = [&](const char* name) {
      std::ifstream file(directory.path() / name);
      return std::string(std::istreambuf_iterator<char>(file), {});
    };
    return {.tls_certificate = contents("certificate"), .tls_key = contents("key")};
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

TEST_F(ServerTest, SharesTheDatabaseWithItsProgram) {
  Start();
  ASSERT_OK(Apply("k", Mutation().Set("f", "q", "v", Timestamp(1ms))));
  EXPECT_EQ(test::CellsText(table.ReadRow("k")), "f:q@1000=v");
  EXPECT_STATUS(Apply("k", Mutation().DeleteRow().Set("absent", "q", "v")), kNotFound, "absent");

  v2::CheckAndMutateRowRequest check;
  check.set_table_name(kTable);
  check.set_row_key("k");
  Must(wire::ToWire(Mutation().Set("g", "q", "yes"), *check.mutable_true_mutations()));
  EXPECT_TRUE(Must(CallData<v2::CheckAndMutateRowResponse>("CheckAndMutateRow", check))
                  .predicate_matched());

  v2::ReadModifyWriteRowRequest update;
  update.set_table_name(kTable);
  update.set_row_key("k");
  wire::ToWire(RowUpdate().Append("g", "q", "!"), *update.mutable_rules());
  const auto updated = Must(CallData<v2::ReadModifyWriteRowResponse>("ReadModifyWriteRow", update));
  EXPECT_EQ(updated.row().families(0).columns(0).cells(0).value(), "yes!");

  ASSERT_OK(database.DropTable("t"));
  EXPECT_STATUS(Apply("k", Mutation().DeleteRow()), kNotFound);
  ASSERT_OK(database.Close());
  EXPECT_STATUS(Apply("k", Mutation().DeleteRow()), kFailedPrecondition, "closed");
}

TEST_F(ServerTest, EachEntryOfABatchIsAnsweredByItsIndex) {
  Start();
  v2::MutateRowsRequest request;
  EXPECT_STATUS(MutateRows(request), kInvalidArgument, "at least one");
  constexpr int kEntries = 2500;
  for (int i = 0; i < kEntries; ++i) {
    auto& entry = *request.add_entries();
    entry.set_row_key(test::NumberedKey(i));
    v2::Mutation& mutation = *entry.add_mutations();
    if (i % 4 == 0) mutation.mutable_set_cell()->set_family_name("f");
    if (i % 4 == 1) mutation.mutable_set_cell()->set_family_name("absent");
    if (i % 4 == 2) mutation.mutable_merge_to_cell()->set_family_name("sum");  // Of NULL.
  }
  using Code = absl::StatusCode;
  constexpr Code kCodes[] = {Code::kOk, Code::kNotFound, Code::kOk, Code::kInvalidArgument};
  int answered = 0;
  for (const auto& response : Must(MutateRows(request))) {
    for (const auto& entry : response.entries()) {
      ASSERT_EQ(entry.index(), answered);
      ASSERT_EQ(wire::FromWire(entry.status()).code(), kCodes[answered++ % 4]);
    }
  }
  EXPECT_EQ(answered, kEntries);
  EXPECT_EQ(test::KeysText(table.ReadRows(RowRange::All(), {.limit = 2})), "row00000 row00004");

  for (size_t i = 0; i < kMaxOperations; ++i) request.mutable_entries(i % 2)->add_mutations();
  EXPECT_STATUS(MutateRows(request), kInvalidArgument, "kMaxOperations");
  v2::UnparsedMutateRowsRequest malformed;
  malformed.add_entries("\x0a\x05k");  // A key of five bytes, cut short.
  EXPECT_STATUS(Stream(&Data::MutateRows, malformed), kInvalidArgument, "entry 0");
}

TEST_F(ServerTest, ReadsTakeALimitADirectionAndStatistics) {
  Start();
  for (const char* key : {"a", "b", "c"}) Must(table.Apply(key, Mutation().Set("f", "q", key)));
  v2::ReadRowsRequest request;
  request.set_reversed(true);
  request.set_rows_limit(1);
  request.mutable_filter()->set_value_regex_filter("[ab]");
  request.set_request_stats_view(v2::ReadRowsRequest::REQUEST_STATS_FULL);
  const auto responses = Must(Stream(&Data::ReadRows, request));
  EXPECT_EQ(responses.at(0).chunks(0).row_key(), "b");
  const ReadStats stats = wire::FromWire(
      responses.back().request_stats().full_read_stats_view().read_iteration_stats());
  EXPECT_EQ(stats.rows_seen, 2U);
  EXPECT_EQ(stats.rows_returned, 1U);

  request.set_rows_limit(-1);
  EXPECT_STATUS(Stream(&Data::ReadRows, request), kInvalidArgument, "rows_limit");
  EXPECT_EQ(Must(Stream(&Data::SampleRowKeys, v2::SampleRowKeysRequest())).back().row_key(), "");
}

// The client takes no message above 4 MiB.
TEST_F(ServerTest, ALargeValueComesInChunks) {
  Start();
  const std::string value = test::Random(1).Bytes(9 * kMebibyte + 1);
  ASSERT_OK(Apply("k", Mutation().Set("f", "q", value)));
  std::string received;
  for (const auto& response : Must(Stream(&Data::ReadRows, v2::ReadRowsRequest()))) {
    for (const auto& chunk : response.chunks()) {
      received += chunk.value();
      EXPECT_EQ(chunk.commit_row(), received.size() == value.size());
    }
  }
  EXPECT_TRUE(received == value);
}

TEST_F(ServerTest, AScanWaitsForItsClientAndEndsWhenCancelled) {
  WriteManyRows();
  Start({.max_calls = 1});
  Scan scan(*data);
  ASSERT_TRUE(scan.Read());
  // The scan holds the only thread, so it has not run ahead to the end.
  std::this_thread::sleep_for(200ms);
  EXPECT_STATUS(Ping(), kResourceExhausted);
  ExpectThatCancellingEnds(scan);
}

TEST_F(ServerTest, AScanThatHasNothingToSendEndsWhenCancelled) {
  Must(table.Apply("first", Mutation().Set("g", "q", std::string(kMebibyte + 1, 'v'))));
  WriteManyRows();
  Start({.max_calls = 1});
  // After the first row it passes nothing, and takes many seconds to find that out.
  const Filter slow = Filter::Interleave(std::vector(1000, Filter::ValueRegex("v*[wx]v*")));
  Scan scan(*data,
            Filter::Interleave({Filter::Family("g"), Filter::Chain({Filter::Family("f"), slow})}));
  ASSERT_TRUE(scan.Read());
  ExpectThatCancellingEnds(scan);
}

TEST_F(ServerTest, StopLetsCallsFinish) {
  WriteManyRows();
  Start({.drain_time = 5min});
  Scan scan(*data);
  ASSERT_TRUE(scan.Read());
  const std::jthread stopper([&] { server->Stop(); });
  EXPECT_TRUE(Eventually([&] { return !Ping().ok(); }));
  EXPECT_OK(scan.Finish());
  EXPECT_EQ(scan.rows(), kManyRows);
}

TEST_F(ServerTest, StopCancelsCallsThatOutlastTheDrainTime) {
  WriteManyRows();
  Start({.drain_time = 0s});
  Scan scan(*data);
  ASSERT_TRUE(scan.Read());
  server->Stop();
  server->Stop();
  // A client may resume after this code, and no other.
  EXPECT_STATUS(scan.Finish(), kUnavailable);
  EXPECT_OK(table.ReadRow("k"));
}

TEST_F(ServerTest, ALargeRequestIsRefused) {
  Start({.max_request_bytes = 2000});
  EXPECT_OK(Apply("k", Mutation().Set("f", "q", std::string(1900, 'v'))));
  EXPECT_STATUS(Apply("k", Mutation().Set("f", "q", std::string(2000, 'v'))), kResourceExhausted);
}

TEST_F(ServerTest, TablesAreCreatedChangedAndDeleted) {
  Start();
  admin::CreateTableRequest create;
  create.set_parent(kInstance);
  create.set_table_id("u");
  wire::ToWire({.families = {{"f"}}, .split_keys = {"m"}}, create);
  const std::string name = Must(CallAdmin<admin::Table>("CreateTable", create)).name();
  EXPECT_STATUS(CallAdmin<admin::Table>("CreateTable", create), kAlreadyExists);
  const Table created = Must(database.OpenTable("u"));
  EXPECT_EQ(Must(created.GetSchema()).granularity, Granularity::kMilliseconds);
  EXPECT_EQ(Must(created.ListTablets()).size(), 2U);

  admin::ModifyColumnFamiliesRequest modify;
  modify.set_name(name);
  EXPECT_STATUS(CallAdmin<admin::Table>("ModifyColumnFamilies", modify), kInvalidArgument);
  Must(wire::ToWire(SchemaChange().AddFamily({"g"}), *modify.mutable_modifications()));
  EXPECT_EQ(Must(CallAdmin<admin::Table>("ModifyColumnFamilies", modify)).column_families_size(),
            2);

  admin::GetTableRequest get;
  get.set_name(name);
  EXPECT_EQ(Must(CallAdmin<admin::Table>("GetTable", get)).column_families_size(), 2);
  get.set_view(admin::Table::NAME_ONLY);
  EXPECT_EQ(Must(CallAdmin<admin::Table>("GetTable", get)).column_families_size(), 0);

  for (const char* key : {"a1", "b1"}) Must(created.Apply(key, Mutation().Set("f", "q", "v")));
  admin::DropRowRangeRequest drop;
  drop.set_name(name);
  drop.set_delete_all_data_from_table(false);
  EXPECT_OK(CallAdmin<admin::Empty>("DropRowRange", drop));
  drop.set_row_key_prefix("a");
  EXPECT_OK(CallAdmin<admin::Empty>("DropRowRange", drop));
  EXPECT_EQ(test::KeysText(created.ReadRows(RowRange::All())), "b1");

  admin::DeleteTableRequest remove;
  remove.set_name(name);
  EXPECT_OK(CallAdmin<admin::Empty>("DeleteTable", remove));
  EXPECT_STATUS(CallAdmin<admin::Table>("GetTable", get), kNotFound);
}

TEST_F(ServerTest, TablesAreListedInPages) {
  Start();
  for (const char* name : {"a", "b", "u"}) Must(database.CreateTable(name, {}));
  Must(Index::Create(database, {.table = "t", .name = "unlisted", .family = "f"}));
  admin::ListTablesRequest request;
  request.set_parent(kInstance);
  request.set_page_size(2);
  request.set_view(admin::Table::SCHEMA_VIEW);
  std::string listed;
  do {
    const auto page = Must(CallAdmin<admin::ListTablesResponse>("ListTables", request));
    for (const admin::Table& entry : page.tables()) {
      absl::StrAppendFormat(&listed, "%c%d ", entry.name().back(), entry.column_families_size());
    }
    listed += "| ";
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  EXPECT_EQ(listed, "a0 b0 | t3 u0 | ");
}

TEST_F(ServerTest, ATableIsAlwaysConsistent) {
  Start();
  admin::GenerateConsistencyTokenRequest generate;
  generate.set_name(kTable);
  admin::CheckConsistencyRequest check;
  check.set_name(kTable);
  using Checked = admin::CheckConsistencyResponse;
  EXPECT_STATUS(CallAdmin<Checked>("CheckConsistency", check), kInvalidArgument, "token");
  check.set_consistency_token(
      Must(CallAdmin<admin::GenerateConsistencyTokenResponse>("GenerateConsistencyToken", generate))
          .consistency_token());
  EXPECT_TRUE(Must(CallAdmin<Checked>("CheckConsistency", check)).consistent());
}

TEST_F(ServerTest, OtherMethodsAreUnimplementedAndHealthIsServed) {
  Start();
  const admin::Empty nothing;
  EXPECT_STATUS(CallData<admin::Empty>("GenerateInitialChangeStreamPartitions", nothing),
                kUnimplemented);
  EXPECT_STATUS(CallAdmin<admin::Empty>("CreateBackup", nothing), kUnimplemented);
  EXPECT_STATUS(CallData<admin::Empty>("MutateRow", nothing), kInvalidArgument, "no table");
  EXPECT_TRUE(Must(Serving("")));
  EXPECT_TRUE(Must(Serving("google.bigtable.v2.Bigtable")));
  EXPECT_STATUS(Serving("other"), kNotFound);
}

TEST_F(ServerTest, ATokenGuardsEveryCallButHealthChecks) {
  for (ServerOptions options : {ServerOptions(), WithTls()}) {
    if (!options.tls_key.empty()) options.listen = "0.0.0.0:0";
    options.token = "secret";
    Start(options);
    for (const char* header : {"", "secret", "Bearer secre", "Bearer secreT", "Bearer secrets"}) {
      authorization = header;
      EXPECT_STATUS(Apply("k", Mutation().Set("f", "q", "v")), kUnauthenticated) << header;
      EXPECT_STATUS(Stream(&Data::ReadRows, v2::ReadRowsRequest()), kUnauthenticated);
      EXPECT_STATUS(CallAdmin<admin::Empty>("DeleteTable", admin::Empty()), kUnauthenticated);
      EXPECT_TRUE(Must(Serving("")));
    }
    EXPECT_TRUE(Must(table.ReadRow("k")).empty());
    authorization = "bearer secret";
    EXPECT_OK(Apply("other", Mutation().Set("f", "q", "v")));
  }
}

TEST_F(ServerTest, AnAddressBeyondLoopbackNeedsTlsAndAToken) {
  const ServerOptions tls = WithTls();
  for (ServerOptions options : {ServerOptions(), tls, ServerOptions{.token = "secret"}}) {
    for (const char* address : {"0.0.0.0:0", "[::]:0"}) {
      options.listen = address;
      EXPECT_STATUS(Server::Start(database, options), kInvalidArgument, "both TLS and a token");
    }
  }
  for (const char* address : {"localhost:1", "127.0.0.2:1", "[::1]:1"}) {
    EXPECT_OK(ServerOptions{.listen = address}.status());
  }
  Start({.listen = "0.0.0.0:0", .insecure = true});
  EXPECT_OK(Ping());
}

TEST_F(ServerTest, BadOptionsAreRefused) {
  for (const char* address : {"", "8086", ":8086", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536",
                              "127.0.0.1:-1", "127.0.0.1:1x", "::1:1", "127.0.0.1.invalid:1"}) {
    EXPECT_STATUS(ServerOptions{.listen = address}.status(), kInvalidArgument, "not an address");
  }
  for (const ServerOptions& options : std::vector<ServerOptions>{{.tls_key = "key"},
                                                                 {.token = "two words"},
                                                                 {.max_request_bytes = 0},
                                                                 {.max_calls = 0},
                                                                 {.drain_time = -1s}}) {
    EXPECT_STATUS(options.status(), kInvalidArgument);
  }
  EXPECT_STATUS(
      Server::Start(database, {.listen = "127.0.0.1:0", .tls_certificate = "a", .tls_key = "b"}),
      kUnavailable, "certificate");
  Start();
  EXPECT_STATUS(Server::Start(database, {.listen = std::string(server->address())}), kUnavailable,
                "port is free");
}

}  // namespace
}  // namespace widetable::server
