// Bigtable's backups of single tables.

#include <string>
#include <thread>
#include <vector>

#include "cloud/server/server_fixture.h"
#include "cloud/wire/times.h"
#include "support/row_text.h"

namespace widetable::server {
namespace {

class BackupCallsTest : public ServerTest {
 protected:
  static constexpr const char* kCluster = "projects/p/instances/i/clusters/c";

  BackupCallsTest() { Start(); }

  static std::string NameOf(const std::string& id) {
    return std::string(kCluster) + "/backups/" + id;
  }

  absl::Status Await(absl::StatusOr<admin::Operation> operation) {
    while (operation.ok() && !operation->done()) {
      admin::NamedRequest request;
      request.set_name(operation->name());
      operation = Call<admin::Operation>("/google.longrunning.Operations/GetOperation", request);
    }
    EXPECT_TRUE(!operation.ok() || operation->metadata().type_url().ends_with("Metadata"));
    return operation.ok() ? wire::FromWire(operation->error()) : operation.status();
  }

  absl::Status Back(const std::string& id, Timestamp expiry = Now() + 24h) {
    admin::CreateBackupRequest request;
    request.set_parent(kCluster);
    request.set_backup_id(id);
    request.mutable_backup()->set_source_table(kTable);
    wire::ToWire(expiry, *request.mutable_backup()->mutable_expire_time());
    return Await(CallAdmin<admin::Operation>("CreateBackup", request));
  }

  absl::Status Restore(const std::string& id, const std::string& name) {
    admin::RestoreTableRequest request;
    request.set_parent(kInstance);
    request.set_table_id(name);
    request.set_backup(NameOf(id));
    return Await(CallAdmin<admin::Operation>("RestoreTable", request));
  }

  std::string Listed(const std::string& filter = "", int page_size = 0) {
    admin::ListBackupsRequest request;
    request.set_parent(std::string(kInstance) + "/clusters/-");
    request.set_filter(filter);
    request.set_order_by("name");
    request.set_page_size(page_size);
    std::string ids;
    do {
      const auto page = Must(CallAdmin<admin::ListBackupsResponse>("ListBackups", request));
      for (const admin::Backup& backup : page.backups())
        ids += backup.name().substr(NameOf("").size());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return ids;
  }
};

TEST_F(BackupCallsTest, ARestoredTableHasEveryCellOfThatMoment) {
  Mutation wide = Mutation()
                      .AddToCell("sum", "n", 5, test::At(1))
                      .Set("f", "large", std::string(kMebibyte, 'v'));
  for (int i = 0; i < 20'000; ++i) wide.Set("f", "q", "12345678", test::At(i));
  Must(table.Apply("r", wide));
  Must(table.Alter(SchemaChange()
                       .SetType({"f", "large", ValueType::kInt64})
                       .SetGcRule("g", GcRule::MaxAge(1h))));
  const std::string before = test::RowsText(table.ReadRows(RowRange::All()));
  ASSERT_OK(Back("b"));
  Must(database.DropTable("t"));
  EXPECT_THAT(Must(database.ListTables()), testing::IsEmpty());

  server.reset();
  Must(database.Close());
  database = Must(Database::Open(directory.path() / "db"));
  Start();
  ASSERT_OK(Restore("b", "t"));
  table = Must(database.OpenTable("t"));
  EXPECT_TRUE(test::RowsText(table.ReadRows(RowRange::All())) == before);
  const TableSchema schema = Must(table.GetSchema());
  EXPECT_EQ(schema.TypeOf("f", "large"), ValueType::kInt64);
  for (const Family& family : schema.families) EXPECT_EQ(family.gc, GcRule::Never());
  EXPECT_STATUS(Restore("b", "t"), kAlreadyExists);
  EXPECT_OK(table.ReadRow("r").status());
  EXPECT_STATUS(Restore("none", "u"), kNotFound);
}

TEST_F(BackupCallsTest, NoSnapshotShowsATableThatIsHalfRestored) {
  Mutation wide;
  for (int i = 0; i < 20'000; ++i) wide.Set("f", std::to_string(i), "v");
  Must(table.Apply("r", wide));
  Must(Back("b"));
  const Database client = Must(Connect());
  std::vector<Snapshot> snapshots;
  {
    const std::jthread restore([this] { EXPECT_OK(Restore("b", "u")); });
    // The engine has the table from the start of the restore.
    while (!database.OpenTable("u").ok()) std::this_thread::yield();
    snapshots.push_back(Must(client.TakeSnapshot()));
  }
  snapshots.push_back(Must(client.TakeSnapshot()));
  for (const Snapshot& snapshot : snapshots) {
    const absl::StatusOr<Table> restored = snapshot.OpenTable("u");
    const absl::StatusOr<Row> row = restored.ok() ? restored->ReadRow("r") : restored.status();
    if (absl::IsNotFound(row.status()) && &snapshot != &snapshots.back()) continue;
    EXPECT_EQ(Must(row).cells().size(), 20'000);
  }
}

TEST_F(BackupCallsTest, TheyAreListedCopiedAndDeleted) {
  Must(Back("b"));
  Must(Back("a"));
  EXPECT_STATUS(Back("a"), kAlreadyExists);
  EXPECT_STATUS(Back("c", Now() - 1h), kInvalidArgument, "expire_time");
  admin::CopyBackupRequest copy;
  copy.set_parent(kCluster);
  copy.set_backup_id("c");
  copy.set_source_backup(NameOf("a"));
  wire::ToWire(Now() + 1h, *copy.mutable_expire_time());
  Must(Await(CallAdmin<admin::Operation>("CopyBackup", copy)));
  EXPECT_EQ(Listed("", 2), "abc");
  EXPECT_EQ(Listed("(source_table:tables/t) AND (name:backups/b)"), "b");
  EXPECT_EQ(Listed("source_table:other"), "");

  admin::NamedRequest named;
  named.set_name(NameOf("a"));
  EXPECT_EQ(Must(CallAdmin<admin::Backup>("GetBackup", named)).state(), admin::Backup::READY);
  Must(CallAdmin<admin::Empty>("DeleteBackup", named));
  EXPECT_EQ(Listed(), "bc");
  EXPECT_OK(Restore("c", "u"));
}

TEST_F(BackupCallsTest, OneThatHasExpiredGivesBackItsSpace) {
  Must(table.Apply("r", Mutation().Set("f", "q", test::Random(1).Bytes(kMebibyte))));
  Must(Back("b"));
  Must(database.DropTable("t"));
  const auto is_kept = [&] { return Must(database.GetStatistics()).other_disk_bytes >= kMebibyte; };
  EXPECT_TRUE(is_kept());
  admin::UpdateBackupRequest update;
  update.mutable_backup()->set_name(NameOf("b"));
  update.mutable_update_mask()->add_paths("expire_time");
  ASSERT_TRUE(Eventually([&] {
    wire::ToWire(Now() + 200ms, *update.mutable_backup()->mutable_expire_time());
    return !absl::IsInvalidArgument(CallAdmin<admin::Backup>("UpdateBackup", update).status());
  }));
  EXPECT_TRUE(Eventually([&] { return Listed().empty(); }));
  Start();
  EXPECT_TRUE(Eventually([&] { return !is_kept(); }));
}

}  // namespace

}  // namespace widetable::server
