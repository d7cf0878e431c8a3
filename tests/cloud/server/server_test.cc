#include "widetable/server.h"

#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_format.h"
#include "cloud/server/server_fixture.h"
#include "gtest/gtest.h"
#include "storage/engine/environment.h"
#include "support/random.h"
#include "support/simulated_file_system.h"

namespace widetable::server {
namespace {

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
  EXPECT_STATUS(MutateRows(request), kInvalidArgument, "No mutations provided");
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
  std::this_thread::sleep_for(200ms);  // Time enough to run ahead, if it were going to.
  ExpectThatCancellingEnds(scan);
}

TEST_F(ServerTest, AScanThatHasNothingToSendEndsWhenCancelled) {
  Must(table.Apply("first", Mutation().Set("g", "q", std::string(kMebibyte / 2, 'v'))));
  WriteManyRows();
  Start({.max_calls = 1});
  // After the first row it passes nothing, and takes many seconds to find that out.
  const Filter slow = Filter::Interleave(std::vector(1000, Filter::ValueRegex("v*[wx]v*")));
  Scan scan(*data,
            Filter::Interleave({Filter::Family("g"), Filter::Chain({Filter::Family("f"), slow})}));
  ASSERT_TRUE(scan.Read());
  // The scan is at work, so it keeps the only thread.
  EXPECT_TRUE(Eventually([&] { return IsOverloaded(Ping()); }));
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

// Google's Node client takes CANCELLED for the end of the rows.
TEST_F(ServerTest, NoCallIsCancelledByAStop) {
  Must(table.Apply("k", Mutation().Set("f", "q", "v")));
  for (int round = 0; round < 20; ++round) {
    Start({.drain_time = round % 2 == 0 ? 0s : 1min});
    ASSERT_OK(Ping());
    constexpr int kClients = 8;
    std::vector<std::jthread> clients;
    clients.reserve(kClients);
    for (int i = 0; i < kClients; ++i) {
      clients.emplace_back([&, i] {
        absl::Status status;
        while (status.ok()) {
          status = i % 2 == 0 ? Scan(*data).Finish() : Apply("k", Mutation().DeleteFamily("g"));
        }
        EXPECT_STATUS(status, kUnavailable);
      });
    }
    std::this_thread::sleep_for(5ms);
    server->Stop();
  }
}

// The filter would take many minutes over the one row.
TEST_F(ServerTest, StopEndsAFilterInsideARow) {
  Mutation wide;
  for (int i = 0; i < 3000; ++i) wide.Set("f", test::NumberedKey(i), std::string(10'000, 'v'));
  Must(table.Apply("wide", wide));
  const Filter slow = Filter::Interleave(std::vector(1000, Filter::ValueRegex("v*[wx]v*")));
  v2::CheckAndMutateRowRequest check;
  check.set_table_name(kTable);
  check.set_row_key("wide");
  Must(wire::ToWire(slow, *check.mutable_predicate_filter()));
  Must(wire::ToWire(Mutation().DeleteRow(), *check.mutable_false_mutations()));

  for (const bool conditional : {false, true}) {
    Start({.max_calls = 1, .drain_time = 0s});
    const std::jthread client([&] {
      absl::Status status;
      do {
        status = conditional
                     ? CallData<v2::CheckAndMutateRowResponse>("CheckAndMutateRow", check).status()
                     : Scan(*data, slow).Finish();
      } while (IsOverloaded(status));  // A ping had the thread.
      EXPECT_STATUS(status, kUnavailable);
    });
    EXPECT_TRUE(Eventually([&] { return IsOverloaded(Ping()); }));
    server->Stop();
  }
  EXPECT_FALSE(Must(table.ReadRow("wide")).empty());
}

TEST_F(ServerTest, AnAnsweredWriteSurvivesAPowerCut) {
  const auto disk = test::SimulatedFileSystem::New();
  database = Must(internal::OpenDatabase("/db", {}, {.file_system = disk}));
  table = Must(database.CreateTable("t", test::TestTable::UsualSchema()));
  Start();
  ASSERT_OK(Apply("k", Mutation().Set("f", "q", "v", Timestamp(1ms))));
  for (int seed = 0; seed < 10; ++seed) {
    const Database after =
        Must(internal::OpenDatabase("/db", {}, {.file_system = disk->AfterPowerCut(seed)}));
    EXPECT_EQ(test::CellsText(Must(after.OpenTable("t")).ReadRow("k")), "f:q@1000=v");
  }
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
  create.mutable_table()->clear_granularity();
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
  EXPECT_STATUS(CallData<admin::Empty>("PrepareQuery", nothing), kUnimplemented);
  EXPECT_STATUS(CallAdmin<admin::Empty>("UndeleteTable", nothing), kUnimplemented);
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
                                                                 {.drain_time = -1s},
                                                                 {.instance = "p"},
                                                                 {.instance = "p/"},
                                                                 {.instance = "p/i/t"},
                                                                 {.memory_budget = 1},
                                                                 {.stall_timeout = 0s}}) {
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
