// Two servers that replicate one database, and the clients of both.

#include <atomic>
#include <deque>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "cloud/server/server_fixture.h"
#include "support/row_text.h"
#include "widetable/index.h"
#include "widetable/replication.h"

namespace widetable::server {
namespace {

class ClusterTest : public ServerTest {
 protected:
  struct Node {
    std::string name;
    std::string address;
    Database database;
    std::optional<Server> server = std::nullopt;

    Table table() const { return Must(database.OpenTable("t")); }
    bool Has(std::string_view key) const {
      const absl::StatusOr<Table> opened = database.OpenTable("t");
      return opened.ok() && !opened->ReadRow(key).value_or(Row()).empty();
    }
  };

  // A cluster's port is needed before it starts. These are below the ports that the system hands
  // out.
  std::string FreeAddress() const {
    for (std::random_device random;;) {
      std::string address = absl::StrFormat("127.0.0.1:%d", 10'000 + random() % 20'000);
      if ((nodes.empty() || nodes[0].address != address) &&
          Server::Start(table_less, {.listen = address}).ok())
        return address;
    }
  }

  void Run(Node& node) {
    const Node& peer = nodes[&node == &nodes.front() ? 1 : 0];
    ServerOptions options = shared;
    options.listen = node.address;
    options.drain_time = 0ms;
    options.write.sync = false;
    options.cluster = {.name = node.name,
                       .peers = {{peer.name, peer.address}},
                       .join = node.name == "b",
                       .standby = node.name == "b" && with_standby};
    node.server = Must(Server::Start(node.database, options));
  }

  void StartBoth(bool standby) {
    with_standby = standby;
    Must(table.Apply("seeded", Value()));
    nodes.push_back({"a", FreeAddress(), database});
    nodes.push_back({"b", FreeAddress(), Must(Database::Open(directory.path() / "b"))});
    for (Node& node : nodes) Run(node);
    ASSERT_TRUE(Eventually([&] { return nodes[1].Has("seeded"); }));
  }

  Database ConnectToBoth(std::string_view query) const {
    return Must(remote::Connect(
        absl::StrFormat("widetable://%s,%s%s", nodes[1].address, nodes[0].address, query)));
  }

  absl::StatusOr<bool> IsConsistentAt(const Node& node) {
    const auto plain = remote::PlainChannel(node.address);
    const auto ask = [&](const std::string& method, const remote::Message& request,
                         remote::Message& response) {
      const auto call = plain->Start("/google.bigtable.admin.v2.BigtableTableAdmin/" + method, {},
                                     request, std::nullopt);
      while (call->Read(response, remote::Clock::now() + 1min)) continue;
      return call->status();
    };
    admin::CheckConsistencyRequest request;
    request.set_name(kTable);
    admin::GenerateConsistencyTokenResponse token;
    Must(ask("GenerateConsistencyToken", request, token));
    request.set_consistency_token(token.consistency_token());
    admin::CheckConsistencyResponse response;
    if (absl::Status status = ask("CheckConsistency", request, response); !status.ok())
      return status;
    return response.consistent();
  }

  static Mutation Value() { return Mutation().Set("f", "q", "v"); }

  Database table_less = Must(Database::Open(directory.path() / "none"));
  ServerOptions shared;
  bool with_standby = false;
  std::deque<Node> nodes;
};

TEST_F(ClusterTest, PeersUseTheServersTlsAndTokenAndIndexesFollow) {
  shared = WithTls();
  shared.token = "secret";
  StartBoth(/*standby=*/true);
  Must(Index::Create(database, {"t", "now", "f", "q"}));
  Must(Index::Create(
      database,
      {.table = "t", .name = "soon", .family = "f", .qualifier = "q", .asynchronous = true}));
  const auto is_filled = [&](const char* name) {
    const absl::StatusOr<Index> index = Index::Open(nodes[1].database, "t", name);
    return index.ok() && (!index->schema().asynchronous || index->CatchUp().ok()) &&
           test::KeysText(index->Query("v")) == "seeded";
  };
  EXPECT_TRUE(Eventually([&] { return is_filled("now") && is_filled("soon"); }));
  for (const char* name : {"now", "soon"}) Must(Index::Drop(database, "t", name));
  EXPECT_TRUE(Eventually([&] {
    return Index::List(nodes[1].database).ok() && Must(Index::List(nodes[1].database)).empty();
  }));
  EXPECT_THAT(Must(nodes[0].server->GetMetrics()),
              testing::HasSubstr("widetable_replication_lag_seconds{cluster=\"b\"} "));
}

TEST_F(ClusterTest, AClientOfOneClusterFollowsOnlyAPromotion) {
  StartBoth(/*standby=*/true);
  const Database client = ConnectToBoth("");
  const Table remote = Must(client.OpenTable("t"));
  for (int i = 1; i <= 20; ++i) {
    EXPECT_EQ(Must(remote.Increment("n", "f", "q", 1)), i);
    EXPECT_EQ(Must(remote.ReadRow("n")).Find("f", "q"), EncodeInt64(i));
  }
  ASSERT_TRUE(Eventually([&] { return Must(IsConsistentAt(nodes[1])); }));
  nodes[0].server.reset();
  const std::string both = "widetable://" + nodes[0].address + "," + nodes[1].address;
  EXPECT_FALSE(Must(remote::Connect(both, {.timeout = 1500ms})).OpenTable("t").ok());
  EXPECT_STATUS(PromoteCluster(client), kInvalidArgument, "one host");

  Must(PromoteCluster(Must(remote::Connect("widetable://" + nodes[1].address))));
  EXPECT_EQ(Must(remote.Increment("n", "f", "q", 1)), 21);
  EXPECT_STATUS(Server::Start(database, {.listen = "127.0.0.1:0"}), kFailedPrecondition,
                "is cluster \"a\"");
  Run(nodes[0]);
  Must(remote.Apply("after", Value()));
  EXPECT_TRUE(Eventually([&] { return nodes[0].Has("after"); }));
  EXPECT_TRUE(Must(GetReplicationStatus(client)).clusters.at(1).standby);
}

TEST_F(ClusterTest, AClientOfAnyClusterGoesOnWithoutAnError) {
  StartBoth(/*standby=*/false);
  const Table remote = Must(ConnectToBoth("?routing=any").OpenTable("t"));
  EXPECT_EQ(Must(remote.Increment("n", "f", "q", 1)), 1);
  std::atomic<int> written = 0;
  std::jthread writer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++written) {
      EXPECT_OK(remote.Apply(test::NumberedKey(written), Value()));
      EXPECT_OK(remote.ReadRow("seeded"));
    }
  });
  for (Node* node : {&nodes[1], &nodes.front()}) {
    node->server.reset();
    EXPECT_TRUE(Eventually([&, before = written.load()] { return written > before + 20; }));
    EXPECT_FALSE(Must(IsConsistentAt(nodes[node == &nodes.front() ? 1 : 0])));
    Run(*node);
  }
  writer = {};
  ASSERT_TRUE(Eventually([&] { return Must(IsConsistentAt(nodes[0])); }));
  EXPECT_EQ(test::RowsText(nodes[0].table().ReadRows(RowRange::All())),
            test::RowsText(nodes[1].table().ReadRows(RowRange::All())));
  for (int i = 0; i < written; ++i)
    EXPECT_EQ(Must(table.ReadRow(test::NumberedKey(i))).cells().size(), 1) << i;
}

