#include "storage/version/table_definition.h"

#include <memory>
#include <string>

#include "gtest/gtest.h"
#include "storage/file/format.h"
#include "support/status_matchers.h"

namespace widetable::internal {
namespace {

TableDefinition SampleIndex() {
  return {.id = TableId{5},
          .name = "_index.t.i",
          .rules = std::make_shared<const TableRules>(TableSchema{.families = {{"f"}}}),
          .role = TableRole::kIndex,
          .owner = TableId{2}};
}

// Reads SampleIndex with one more field, as a later release might write it.
absl::StatusOr<TableDefinition> ReadWithField(int tag, std::string_view body) {
  std::string encoded;
  SampleIndex().AppendTo(encoded);
  ByteReader parts(encoded);
  std::string extended(parts.Bytes(1));
  std::string fields(parts.Sized());
  AppendField(fields, tag, body);
  AppendSized(extended, fields);
  ByteReader in(extended);
  return TableDefinition::Read("file", in);
}

TEST(TableDefinitionTest, SkipsAnUnknownFieldWithAnEvenTag) {
  const TableDefinition table = test::Must(ReadWithField(100, "later"));
  EXPECT_EQ(table.name, "_index.t.i");
  EXPECT_EQ(table.role, TableRole::kIndex);
  EXPECT_EQ(table.owner, TableId{2});
  EXPECT_EQ(table.rules->schema(), SampleIndex().rules->schema());
}

TEST(TableDefinitionTest, WhatOnlyALaterReleaseKnowsIsNotDamage) {
  constexpr int kRoleTag = 5;
  constexpr int kSchemaTag = 7;
  std::string schema;
  AppendField(schema, 101, "later");
  EXPECT_STATUS(ReadWithField(101, "later"), kFailedPrecondition, "newer widetable");
  EXPECT_STATUS(ReadWithField(kSchemaTag, schema), kFailedPrecondition, "newer widetable");
  EXPECT_STATUS(ReadWithField(kRoleTag, "\x63\x02"), kFailedPrecondition, "newer widetable");
  EXPECT_STATUS(ReadWithField(kRoleTag, "\x02\x09"), kDataLoss);  // Its owner is younger than it.
}

}  // namespace

}  // namespace widetable::internal
