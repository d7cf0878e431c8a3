// What a client can do at a widetable:// address beyond what Bigtable can.

#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "cloud/server/server_fixture.h"
#include "support/row_text.h"
#include "support/simulated_machine.h"

namespace widetable::server {
namespace {

using test::KeysText;

class NativeTest : public ServerTest {
 protected:
  void Join(const ServerOptions& options = {}) {
    Start(options);
    client = Must(Connect());
    remote = Must(client.OpenTable("t"));
  }
  static Mutation Value(std::string_view value) { return Mutation().Set("f", "q", value); }

  Database client = database;
  Table remote = table;
};

TEST_F(NativeTest, TlsAndATokenComeFromOptionsOrFiles) {
  ServerOptions options = WithTls();
  options.token = "secret";
  Start(options);
  EXPECT_OK(Must(Connect({.token = "secret", .ca_certificates = options.tls_certificate}))
                .OpenTable("t")
                .status());
  const std::string at = directory.path().string();
  std::ofstream(at + "/token") << "secret\n";
  EXPECT_OK(Must(Connect({}, "?ca_file=" + at + "/certificate&token_file=" + at + "/token"))
                .OpenTable("t")
                .status());

  EXPECT_STATUS(Connect({.token = "wrong", .ca_certificates = options.tls_certificate}),
                kUnauthenticated);
  EXPECT_STATUS(Connect({.token = "secret"}), kUnavailable, "without TLS");
  EXPECT_STATUS(Connect({.token = "secret"}, "?tls=on"), kUnavailable, "with TLS");
  EXPECT_STATUS(Connect({.token = "secret", .ca_certificates = WithTls().tls_certificate}),
                kUnavailable);
  EXPECT_STATUS(Connect({}, "?token_file=" + at + "/none"), kInvalidArgument, "/none");
  for (const char* url : {"widetable://", "widetable://127.0.0.1", "widetable://127.0.0.1:0",
                          "widetable://::1:5", "widetable://127.0.0.1:1/",
                          "widetable://127.0.0.1:1?token=x", "widetable://127.0.0.1:1?tls=no"}) {
    EXPECT_STATUS(remote::Connect(url), kInvalidArgument, "HOST:PORT") << url;
  }
}

TEST_F(NativeTest, AWholeSchemaGoesBothWays) {
  Join();
  const TableSchema schema = {
      .families = {{"f", GcRule::MaxAge(1h), Aggregation::kNone, {"group", Compression::kNone}}},
      .split_keys = {"m"},
      .change_stream = ChangeStream{2h},
      .tablet_bytes = 1000,
      .tablet_rows_per_second = 5,
      .key_format = "{id:int}",
      .types = {{"f", "q", ValueType::kDouble}},
      .deletion_protection = true};
  const Table created = Must(client.EnsureTable("u", schema));
  EXPECT_EQ(Must(Must(database.OpenTable("u")).GetSchema()), schema);
  EXPECT_EQ(Must(Must(client.EnsureTable("u", schema)).GetSchema()), schema);
  EXPECT_EQ(Must(created.ListTablets()).back().rows, RowRange::StartingAt("m"));
  Must(created.Alter(
      SchemaChange().SetDeletionProtection(false).DropFamily("f").SetChangeStream(std::nullopt)));
  EXPECT_OK(client.DropTable("u"));
}

TEST_F(NativeTest, ItSeesTheOwnTablesWhicheverInstanceHasThem) {
  Join();
  admin::CreateTableRequest creation;
  creation.set_table_id("u");
  for (const char* instance : {"projects/p/instances/first", "projects/p/instances/second"}) {
    creation.set_parent(instance);
    Must(CallAdmin<admin::Table>("CreateTable", creation));
  }
  EXPECT_THAT(Must(client.ListTables()), testing::ElementsAre("t", "u"));
  EXPECT_OK(Must(client.OpenTable("@p/second:u")).Compact());
}

TEST_F(NativeTest, TheNameOfAGuestNeverReachesAnOwnTable) {
  Join({.instance = "p/i"});
  EXPECT_STATUS(client.DropTable("@p/i:t"), kNotFound);
  EXPECT_OK(database.OpenTable("t"));
}

TEST_F(NativeTest, ATokenThatOnlyReadsDoesNotChooseTheOwner) {
  Start({.token = "all", .grants = {{"reads", Grant::Right::kRead, "*"}}});
  admin::GetTableRequest request;
  authorization = "Bearer reads";
  request.set_name("projects/p/instances/other/tables/t");
  EXPECT_OK(CallAdmin<admin::Table>("GetTable", request));
  authorization = "Bearer all";
  request.set_name(kTable);
  EXPECT_OK(CallAdmin<admin::Table>("GetTable", request));
}

TEST_F(NativeTest, AWriteCanAskForASyncThatTheServerWouldNotMake) {
  test::SimulatedMachine machine;
  database = Must(machine.Open());
  Must(database.CreateTable("t", {.families = {{"f"}}}));
  Join({.write = {.sync = false}});
  Must(remote.Apply("r", Value("v"), {.sync = true}));
  for (int seed = 0; seed < 20; ++seed)
    EXPECT_FALSE(
        Must(Must(Must(machine.AfterPowerCut(seed).Open()).OpenTable("t")).ReadRow("r")).empty());
}

TEST_F(NativeTest, ATransactionEndsAsAnEmbeddedOneDoes) {
  Join({.max_request_bytes = 1 << 20});
  const auto commits = [&](Transaction& transaction) {
    Must(transaction.Apply(remote, "r", Value("v")));
    return transaction.Commit();
  };
  EXPECT_STATUS(client.RunTransaction(commits), kFailedPrecondition, "itself");
  const absl::Status too_large = client.RunTransaction([&](Transaction& transaction) {
    return transaction.Apply(remote, "r", Value(std::string(2 << 20, 'v')));
  });
  EXPECT_STATUS(too_large, kResourceExhausted);
  EXPECT_FALSE(IsOutcomeUnknown(too_large));
  EXPECT_EQ(KeysText(table.ReadRows(RowRange::All())), "");

  RowSet many;
  for (int i = 0; i < 200; ++i) many.AddKey(test::NumberedKey(i) + std::string(2000, 'k'));
  Must(table.Apply(many.keys().front(), Value("v")));
  EXPECT_OK(client.RunTransaction(
      [&](Transaction& transaction) {
        absl::Status status;
        for (const absl::StatusOr<Row>& row : transaction.ReadRows(remote, many))
          status.Update(row.ok() ? transaction.Apply(remote, "r", Value("v")) : row.status());
        return status;
      },
      {.timeout = 10s}));
}

TEST_F(NativeTest, OpenTransactionsShareTheMemoryBudget) {
  Start({.memory_budget = 8 << 20});
  client = Must(Connect({.timeout = 2s}));
  remote = Must(client.OpenTable("t"));
  const Mutation large = Value(std::string(3 << 20, 'v'));
  Transaction first = Must(client.BeginTransaction());
  Transaction second = Must(client.BeginTransaction());
  for (int i = 0; i < 3; ++i) EXPECT_OK(first.Apply(remote, "r", large));
  EXPECT_FALSE(second.Apply(remote, "s", large).ok());
  EXPECT_OK(first.Commit());
}

TEST_F(NativeTest, StatisticsAreTheDatabasesOwn) {
  Join();
  Must(remote.Apply("r", Value("v")));
  Must(client.Flush());
  Must(remote.Compact());
  Must(client.WaitForCompaction());
  EXPECT_TRUE(Eventually([&] {
    return ToPrometheusText(Must(client.GetStatistics())) ==
           ToPrometheusText(Must(database.GetStatistics()));
  }));
  EXPECT_GT(Must(client.GetStatistics()).tables.at(0).disk_bytes, 0);
}

TEST_F(NativeTest, ASnapshotKeepsItsMomentUntilItIsForgotten) {
  Join({.stall_timeout = 200ms});
  Must(table.Apply("a", Value("v")));
  const Table frozen = Must(Must(client.TakeSnapshot()).OpenTable("t"));
  Must(table.Apply("b", Value("v")));
  EXPECT_EQ(KeysText(frozen.ReadRows(RowRange::All())), "a");
  EXPECT_STATUS(frozen.Apply("c", Value("v")), kFailedPrecondition);
  EXPECT_STATUS(frozen.Alter(SchemaChange().DropFamily("f")), kFailedPrecondition);
  Must(database.Flush());
  EXPECT_TRUE(Eventually([&] { return Must(database.GetStatistics()).pinned_memory_bytes == 0; }));
  EXPECT_STATUS(frozen.ReadRow("a"), kAborted, "unused for too long");
}

TEST_F(NativeTest, ATransactionSeesItsWritesAndUndoesThem) {
  Join();
  Transaction transaction = Must(client.BeginTransaction());
  Must(transaction.Apply(remote, "a", Value("v")));
  const Savepoint savepoint = transaction.SetSavepoint();
  RowReader before = transaction.ReadRows(remote, RowRange::All());
  EXPECT_STATUS(transaction.Apply(remote, "x", Mutation().Set("none", "", "")), kNotFound);
  EXPECT_EQ(Must(transaction.Increment(remote, "b", "f", "n", 2)), 2);
  Must(transaction.DropRows(remote, RowRange::Before("b")));
  EXPECT_EQ(KeysText(std::move(before)), "a");
  EXPECT_EQ(KeysText(transaction.ReadRows(remote, RowRange::All())), "b");
  Must(transaction.RollbackTo(savepoint));
  EXPECT_STATUS(transaction.ReadRow(table, "a"), kInvalidArgument, "another database");
  EXPECT_EQ(KeysText(table.ReadRows(RowRange::All())), "");
  Must(transaction.Commit());
  EXPECT_EQ(KeysText(table.ReadRows(RowRange::All())), "a");
  EXPECT_STATUS(transaction.ReadRow(remote, "a"), kFailedPrecondition);
}

TEST_F(NativeTest, AConflictOrARestartAbortsAndIsRetried) {
  Join();
  int runs = 0;
  Must(client.RunTransaction([&](Transaction& transaction) {
    absl::Status status = transaction.Increment(remote, "r", "f", "n", 1).status();
    if (++runs == 1) Must(table.Increment("r", "f", "n", 10));
    if (runs == 2) Start({.listen = std::string(server->address())});
    if (runs == 2) transaction.ReadRow(remote, "r").IgnoreError();
    return status;
  }));
  EXPECT_EQ(runs, 3);
  EXPECT_EQ(Must(Must(table.ReadRow("r")).FindInt64("f", "n")), 11);
  EXPECT_STATUS(client.RunTransaction([](Transaction&) { return absl::AbortedError("mine"); }),
                kAborted, "mine");
}

TEST_F(NativeTest, IndexesAreMadeQueriedAndDropped) {
  Join();
  for (const auto& [key, value] : {std::pair("a", "z"), {"b", "y"}})
    Must(table.Apply(key, Value(value)));
  const IndexSchema schema = {
      .table = "t", .name = "by-q", .family = "f", .qualifier = "q", .unique = true};
  const Index index = Must(Index::Create(client, schema));
  EXPECT_STATUS(Index::Create(client, schema), kAlreadyExists);
  EXPECT_EQ(Must(Index::Ensure(client, schema)).schema(),
            Must(Index::Open(database, "t", "by-q")).schema());
  EXPECT_EQ(KeysText(index.Query(ByteRange::All())), "b a");
  EXPECT_EQ(KeysText(index.Query(ByteRange::All(), {.limit = 1})), "b");
  EXPECT_STATUS(remote.Apply("c", Value("z")), kAlreadyExists);

  const Snapshot snapshot = Must(client.TakeSnapshot());
  Transaction transaction = Must(client.BeginTransaction());
  Must(transaction.Apply(remote, "d", Value("x")));
  EXPECT_EQ(KeysText(transaction.Query(index, "x")), "d");
  Must(transaction.Commit());
  EXPECT_EQ(KeysText(index.Query("x", {.snapshot = snapshot})), "");

  const Index later = Must(Index::Create(client, {"t", "later", "f", "q", false, true}));
  EXPECT_EQ(Must(later.GetProgress()).state, IndexProgress::State::kFilling);
  Must(later.CatchUp());
  Must(later.Compact());
  EXPECT_EQ(KeysText(later.Query("x")), "d");
  Must(Index::Drop(client, "t", "later"));
  EXPECT_EQ(Must(Index::List(client)).size(), 1);
  EXPECT_STATUS(later.GetProgress(), kNotFound);
}

TEST_F(NativeTest, ChangesAreThoseOfTheEngine) {
  Join();
  Must(remote.Alter(SchemaChange().SetChangeStream(ChangeStream())));
  const ChangeToken start = Must(remote.CurrentChangeToken());
  Must(remote.Apply("a", Mutation()
                             .DeleteRow()
                             .Set("f", "q", "v")
                             .DeleteColumn("g", "q", {test::At(1), test::At(3)})));
  Must(remote.DropRows(RowRange::RightOpen("b", "d")));
  Must(remote.Alter(SchemaChange().AddFamily({"new"})));
  const auto read = [&](const Table& from) {
    std::vector<std::string> records;
    for (const auto& record : from.ReadChanges({.start = start, .follow = false})) {
      if (Must(record).kind == ChangeRecord::Kind::kHeartbeat) continue;
      records.push_back(absl::StrFormat("%s %s %d %s %d %d", record->token.ToString(), record->key,
                                        record->mutation.operations().size(), record->rows.start(),
                                        record->schema_change.steps().size(), record->ends_commit));
    }
    return records;
  };
  EXPECT_EQ(read(remote).size(), 3);
  EXPECT_EQ(read(remote), read(table));
}

}  // namespace

}  // namespace widetable::server
