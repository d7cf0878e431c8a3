// The calls that define tables, and those with which clients look around.

#include <string>
#include <vector>

#include "cloud/server/server_fixture.h"
#include "cloud/wire/times.h"

namespace widetable::server {
namespace {

class SchemaCallsTest : public ServerTest {
 protected:
  SchemaCallsTest() {
    Start();
    creation.set_parent(kInstance);
    creation.set_table_id("new");
  }

  admin::ColumnFamily& AddFamily(const std::string& name) {
    auto& entry = *creation.mutable_table()->add_column_families();
    entry.set_key(name);
    return *entry.mutable_value();
  }
  absl::StatusOr<admin::Table> Create() { return CallAdmin<admin::Table>("CreateTable", creation); }
  TableSchema Created() const { return Must(Must(database.OpenTable("new")).GetSchema()); }

  absl::Status Update(const admin::Table& values, const std::string& path) {
    admin::UpdateTableRequest request;
    *request.mutable_table() = values;
    request.mutable_table()->set_name(kTable);
    request.mutable_update_mask()->add_paths(path);
    const absl::StatusOr<admin::Operation> operation =
        CallAdmin<admin::Operation>("UpdateTable", request);
    EXPECT_TRUE(!operation.ok() || operation->response().type_url().ends_with("admin.v2.Table"));
    EXPECT_TRUE(!operation.ok() ||
                operation->metadata().type_url().ends_with("admin.v2.UpdateTableMetadata"));
    return operation.status();
  }

  template <class Response>
  Response Look(const std::string& method, const std::string& name) {
    admin::NamedRequest request;
    request.set_name(name);
    return Must(
        Call<Response>("/google.bigtable.admin.v2.BigtableInstanceAdmin/" + method, request));
  }

