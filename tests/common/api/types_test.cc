// The types of columns, and a table's key format.
#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/fake_clock.h"
#include "widetable/copy.h"

namespace widetable::test {
namespace {

TableSchema TypedSchema() {
  TableSchema schema = TestTable::UsualSchema();
  schema.key_format = "{id:int}";
  schema.types = {{"f", "n", ValueType::kInt64},
                  {"f", std::nullopt, ValueType::kText},
                  {"f", "x", ValueType::kDouble},
                  {"f", "raw", ValueType::kBytes},
                  {"g", "delay", ValueType::kNumber, /*noted=*/true}};
  return schema;
}

class TypesTest : public DatabaseFixture {
 public:
  TypesTest() : DatabaseFixture(TypedSchema()) {}
};

TEST(ValueTypeTest, ANumberIsWhatJsonCallsOne) {
  for (const char* text : {"0", "-0", "60", "-1.5", "1e9", "2.50E-3", "1e+2"})
    EXPECT_TRUE(Fits(ValueType::kNumber, text)) << text;
  for (const char* text :
       {"", "-", "02134", "+1", "1.", ".5", "1e", "1,5", " 1", "1 ", "NaN", "0x1"})
    EXPECT_FALSE(Fits(ValueType::kNumber, text)) << text;
}

TEST(ValueTypeTest, TextIsWellFormedUtf8) {
  for (const char* text : {"", "a", "\xc2\x80", "\xe0\xa0\x80", "\xed\x9f\xbf", "\xf0\x90\x80\x80",
                           "\xf4\x8f\xbf\xbf"})
    EXPECT_TRUE(Fits(ValueType::kText, text)) << Escape(text);
  for (const char* text : {"\x80", "\xc1\xbf", "\xc2", "\xc2z", "\xe0\x9f\xbf", "\xed\xa0\x80",
                           "\xe1\x80", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xf5\x80\x80\x80"})
    EXPECT_FALSE(Fits(ValueType::kText, text)) << Escape(text);
}

TEST_F(TypesTest, AColumnHasItsOwnTypeOrElseItsFamilys) {
  ReopenAfterDeath();
  const TableSchema schema = Must(table.GetSchema());
  EXPECT_EQ(schema.key_format, "{id:int}");
  EXPECT_THAT(schema.types, testing::UnorderedElementsAreArray(TypedSchema().types));
  EXPECT_EQ(schema.TypeOf("f", "n"), ValueType::kInt64);
  EXPECT_EQ(schema.TypeOf("f", "raw"), ValueType::kBytes);
  for (const char* other : {"", "m", "nn", "z"})
    EXPECT_EQ(schema.TypeOf("f", other), ValueType::kText);
  EXPECT_EQ(schema.TypeOf("g", "other"), ValueType::kBytes);
  EXPECT_EQ(schema.TypeOf("sum", "any"), ValueType::kInt64);
  Reopen();
  EXPECT_EQ(Must(table.GetSchema()), schema);
}

TEST_F(TypesTest, EveryKindOfWriteIsRefusedIfItDoesNotFit) {
  const Mutation misfit = Mutation().Set("g", "fine", "").Set("f", "n", "7");
  EXPECT_STATUS(table.Apply("r", misfit), kInvalidArgument, "has the type int64");
  EXPECT_STATUS(table.Apply("r", Mutation(misfit).DeleteFamily("g")), kInvalidArgument, "int64");
  EXPECT_STATUS(table.Apply("r", Mutation().Set("f", "other", "\xff")), kInvalidArgument, "UTF-8");
  EXPECT_STATUS(table.BulkApply(std::vector<RowMutation>{{"r", misfit}})[0], kInvalidArgument,
                "int64");
  EXPECT_STATUS(table.CheckAndMutate("r", Filter(), {.if_false = misfit}), kInvalidArgument,
                "int64");
  EXPECT_STATUS(table.ReadModifyWrite("r", RowUpdate().Append("f", "n", "7")), kInvalidArgument,
                "int64");
  EXPECT_STATUS(table.Increment("r", "f", "x", 1), kInvalidArgument, "double");
  EXPECT_STATUS(Must(database.BeginTransaction()).Apply(table, "r", misfit), kInvalidArgument,
                "int64");
  EXPECT_STATUS(Must(table.BeginIngest()).Add("r", misfit), kInvalidArgument, "int64");
  EXPECT_EQ(Contents(), "");

  EXPECT_OK(table.Apply("r", Mutation().Set("g", "delay", "late").Set("f", "raw", "\xff")));
  EXPECT_EQ(Must(table.Increment("r", "f", "n", 7)), 7);
}

TEST_F(TypesTest, HelpersWriteAndReadTheBytesOfEachType) {
  using std::string_literals::operator""s;
  const std::array<float, 2> floats = {1, -2};
  Must(table.Apply("r", Mutation()
                            .SetInt64("g", "i", -2)
                            .SetDouble("g", "d", 1)
                            .SetTime("g", "t", At(258))
                            .SetFloats("g", "v", floats)));
  const Row row = Must(table.ReadRow("r"));
  EXPECT_EQ(row.Find("g", "d"), "\x3f\xf0\0\0\0\0\0\0"s);
  EXPECT_EQ(row.Find("g", "t"), "\0\0\0\0\0\0\1\2"s);
  EXPECT_EQ(row.Find("g", "v"), "\0\0\x80\x3f\0\0\0\xc0"s);
  EXPECT_EQ(Must(row.FindInt64("g", "i")), -2);
  EXPECT_EQ(Must(row.FindDouble("g", "d")), 1);
  EXPECT_EQ(Must(row.FindTime("g", "t")), At(258));
  EXPECT_THAT(Must(row.FindFloats("g", "v")), testing::ElementsAreArray(floats));
  EXPECT_STATUS(row.FindInt64("g", "absent"), kNotFound, "absent");
  Must(table.Apply("s", Mutation().Set("g", "i", "7")));
  EXPECT_STATUS(Must(table.ReadRow("s")).FindInt64("g", "i"), kInvalidArgument, "8 bytes");
  EXPECT_STATUS(Must(table.ReadRow("s")).FindFloats("g", "i"), kInvalidArgument, "4 bytes");
}

TEST_F(TypesTest, BadTypesAreRefusedAndAFamilyTakesItsTypesAlong) {
  EXPECT_STATUS(table.Alter(SchemaChange().SetType({"absent"})), kNotFound);
  EXPECT_STATUS(table.Alter(SchemaChange().SetType({.family = "sum", .type = ValueType::kText})),
                kInvalidArgument, "aggregate");
  EXPECT_STATUS(table.Alter(SchemaChange().SetKeyFormat("{id")), kInvalidArgument, "malformed");
  EXPECT_STATUS(database.CreateTable("u", {.families = {{"f"}}, .types = {{"f"}, {"f"}}}),
                kInvalidArgument, "two types");
  EXPECT_STATUS(database.CreateTable("u", {.types = {{"f"}}}), kInvalidArgument, "no such family");
  SchemaChange many;
  for (size_t i = 0; i < kMaxColumnTypes; ++i) many.SetType({"g", std::to_string(i)});
  EXPECT_STATUS(table.Alter(many), kInvalidArgument, "kMaxColumnTypes");

  Must(table.Apply("r", Mutation().Set("f", "q", "v")));
  Must(table.Alter(SchemaChange().DropFamily("f").AddFamily({"f"}).ClearType("g", "delay")));
  Reopen();
  EXPECT_THAT(Must(table.GetSchema()).types, testing::IsEmpty());
  EXPECT_OK(table.Apply("r", Mutation().Set("f", "n", "7")));
}

TEST_F(TypesTest, EnsureTableAddsTypesButChangesNoDeclaredOne) {
  TableSchema wanted = UsualSchema();
  wanted.types = {{"g", "delay", ValueType::kText},
                  {"g", "new", ValueType::kTime},
                  {"f", "n", ValueType::kText, /*noted=*/true}};
  Must(database.EnsureTable("t", wanted));
  const TableSchema schema = Must(table.GetSchema());
  EXPECT_EQ(schema.TypeOf("g", "delay"), ValueType::kText);
  EXPECT_EQ(schema.TypeOf("g", "new"), ValueType::kTime);
  EXPECT_EQ(schema.TypeOf("f", "n"), ValueType::kInt64);
  wanted.types = {{"f", "n", ValueType::kDouble}};
  EXPECT_STATUS(database.EnsureTable("t", wanted), kFailedPrecondition, "int64");
  EXPECT_STATUS(database.EnsureTable("t", {.key_format = "{other}"}), kFailedPrecondition,
                "key format");
}

TEST_F(TypesTest, CopiesGetTheTypesAndTheCellsThatAreOlderThanThem) {
  const Table follower = Must(database.CreateTable("follower", TypedSchema()));
  Must(table.Alter(SchemaChange().SetChangeStream(ChangeStream())));
  Must(table.Apply("r", Mutation().Set("g", "q", "misfit")));
  Must(table.Alter(
      SchemaChange().SetType({"g", "q", ValueType::kInt64}).ClearType("f").SetKeyFormat("{name}")));
  TableSchema expected = Must(table.GetSchema());
  expected.change_stream.reset();

  for (const absl::StatusOr<ChangeRecord>& record :
       table.ReadChanges({.start = ChangeStart::kOldest, .follow = false}))
    ASSERT_OK(follower.ApplyChange(Must(record)));
  const Database other = Must(machine.OpenAt("/other"));
  ASSERT_OK(CopyTable(database, other, "t", {.threads = 1}));
  for (const Table& copy : {follower, Must(other.OpenTable("t"))}) {
    EXPECT_EQ(Must(copy.GetSchema()), expected);
    EXPECT_EQ(RowsText(copy.ReadRows(RowRange::All())), Contents());
  }
}

TEST(TypeOfTest, TheListsOfASchemaMayBeInAnyOrder) {
  const TableSchema schema = {.families = {{"z"}, {"sum", {}, Aggregation::kSum}, {"a"}},
                              .types = {{"z", "q", ValueType::kTime},
                                        {"z", std::nullopt, ValueType::kText},
                                        {"a", "q", ValueType::kDouble}}};
  EXPECT_EQ(schema.TypeOf("z", "q"), ValueType::kTime);
  EXPECT_EQ(schema.TypeOf("z", "other"), ValueType::kText);
  EXPECT_EQ(schema.TypeOf("a", "q"), ValueType::kDouble);
  EXPECT_EQ(schema.TypeOf("a", "other"), ValueType::kBytes);
  EXPECT_EQ(schema.TypeOf("sum", "q"), ValueType::kInt64);
}

}  // namespace

}  // namespace widetable::test