TEST_F(ClusterTest, ANewTableCanBeUsedAtOnceAtAnyCluster) {
  StartBoth(/*standby=*/false);
  const Database client = ConnectToBoth("?routing=any");
  ASSERT_TRUE(Eventually([&] { return Must(IsConsistentAt(nodes[0])); }));
  for (const char* name : {"u", "v", "w"}) {
    const Table created = Must(client.CreateTable(name, {}));
    Must(created.Alter(SchemaChange().AddFamily({"f"})));
    EXPECT_OK(created.Apply("r", Value()));
  }
}

TEST_F(ClusterTest, RowAffinityKeepsEachRowAtOneCluster) {
  StartBoth(/*standby=*/false);
  const Table remote = Must(ConnectToBoth("?routing=any&affinity=row").OpenTable("t"));
  std::vector<RowMutation> rows;
  rows.reserve(40);
  for (int i = 0; i < 40; ++i) rows.push_back({test::NumberedKey(i), Value()});
  for (const absl::Status& status : remote.BulkApply(rows)) EXPECT_OK(status);
  for (const RowMutation& row : rows) {
    EXPECT_OK(remote.Apply(row.key, Value()));
    EXPECT_EQ(Must(remote.ReadRow(row.key)).cells().size(), 2);
  }
  for (const Node& node : nodes)
    EXPECT_THAT(Must(node.server->GetMetrics()),
                testing::HasSubstr(R"(method="MutateRows",code="OK")"));
}

TEST_F(ClusterTest, NeitherANewDiskNorAClusterThatLeftPassesForTheLeader) {
  StartBoth(/*standby=*/true);
  const ClusterOptions as_a = {.name = "a", .peers = {{"b", nodes[1].address}}};
  EXPECT_STATUS(Server::Start(table_less, {.listen = "127.0.0.1:0", .cluster = as_a}),
                kFailedPrecondition, "in a group already");
  Must(LeaveReplication(nodes[1].database));
  Must(Must(ConnectToBoth("").OpenTable("t")).Apply("r", Value()));
  EXPECT_TRUE(nodes[0].Has("r"));
  EXPECT_FALSE(nodes[1].Has("r"));
}

TEST_F(ClusterTest, RestoreTableIsRefusedByName) {
  Start({.cluster = {{.name = "a"}}});
  admin::RestoreTableRequest request;
  request.set_parent(kInstance);
  request.set_table_id("u");
  EXPECT_STATUS(CallAdmin<admin::Operation>("RestoreTable", request), kUnimplemented,
                "cannot be replicated");
}

TEST_F(ClusterTest, BadOptionsAndAddressesAreNamed) {
  const auto check = [](ClusterOptions cluster) {
    return ServerOptions{.cluster = std::move(cluster)}.status();
  };
  EXPECT_STATUS(check({"a b"}), kInvalidArgument, "cluster name");
  EXPECT_STATUS(check({.name = "a", .join = true}), kInvalidArgument, "needs a peer");
  EXPECT_STATUS(check({"a", {{"a", "127.0.0.1:1"}}}), kInvalidArgument, "two clusters");
  EXPECT_STATUS(check({"a", {{"b", "127.0.0.1"}}}), kInvalidArgument, "HOST:PORT");
  EXPECT_STATUS(check({"a", {{"b", "bigtable://p/i"}}}), kInvalidArgument, "one widetable server");
  EXPECT_STATUS(remote::Connect("widetable://127.0.0.1:1,"), kInvalidArgument, "HOST:PORT");
  EXPECT_STATUS(remote::Connect("widetable://127.0.0.1:1?routing=all"), kInvalidArgument,
                "one or any");
  EXPECT_STATUS(remote::Connect("widetable://127.0.0.1:1?affinity=row"), kInvalidArgument,
                "routing=any");
}

}  // namespace

}  // namespace widetable::server