  admin::CreateTableRequest creation;
};

TEST_F(SchemaCallsTest, RulesThatCollectNothingAndTypedFamiliesAreLegal) {
  AddFamily("none").mutable_gc_rule()->set_max_num_versions(0);
  AddFamily("empty").mutable_gc_rule()->mutable_union_();
  AddFamily("text").mutable_value_type()->mutable_string_type();
  ASSERT_OK(Create().status());
  for (const Family& family : Created().families) EXPECT_EQ(family.gc, GcRule::Never());
  EXPECT_OK(Must(database.OpenTable("new")).Apply("r", Mutation().Set("text", "q", "\xff")));
  admin::GetTableRequest get;
  get.set_name(std::string(kInstance) + "/tables/new");
  EXPECT_TRUE(Must(CallAdmin<admin::Table>("GetTable", get))
                  .column_families(2)
                  .value()
                  .value_type()
                  .has_string_type());
}

TEST_F(SchemaCallsTest, AnUpdateChangesWhatItsMaskNames) {
  AddFamily("f").mutable_gc_rule()->set_max_num_versions(2);
  Must(Create());
  admin::ModifyColumnFamiliesRequest request;
  request.set_name(std::string(kInstance) + "/tables/new");
  auto& modification = *request.add_modifications();
  modification.set_id("f");
  modification.mutable_update()->mutable_value_type()->mutable_string_type();
  modification.mutable_update_mask()->add_paths("value_type");
  const auto modify = [&] { return CallAdmin<admin::Table>("ModifyColumnFamilies", request); };
  EXPECT_TRUE(Must(modify()).column_families(0).value().value_type().has_string_type());
  EXPECT_EQ(Created().families.at(0).gc, GcRule::MaxVersions(2));
  modification.mutable_update_mask()->add_paths("gc_rule");
  Must(modify());
  EXPECT_EQ(Created().families.at(0).gc, GcRule::Never());

  modification.mutable_update()->mutable_value_type()->mutable_aggregate_type();
  EXPECT_STATUS(modify(), kInvalidArgument, "can become only");
  modification.mutable_update_mask()->set_paths(0, "other");
  EXPECT_STATUS(modify(), kInvalidArgument, "other");
}

TEST_F(SchemaCallsTest, AGranularityGoesBothWays) {
  creation.mutable_table()->set_granularity(admin::Table::MICROS);
  EXPECT_EQ(Must(Create()).granularity(), admin::Table::MICROS);
  EXPECT_EQ(Created().granularity, Granularity::kMicroseconds);
}

TEST_F(SchemaCallsTest, OnlyATimestampThatTheClientGeneratedIsRounded) {
  AddFamily("f");
  Must(Create());
  v2::MutateRowRequest request;
  request.set_row_key("r");
  Must(wire::ToWire(Mutation().Set("f", "q", "v", test::At(1999)), *request.mutable_mutations()));
  request.set_table_name(std::string(kInstance) + "/tables/new");
  EXPECT_STATUS(CallData<v2::MutateRowResponse>("MutateRow", request), kInvalidArgument,
                "multiple of 1000");
  request.mutable_mutations(0)->set_timestamp_origin(v2::Mutation::CLIENT_AUTO_GENERATED);
  Must(CallData<v2::MutateRowResponse>("MutateRow", request));
  request.set_table_name(kTable);
  Must(CallData<v2::MutateRowResponse>("MutateRow", request));
  const auto has_cell_at = [](const Table& in, std::int64_t micros) {
    return !Must(
                in.ReadRow("r", {Filter::TimestampRange({test::At(micros), test::At(micros + 1)})}))
                .empty();
  };
  EXPECT_TRUE(has_cell_at(Must(database.OpenTable("new")), 1000));
  EXPECT_TRUE(has_cell_at(table, 1999));
}

TEST_F(SchemaCallsTest, ARowKeySchemaIsAKeyFormatWhereThatCanHoldIt) {
  admin::Type::Struct& key = *creation.mutable_table()->mutable_row_key_schema();
  key.mutable_encoding()->mutable_delimited_bytes()->set_delimiter("#");
  for (const char* name : {"user", "day"}) {
    key.add_fields()->set_field_name(name);
    key.mutable_fields()
        ->rbegin()
        ->mutable_type()
        ->mutable_string_type()
        ->mutable_encoding()
        ->mutable_utf8_bytes();
  }
  EXPECT_EQ(Must(Create()).row_key_schema().SerializeAsString(), key.SerializeAsString());
  EXPECT_EQ(Created().key_format, "{user}#{day}");
  EXPECT_OK(Update(creation.table(), "row_key_schema"));
  EXPECT_EQ(Must(table.GetSchema()).key_format, "{user}#{day}");
  EXPECT_STATUS(Update({}, "row_key_schema"), kInvalidArgument, "ignore_warnings");
  key.mutable_fields(1)->mutable_type()->mutable_int64_type();
  EXPECT_STATUS(Create(), kUnimplemented, "row_key_schema");
}

TEST_F(SchemaCallsTest, DeletionProtectionKeepsATableAndItsFamilies) {
  admin::Table values;
  values.set_deletion_protection(true);
  ASSERT_OK(Update(values, "deletion_protection"));
  admin::DeleteTableRequest deletion;
  deletion.set_name(kTable);
  EXPECT_STATUS(CallAdmin<admin::Empty>("DeleteTable", deletion), kFailedPrecondition,
                "deletion protection");
  EXPECT_STATUS(table.Alter(SchemaChange().DropFamily("f")), kFailedPrecondition,
                "deletion protection");

  server.reset();
  Must(database.Close());
  database = Must(Database::Open(directory.path() / "db"));
  EXPECT_STATUS(database.DropTable("t"), kFailedPrecondition);
  Start();
  ASSERT_OK(Update({}, "deletion_protection"));
  EXPECT_OK(CallAdmin<admin::Empty>("DeleteTable", deletion).status());
}

TEST_F(SchemaCallsTest, UpdateTableTurnsAStreamOnAndOff) {
  admin::Table values;
  wire::ToWire(48h, *values.mutable_change_stream_config()->mutable_retention_period());
  ASSERT_OK(Update(values, "change_stream_config.retention_period"));
  EXPECT_EQ(Must(table.GetSchema()).change_stream, ChangeStream{48h});
  ASSERT_OK(Update({}, "change_stream_config"));
  EXPECT_FALSE(Must(table.GetSchema()).change_stream);
  EXPECT_STATUS(Update({}, "column_families"), kUnimplemented, "column_families");
}

TEST_F(SchemaCallsTest, SamplesHaveTheInitialSplitsAndKeepToARange) {
  for (const char* key : {"m", "c", "t"}) creation.add_initial_splits()->set_key(key);
  Must(Create());
  v2::SampleRowKeysRequest request;
  request.set_table_name(std::string(kInstance) + "/tables/new");
  const auto keys = [&] {
    std::string text;
    for (const auto& sample : Must(Responses<v2::SampleRowKeysResponse>(
             "/google.bigtable.v2.Bigtable/SampleRowKeys", request)))
      text += sample.row_key() + ",";
    return text;
  };
  EXPECT_EQ(keys(), "c,m,t,,");
  wire::ToWire(RowRange::RightOpen("d", "p"), *request.mutable_row_range());
  EXPECT_EQ(keys(), "m,p,");
}

TEST_F(SchemaCallsTest, AClientCanLookAround) {
  EXPECT_EQ(Look<admin::Instance>("GetInstance", "projects/p/instances/any").state(),
            admin::RESOURCE_READY);
  EXPECT_EQ(Look<admin::ListInstancesResponse>("ListInstances", "projects/p").instances_size(), 0);
  Must(Ping());
  creation.set_parent("projects/p/instances/other");
  Must(Create());
  const auto instances = Look<admin::ListInstancesResponse>("ListInstances", "projects/p");
  ASSERT_EQ(instances.instances_size(), 2);
  EXPECT_EQ(instances.instances(0).name(), kInstance);
  const std::string cluster =
      Look<admin::ListClustersResponse>("ListClusters", kInstance).clusters(0).name();
  EXPECT_EQ(Look<admin::Cluster>("GetCluster", cluster).name(), cluster);
  const std::string profile =
      Look<admin::ListAppProfilesResponse>("ListAppProfiles", kInstance).app_profiles(0).name();
  EXPECT_TRUE(Look<admin::AppProfile>("GetAppProfile", profile)
                  .single_cluster_routing()
                  .allow_transactional_writes());
}

TEST_F(SchemaCallsTest, WhatIsNotServedSaysWhy) {
  EXPECT_STATUS(CallData<admin::Empty>("ExecuteQuery", admin::Empty()), kUnimplemented,
                "GoogleSQL");
  EXPECT_STATUS(CallAdmin<admin::Empty>("CreateAuthorizedView", admin::Empty()), kUnimplemented,
                "no views");
  EXPECT_STATUS(CallAdmin<admin::Empty>("Newer", admin::Empty()), kUnimplemented, "/Newer");
}

}  // namespace

}  // namespace widetable::server
