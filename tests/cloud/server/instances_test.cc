#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "cloud/server/server_fixture.h"
#include "gtest/gtest.h"

namespace widetable::server {
namespace {

class InstancesTest : public ServerTest {
 protected:
  static std::string NameOf(const std::string& project, const std::string& instance) {
    return "projects/" + project + "/instances/" + instance;
  }

  absl::Status Create(const std::string& instance, const std::string& id) {
    admin::CreateTableRequest request;
    request.set_parent(instance);
    request.set_table_id(id);
    wire::ToWire({.families = {{"f"}}}, request);
    return CallAdmin<admin::Table>("CreateTable", request).status();
  }

  absl::Status Delete(const std::string& instance, const std::string& id) {
    admin::DeleteTableRequest request;
    request.set_name(instance + "/tables/" + id);
    return CallAdmin<admin::Empty>("DeleteTable", request).status();
  }

  // The ids, each followed by a space.
  std::string List(const std::string& instance) {
    admin::ListTablesRequest request;
    request.set_parent(instance);
    request.set_view(admin::Table::SCHEMA_VIEW);
    const auto response = Must(CallAdmin<admin::ListTablesResponse>("ListTables", request));
    std::string ids;
    for (const admin::Table& entry : response.tables()) {
      ids += entry.name().substr(instance.size() + std::string("/tables/").size()) + " ";
    }
    return ids;
  }

  void Restart(const ServerOptions& options = {}, const Options& open = {}) {
    server.reset();
    Must(database.Close());
    database = Must(Database::Open(directory.path() / "db", open));
    Start(options);
  }

  const std::string other = NameOf("p", "other");
};

TEST_F(InstancesTest, TheFirstThatIsNamedHasTheOwnTablesForGood) {
  Start();
  ASSERT_OK(Ping());
  Restart();
  EXPECT_EQ(List(other), "");
  EXPECT_STATUS(Delete(other, "t"), kNotFound);
  EXPECT_EQ(List(kInstance), "t ");
}

TEST_F(InstancesTest, TheOptionChoosesAndIsRemembered) {
  Start();
  ASSERT_OK(Ping());
  Restart({.instance = "p/other"});
  Restart();
  EXPECT_EQ(List(kInstance), "");
  EXPECT_EQ(List(other), "t ");

  ASSERT_OK(Create(kInstance, "u"));
  server.reset();
  EXPECT_STATUS(Server::Start(database, {.listen = "127.0.0.1:0", .instance = "p/i"}),
                kFailedPrecondition, "@p/i:u");
}

TEST_F(InstancesTest, EveryNameHasItsOwnTables) {
  Start({.instance = "p/i"});
  const std::string longest(256, '\x7f');
  const std::vector<std::string> instances = {
      NameOf("p", "a"),      NameOf("p", "A"),         NameOf("p", "a:b"),
      NameOf("p:a", "b"),    NameOf("p", "a b"),       NameOf("p", "a%20b"),
      NameOf("..", ".."),    NameOf("_index.t", "i"),  NameOf("p", "changes"),
      NameOf("p", "Москва"), NameOf(longest, longest), NameOf("p", std::string("i\0\n", 3))};
  const auto id_of = [](size_t i) { return absl::StrFormat("%050d", i); };
  for (size_t i = 0; i < instances.size(); ++i) {
    for (const std::string& id : {id_of(i), std::string("changes"), std::string("t")}) {
      ASSERT_OK(Create(instances[i], id));
    }
    ASSERT_OK(Delete(instances[i], "t"));
  }
  Restart();
  for (size_t i = 0; i < instances.size(); ++i) {
    EXPECT_EQ(List(instances[i]), id_of(i) + " changes ") << i;
  }
  EXPECT_EQ(List(kInstance), "t ");
  EXPECT_STATUS(Create(NameOf("p", longest + "x"), "t"), kInvalidArgument, "256");
}

TEST_F(InstancesTest, NoClientCanSpellAnotherInstancesTable) {
  Start({.instance = "p/i"});
  ASSERT_OK(Create(NameOf("p", "other:b"), "t"));
  for (const std::string& instance : {std::string(kInstance), other}) {
    for (const char* id : {"@instance", "b:t", "_index.t.n", "-t"}) {
      EXPECT_STATUS(Create(instance, id), kInvalidArgument) << id;
      EXPECT_STATUS(Delete(instance, id), kNotFound) << id;
    }
    EXPECT_STATUS(Create(instance, "@p/x:t"), kInvalidArgument);
    EXPECT_STATUS(Create(instance, std::string(kMaxTableNameBytes + 1, 't')), kInvalidArgument);
  }
  EXPECT_EQ(List(NameOf("p", "other:b")), "t ");
}

TEST_F(InstancesTest, TheProgramListsItsOwnTablesAndCanReachTheOthers) {
  Start({.instance = "p/i"});
  ASSERT_OK(Create(other, "t"));
  EXPECT_EQ(Must(database.ListTables()), std::vector<std::string>{"t"});
  std::vector<std::string> counted;
  for (const TableStatistics& each : Must(database.GetStatistics()).tables) {
    counted.push_back(each.name);
  }
  EXPECT_EQ(counted, (std::vector<std::string>{"t", "@p/other:t"}));

  EXPECT_STATUS(database.OpenTable("@instance"), kNotFound);
  EXPECT_STATUS(database.DropTable("@instance"), kNotFound);
  EXPECT_STATUS(database.CreateTable("@p/other:u", {}), kInvalidArgument);
  EXPECT_STATUS(Index::Create(database, {.table = "@p/other:t", .name = "n", .family = "f"}),
                kInvalidArgument, "another instance");
  EXPECT_OK(database.OpenTable("@p/other:t"));
  EXPECT_OK(database.DropTable("@p/other:t"));
  EXPECT_EQ(List(other), "");
}

TEST_F(InstancesTest, AReadOnlyDatabaseIsServedToTheFirstInstance) {
  Restart({}, {.read_only = true});
  EXPECT_EQ(List(other), "t ");
  EXPECT_EQ(List(kInstance), "");
}

}  // namespace
}  // namespace widetable::server
