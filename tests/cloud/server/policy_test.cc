// What each kind of token may do, and what it learns.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "cloud/server/methods.h"
#include "cloud/server/server_fixture.h"
#include "cloud/wire/native.h"
#include "cloud/wire/times.h"
#include "support/row_text.h"

namespace widetable::server {
namespace {

using Right = Grant::Right;
using Names = std::vector<std::string>;

// Each token is named after what it allows. "part" is the rows "a..." and the family f.
std::vector<Grant> EachKindOfGrant() {
  return {{"read", Right::kRead, "t"},
          {"write", Right::kWrite, "t"},
          {"both", Right::kRead, "t"},
          {"both", Right::kWrite, "t"},
          {"part", Right::kRead, "t", Names{"a"}, Names{"f"}},
          {"part", Right::kWrite, "t", Names{"a"}, Names{"f"}},
          {"admin", Right::kAdminister, "t"},
          {"other", Right::kAdminister, "u"},
          {"all", Right::kAdminister, "*"}};
}

struct Attempt {
  std::string request;
  // The tokens with which it is not PermissionDenied, beside "all".
  std::string allowed;
};

// The bytes of a message with the text `first` in field 1.
std::string NamedMessage(const std::string& first) {
  admin::NamedRequest request;
  request.set_name(first);
  return request.SerializeAsString();
}

// For each method, a request about the table t.
std::map<std::string, Attempt, std::less<>> AttemptOfEachMethod() {
  const std::string readers = "read both part admin";
  const std::string users = readers + " write";
  const std::string anyone = users + " other";
  const std::string table = NamedMessage(kTable);
  const std::string own_table = NamedMessage("projects/-/instances/-/tables/t");
  const std::string cluster = std::string(kInstance) + "/clusters/c";
  std::map<std::string, Attempt, std::less<>> attempts;
  const auto add = [&](const Names& methods, const std::string& request,
                       const std::string& allowed) {
    for (const std::string& method : methods) attempts[method] = {request, allowed};
  };
  const auto add_built = [&]<class Request>(const std::string& method, const std::string& start,
                                            const std::string& allowed, void (*build)(Request&)) {
    Request request;
    EXPECT_TRUE(request.ParseFromString(start));
    build(request);
    attempts[method] = {request.SerializeAsString(), allowed};
  };
  static const Mutation set = Mutation().Set("f", "q", "v");

  add({"ReadRows", "SampleRowKeys", "GenerateInitialChangeStreamPartitions", "ReadChangeStream",
       "ReadChanges", "GetChangeToken"},
      table, readers);
  add({"GetTable", "GetSchema", "GenerateConsistencyToken", "CheckConsistency"}, table, users);
  add({"DeleteTable", "ModifyColumnFamilies", "DropRowRange", "DefineTable", "AlterTable",
       "CompactTable", "ListTablets", "ListHotRows"},
      table, "admin");
  add({"UpdateTable"}, NamedMessage(table), "admin");
  add({"CreateIndex", "DropIndex", "CatchUpIndex", "CompactIndex"}, own_table, "admin");
  add({"GetIndexProgress"}, own_table, "read both admin");
  add({"QueryIndex"}, NamedMessage(own_table), "read both admin");
  add({"GetStatistics", "Flush", "WaitForCompaction", "Replicate", "GetReplicationStatus",
       "Promote", "RemoveCluster", "LeaveReplication"},
      "", "");
  // These tell nothing of a table, or leave out what the caller may not know.
  add({"PingAndWarm", "ListTables", "GetInstance", "ListInstances", "GetCluster", "ListClusters",
       "GetAppProfile", "ListAppProfiles", "GetOperation", "GetBackup", "ListBackups",
       "DeleteBackup", "CopyBackup"},
      NamedMessage(kInstance), anyone);
  add({"ListIndexes", "UpdateBackup", "BeginSession", "RollBack", "EndSession"}, "", anyone);
  add_built(
      "MutateRow", table, "write both part admin", +[](v2::MutateRowRequest& request) {
        request.set_row_key("a");
        Must(wire::ToWire(set, *request.mutable_mutations()));
      });
  add_built(
      "MutateRows", table, "write both part admin",
      +[](v2::MutateRowsRequest& request) { request.add_entries(); });
  add_built(
      "CheckAndMutateRow", table, "both part admin", +[](v2::CheckAndMutateRowRequest& request) {
        request.set_row_key("a");
        Must(wire::ToWire(set, *request.mutable_true_mutations()));
      });
  add_built(
      "ReadModifyWriteRow", table, "both part admin", +[](v2::ReadModifyWriteRowRequest& request) {
        request.set_row_key("a");
        wire::ToWire(RowUpdate().Append("f", "q", ""), *request.mutable_rules());
      });
  add_built(
      "DropRows", table, "admin", +[](native::TableRequest& request) { request.mutable_rows(); });
  add_built(
      "CreateTable", NamedMessage(kInstance), "admin",
      +[](admin::CreateTableRequest& request) { request.set_table_id("t"); });
  add_built(
      "RestoreTable", NamedMessage(kInstance), "admin",
      +[](admin::RestoreTableRequest& request) { request.set_table_id("t"); });
  add_built(
      "CreateBackup", NamedMessage(cluster), "admin", +[](admin::CreateBackupRequest& request) {
        request.mutable_backup()->set_source_table(kTable);
      });
  return attempts;
}

class PolicyTest : public ServerTest {
 protected:
  PolicyTest() {
    Must(table.Alter(SchemaChange().SetChangeStream(ChangeStream())));
    Must(table.Apply(
        "a1", Mutation().Set("f", "q", "shown", test::At(1)).Set("g", "q", "secret", test::At(1))));
    Must(table.Apply("a2", Mutation().Set("g", "q", "secret", test::At(1))));
    Must(table.Apply("secret", Mutation().Set("f", "q", "taken", test::At(1))));
    Start({.instance = "p/i", .grants = EachKindOfGrant()});
  }

