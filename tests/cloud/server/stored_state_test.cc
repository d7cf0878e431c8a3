// What a server stores beside the users' tables. tests/durability/format_test.cc says how the
// sample is made.

#include <chrono>
#include <filesystem>
#include <string>

#include "cloud/server/backups.h"
#include "cloud/server/server_fixture.h"
#include "cloud/wire/times.h"
#include "support/environments.h"
#include "support/row_text.h"

namespace widetable::server {
namespace {

using StoredStateTest = ServerTest;

TEST_F(StoredStateTest, ItsInstancesAndBackupsOfVersion2AreFound) {
  const std::filesystem::path specimen = WIDETABLE_SOURCE_DIR "/tests/durability/format_2_served";
  if (test::NumberFromEnvironment("WIDETABLE_STORE_SPECIMEN")) {
    Start({.instance = "p/i"});
    admin::CreateTableRequest create;
    create.set_parent("projects/p/instances/other");
    create.set_table_id("guest");
    Must(CallAdmin<admin::Table>("CreateTable", create));
    server.reset();
    Must(table.Apply("saved", Mutation().Set("f", "q", "v")));
    Backups::Record record = {.key = "/c/b", .table = "t", .state = {}};
    wire::ToWire(std::chrono::sys_days(std::chrono::year(2200) / 1 / 1),
                 *record.state.mutable_expire_time());
    Must(Backups(database).Create(record, table, {}));
    Must(table.DropRows(RowRange::All()));
    std::filesystem::remove_all(specimen);
    Must(Backup(directory.path() / "db", specimen));
  }
  std::filesystem::copy(specimen, directory.path() / "stored");
  database = Must(Database::Open(directory.path() / "stored"));
  EXPECT_STATUS(Server::Start(database, {.listen = "127.0.0.1:0", .instance = "p/other"}),
                kFailedPrecondition);
  Start();

  admin::ListTablesRequest list;
  list.set_parent("projects/p/instances/other");
  const auto guests = Must(CallAdmin<admin::ListTablesResponse>("ListTables", list));
  ASSERT_EQ(guests.tables_size(), 1);
  EXPECT_EQ(guests.tables(0).name(), "projects/p/instances/other/tables/guest");

  admin::NamedRequest named;
  named.set_name("projects/p/instances/i/clusters/c/backups/b");
  EXPECT_EQ(Must(CallAdmin<admin::Backup>("GetBackup", named)).state(), admin::Backup::READY);
  const Backups backups(database);
  EXPECT_EQ(test::KeysText(Must(backups.Open(Must(backups.Get("/c/b")))).ReadRows(RowRange::All())),
            "saved");
}

}  // namespace

}  // namespace widetable::server