  Database As(const std::string& token) const { return Must(Connect({.token = token})); }
};

TEST_F(PolicyTest, EachMethodIsTriedWithEachKindOfToken) {
  const auto attempts = AttemptOfEachMethod();
  ASSERT_EQ(attempts.size(), AllMethods().size());
  for (const Method& method : AllMethods()) {
    const Attempt& attempt = attempts.at(std::string(method.name));
    // A message keeps the fields that it does not know, and so can stand for any other.
    admin::Empty request;
    ASSERT_TRUE(request.ParseFromString(attempt.request));
    for (const std::string token :
         {"", "wrong", "read", "write", "both", "part", "other", "admin", "all"}) {
      Must(database.EnsureTable("t", test::TestTable::UsualSchema()));
      authorization = token.empty() ? "" : "Bearer " + token;
      const absl::Status status =
          Responses<admin::Empty>(absl::StrFormat("/%s/%s", method.service, method.name), request,
                                  1)
              .status();
      const bool known = !token.empty() && token != "wrong";
      SCOPED_TRACE(absl::StrFormat("%s with \"%s\": %s", method.name, token, status.ToString()));
      EXPECT_EQ(absl::IsUnauthenticated(status), !known);
      EXPECT_EQ(absl::IsPermissionDenied(status),
                known && token != "all" && !absl::StrContains(attempt.allowed, token));
      EXPECT_FALSE(absl::IsInternal(status));
    }
  }
}

TEST_F(PolicyTest, NoFilterSeesBeyondTheGrant) {
  const Table part = Must(As("part").OpenTable("t"));
  const auto read = [&](const Filter& filter) {
    return test::RowsText(part.ReadRows(RowRange::All(), {.filter = filter}));
  };
  const std::string shown =
      test::RowsText(table.ReadRows(RowRange::Prefix("a"), {.filter = Filter::Family("f")}));
  EXPECT_EQ(read({}), shown);
  EXPECT_EQ(read(Filter::Sink()), shown);
  EXPECT_EQ(read(Filter::Condition(Filter::Value("secret"), Filter::BlockAll(), Filter::PassAll())),
            shown);
  EXPECT_EQ(read(Filter::FamilyRegex("g")), "");
  EXPECT_TRUE(Must(part.ReadRow("secret")).empty());
  // Whether or not the family exists.
  for (const char* family : {"g", "none"})
    EXPECT_STATUS(part.ReadRow("a1", {Filter::Family(family)}), kPermissionDenied);
  EXPECT_FALSE(Must(part.CheckAndMutate("a1", Filter::Value("secret"),
                                        {.if_true = Mutation().Set("f", "x", "")})));
  EXPECT_FALSE(Must(part.CheckAndMutate("a2", {}, {.if_true = Mutation().Set("f", "x", "")})));

  RowReader rows = part.ReadRows(RowRange::All());
  for (const auto& row : rows) Must(row);
  EXPECT_EQ(rows.stats().rows_seen, 1);
  EXPECT_EQ(rows.stats().cells_seen, 1);
  Must(database.Flush());
  EXPECT_EQ(Must(part.SampleRowKeys({.spacing_bytes = 1})).back().offset_bytes, 0);
  EXPECT_EQ(Must(part.GetSchema()).families.size(), 1);
}

TEST_F(PolicyTest, NoWriteReachesBeyondTheGrant) {
  const Database client = As("part");
  const Table part = Must(client.OpenTable("t"));
  const std::string before = test::RowsText(table.ReadRows(RowRange::All()));
  Transaction transaction = Must(client.BeginTransaction());
  const std::vector<RowMutation> writes = {
      {"b", Mutation().Set("f", "q", "")},
      {"a1", Mutation().Set("f", "q", "").DeleteFamily("g")},
      {"a1", Mutation().DeleteRow()},
      {"a1", Mutation().AddToCell("sum", "n", 1, test::At(0))}};
  for (const absl::Status& status : part.BulkApply(writes))
    EXPECT_STATUS(status, kPermissionDenied);
  for (const auto& [key, mutation] : writes) {
    EXPECT_STATUS(part.Apply(key, mutation), kPermissionDenied);
    EXPECT_STATUS(part.CheckAndMutate(key, {}, {.if_false = mutation}), kPermissionDenied);
    EXPECT_STATUS(transaction.Apply(part, key, mutation), kPermissionDenied);
  }
  EXPECT_STATUS(part.ReadModifyWrite("a1", RowUpdate().Append("g", "q", "")), kPermissionDenied);
  EXPECT_THAT(test::KeysText(transaction.ReadRows(part, RowRange::All())),
              testing::HasSubstr("PERMISSION_DENIED"));
  EXPECT_STATUS(transaction.ReadModifyWrite(part, "a1", RowUpdate().Append("f", "q", "")),
                kPermissionDenied);
  Must(transaction.Commit());
  EXPECT_EQ(test::RowsText(table.ReadRows(RowRange::All())), before);
}

TEST_F(PolicyTest, NoErrorOrListNamesWhatIsHidden) {
  Must(Index::Create(database, {"t", "by-q", "f", "q", /*unique=*/true}));
  for (const char* token : {"part", "write"}) {
    const Database client = As(token);
    const Table own = Must(client.OpenTable("t"));
    const Mutation taken = Mutation().Set("f", "q", "taken");
    const absl::Status in_transaction = client.RunTransaction(
        [&](Transaction& transaction) { return transaction.Apply(own, "a3", taken); });
    for (const absl::Status& status :
         {own.Apply("a3", taken), own.BulkApply(std::vector<RowMutation>{{"a3", taken}}).front(),
          in_transaction}) {
      EXPECT_STATUS(status, kAlreadyExists);
      EXPECT_FALSE(absl::StrContains(status.message(), "secret")) << status;
    }
    EXPECT_THAT(Must(Index::List(client)), testing::IsEmpty());
  }
  EXPECT_THAT(Must(As("other").ListTables()), testing::IsEmpty());
  EXPECT_STATUS(As("other").OpenTable("none"), kPermissionDenied);

  admin::CreateBackupRequest backup;
  backup.set_parent(std::string(kInstance) + "/clusters/c");
  backup.set_backup_id("b");
  backup.mutable_backup()->set_source_table(kTable);
  wire::ToWire(Now() + 1h, *backup.mutable_backup()->mutable_expire_time());
  authorization = "Bearer admin";
  admin::NamedRequest operation;
  operation.set_name(Must(CallAdmin<admin::Operation>("CreateBackup", backup)).name());
  authorization = "Bearer other";
  EXPECT_STATUS(Call<admin::Operation>("/google.longrunning.Operations/GetOperation", operation),
                kNotFound);
  admin::RestoreTableRequest restore;
  restore.set_parent(kInstance);
  restore.set_table_id("u");
  restore.set_backup(backup.parent() + "/backups/b");
  EXPECT_STATUS(CallAdmin<admin::Operation>("RestoreTable", restore), kNotFound);
  admin::ListBackupsRequest list;
  list.set_parent(backup.parent());
  EXPECT_EQ(Must(CallAdmin<admin::ListBackupsResponse>("ListBackups", list)).backups_size(), 0);
}

TEST_F(PolicyTest, AStreamHasOnlyWhatIsGranted) {
  Must(database.RunTransaction([&](Transaction& transaction) {
    for (const char* key : {"a3", "b"})
      Must(transaction.Apply(table, key, Mutation().Set("f", "q", "v")));
    return absl::OkStatus();
  }));
  Must(table.Alter(SchemaChange().AddFamily({"secret"})));
  Must(table.DropRows(RowRange::Before("secret")));
  std::string text;
  for (const auto& record : Must(As("part").OpenTable("t"))
                                .ReadChanges({.start = ChangeStart::kOldest, .follow = false})) {
    text += absl::StrFormat("%s/%d/%s/%d ", Must(record).key, record->mutation.operations().size(),
                            record->rows.end().value_or(""), record->ends_commit);
  }
  EXPECT_EQ(text, "a1/1//1 a3/1//1 /0/b/1 /0//1 ");
}

TEST_F(PolicyTest, GrantsThatAreUnclearAreRefused) {
  const auto check = [](std::vector<Grant> grants) {
    return ServerOptions{.grants = std::move(grants)}.status();
  };
  EXPECT_STATUS(check({{"", Right::kRead, "t"}}), kInvalidArgument, "no token");
  EXPECT_STATUS(check({{"x", Right::kRead, ""}}), kInvalidArgument, "table name");
  EXPECT_STATUS(check({{"x", Right::kAdminister, "t", Names{"a"}}}), kInvalidArgument,
                "cannot be limited");
  EXPECT_STATUS(check({{"x", Right::kRead, "*"}, {"x", Right::kRead, "t", Names{"a"}}}),
                kInvalidArgument, "another grant");
  Start({.grants = {{"none", Right::kRead, "t", Names{}},
                    {"no-family", Right::kRead, "t", std::nullopt, Names{}}}});
  for (const char* token : {"none", "no-family"})
    EXPECT_EQ(test::KeysText(Must(As(token).OpenTable("t")).ReadRows(RowRange::All())), "");
}

}  // namespace

}  // namespace widetable::server
