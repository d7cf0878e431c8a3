#include <chrono>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/fake_clock.h"
#include "tools/sql/sql_text.h"
#include "widetable/key_format.h"

namespace widetable::test {
namespace {

using testing::HasSubstr;

class SqlTest : public DatabaseFixture {
 public:
  SqlTest()
      : DatabaseFixture({.families = {{"f"}, {"g"}},
                         .key_format = "{id:int}",
                         .types = {{"f", "value", ValueType::kInt64}}}) {
    Run(a, "INSERT INTO t (id, value) VALUES (1, 10), (2, 20)");
  }

  void Run(sql::Session& session, std::string_view statements) const {
    machine.clock().Advance(std::chrono::milliseconds(1));
    Must(session.Execute(statements));
  }
  sql::Session NewSession() const { return Must(sql::Session::Open(database)); }
  std::string Plan(std::string_view query) { return absl::StrJoin(Must(a.Explain(query)), "; "); }
  static std::string Values(sql::Session& session) {
    return Answer(session, "SELECT value FROM t");
  }

  sql::Session a = NewSession();
  sql::Session b = NewSession();
};

TEST_F(SqlTest, BindsParametersAndCountsChanges) {
  EXPECT_EQ(Answer(a, "SELECT ?, ?, ?, ?, ?", {{}, 1, 2.5, "it's", sql::Blob{"b"}}),
            "NULL,1,2.500,'it's',xb");
  EXPECT_EQ(Must(a.Execute("UPDATE t SET value = ? WHERE id > ?", {7, 0})).rows_changed, 2);
  EXPECT_EQ(Must(a.Execute("SELECT * FROM t")).columns,
            (std::vector<std::string>{"_key", "id", "value"}));
  EXPECT_STATUS(a.Execute("SELECT ?"), kInvalidArgument, "parameter");
  EXPECT_STATUS(a.Execute("SELECT 1", {1}), kInvalidArgument, "parameter");
  EXPECT_STATUS(a.Execute(R"(SELECT "valeu" FROM t)"), kInvalidArgument, "no such column");
  EXPECT_STATUS(a.Execute("CREATE TABLE lost (x)"), kInvalidArgument, "TEMP");
  EXPECT_EQ(Answer(a, "CREATE TEMP TABLE kept AS SELECT id FROM t; SELECT count(*) FROM kept"),
            "2");
}

TEST_F(SqlTest, ANullCellIsNull) {
  const std::string key = Must(Must(KeyFormat::Compile("{id:int}")).Build({{"id", 1}}));
  machine.clock().Advance(std::chrono::milliseconds(1));
  ASSERT_OK(table.Apply(key, Mutation().SetNull("f", "value")));
  EXPECT_EQ(Answer(a, "SELECT id FROM t WHERE value IS NULL"), "1");
  EXPECT_EQ(Answer(a, "SELECT sum(value) FROM t"), "20");
  Run(a, "UPDATE t SET id = 3 WHERE id = 1");
  EXPECT_EQ(Answer(a, "SELECT id FROM t WHERE value IS NULL"), "3");
}

TEST_F(SqlTest, ASketchIsABlobWithAnEstimate) {
  const Table visits = Must(database.CreateTable(
      "visits",
      {.families = {{"f"}, {.name = "hll", .aggregation = Aggregation::kDistinctCount}}}));
  for (const int user : {7, 8, 7, 9})
    Must(visits.Apply("a", Mutation().AddToCell("hll", "users", user, At(0))));
  Must(visits.Apply("b", Mutation().Set("f", "note", "none")));
  sql::Session session = NewSession();
  EXPECT_EQ(Answer(session, "SELECT typeof(users), hll_count_extract(users) FROM visits"),
            "'blob',3 'null',0");
  Run(session, "UPDATE visits SET _key = 'c' WHERE _key = 'a'");
  EXPECT_EQ(
      Answer(session,
             "SELECT _key, hll_count_extract(value) FROM cells('visits') WHERE family = 'hll'"),
      "'c',3");
  EXPECT_STATUS(session.Execute("SELECT hll_count_extract(note) FROM visits"), kInvalidArgument,
                "not an HLL++ sketch");
}

TEST_F(SqlTest, AWriteThatFailsChangesNothing) {
  EXPECT_STATUS(a.Execute("INSERT INTO t (id, value) VALUES (3, 30), (1, 11)"), kAlreadyExists);
  Run(a, "BEGIN; UPDATE t SET value = 11 WHERE id = 1");
  EXPECT_STATUS(a.Execute("INSERT INTO t (id, value) VALUES (3, 30), (4, 'x')"), kInvalidArgument,
                "int64");
  EXPECT_STATUS(a.Execute("INSERT INTO t (id) VALUES (5)"), kInvalidArgument, "only NULLs");
  EXPECT_STATUS(a.Execute("UPDATE t SET value = NULL"), kInvalidArgument, "only NULLs");
  Run(a, "SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; COMMIT");
  EXPECT_EQ(Values(b), "11 20");
}

TEST_F(SqlTest, ANewKeyTakesAlongWhatSqlDoesNotShow) {
  const std::string key = std::get<std::string>(Must(a.Execute("SELECT _key FROM t")).rows[0][0]);
  Must(table.Apply(
      key, Mutation().Set("g", "new", "old", At(1)).Set("g", "new", "newer", At(2'000'000))));
  Run(a, "UPDATE t SET id = 9 WHERE id = 1");
  EXPECT_EQ(Answer(a, "SELECT id FROM t"), "2 9");
  EXPECT_EQ(Answer(a,
                   "SELECT c.value, timestamp FROM t JOIN cells('t') c USING (_key) WHERE id = 9 "
                   "AND family = 'g'"),
            "'newer','1970-01-01 00:00:02' 'old','1970-01-01 00:00:00.000001'");
  EXPECT_EQ(Answer(a, "SELECT value FROM cells('t', '1970-01-01T00:00:01Z')"), "'old'");
  EXPECT_EQ(Answer(a, "SELECT new FROM t"), "NULL 'newer'");
}

TEST_F(SqlTest, RowsWithoutTheUsedColumnsAreFoundAmongLargeOnes) {
  const Table large = Must(database.CreateTable("large", {.families = {{"f"}, {"g"}}}));
  Must(large.Apply("a", Mutation().Set("f", "body", std::string(9000, 'b'))));
  Must(large.Apply("b", Mutation().Set("f", "Both", "1").Set("g", "both", "\xff")));
  EXPECT_EQ(Answer(a, R"(SELECT _key, "f:Both", "g:both" FROM large)"),
            "'a',NULL,NULL 'b','1',x" + Escape("\xff"));
  EXPECT_EQ(Answer(a, "SELECT count(*) FROM large"), "2");
}

TEST_F(SqlTest, SaysWhatItWillRead) {
  Must(database.CreateTable(
      "e", {.families = {{"f"}}, .key_format = "{dev}#{at:time:desc}", .types = {{"f", "site"}}}));
  Must(Index::Create(database, {"e", "by-site", "f", "site"}));
  EXPECT_EQ(
      Plan("SELECT * FROM e WHERE dev = 'a' AND at > '2013-01-01' ORDER BY at LIMIT 1"),
      "e: reads the keys with a given dev and a range of at, backwards and with no need to sort");
  EXPECT_EQ(Plan("SELECT * FROM e WHERE at > '2013-01-01'"),
            "e: reads every row, because nothing limits dev, the first field of the key");
  EXPECT_EQ(Plan("SELECT * FROM e WHERE site IN ('a', 'b')"), "e: finds rows in the index by-site");
  EXPECT_THAT(Plan("SELECT * FROM e JOIN t ON t.id = e.site"),
              HasSubstr("reads one row by the fields"));

  EXPECT_THAT(Plan("SELECT * FROM t CROSS JOIN e ON t._key = e.dev AND t._key = e.at"),
              HasSubstr("e: reads one row"));

  Run(a, "INSERT INTO e (dev, at, site) VALUES ('a', '2013-01-02T17:15:00+01:00', 's')");
  EXPECT_EQ(Answer(a, "SELECT at FROM e WHERE at = '2013-01-02T16:15:00Z' AND site = 's'"),
            "'2013-01-02 16:15:00'");
  Must(table.Apply("stray", Mutation().SetInt64("f", "value", 0)));
  EXPECT_STATUS(a.Execute("SELECT id FROM t ORDER BY id"), kFailedPrecondition, "stray");
  EXPECT_EQ(Answer(a, "SELECT id FROM t ORDER BY +id"), "NULL 1 2");
}

TEST_F(SqlTest, ATimeIsComparedOnlyWithTimes) {
  EXPECT_STATUS(a.Execute("SELECT * FROM cells('t') WHERE timestamp < 946684800"), kInvalidArgument,
                "is a time");
  EXPECT_EQ(Answer(a, "SELECT count(*) FROM cells('t') WHERE timestamp < '2013' AND _key > ''"),
            "2");
  Must(table.Alter(SchemaChange().SetType({"g", "seen", ValueType::kTime})));
  Run(a, "UPDATE t SET seen = '2013-12-18 10:30:00'");
  for (const char* later : {"2014", "2014-01", "2013-12-18 11", "2013-12-18T10:31"})
    EXPECT_EQ(Answer(a, "SELECT count(*) FROM t WHERE seen < ? AND seen > '2013'", {later}), "2")
        << later;
  for (const sql::Value& other :
       std::vector<sql::Value>{"yesterday", "infinite-future", 946'684'800})
    EXPECT_STATUS(a.Execute("DELETE FROM t WHERE seen < ?", {other}), kInvalidArgument,
                  "is a time");
}

TEST_F(SqlTest, AnUpdateWritesOnlyWhatItChanges) {
  const Table items = Must(database.CreateTable(
      "items", {.families = {{"f"}, {.name = "sum", .aggregation = Aggregation::kSum}},
                .key_format = "{id}",
                .types = {{"f", "price", ValueType::kNumber}}}));
  Must(items.Apply("1", Mutation()
                            .Set("f", "id", "1", At(1))
                            .Set("f", "name", "a", At(1))
                            .Set("f", "price", "1.50", At(1))
                            .AddToCell("sum", "n", 1, At(1))));
  Run(a, "UPDATE items SET name = x.name FROM (SELECT '1' id, 'z' name) x WHERE items.id = x.id");
  Run(a, "UPDATE items SET _key = '9'");
  EXPECT_STATUS(a.Execute("UPDATE items SET n = NULL"), kInvalidArgument, "aggregate");
  const Row row = Must(items.ReadRow("9"));
  EXPECT_EQ(row.Find("f", "id"), "9");
  EXPECT_EQ(row.Find("f", "name"), "z");
  EXPECT_EQ(row.Find("f", "price"), "1.50");
  EXPECT_EQ(row.Versions("f", "price").size(), 1);
}

TEST_F(SqlTest, NeverUsesATypeThatHasChanged) {
  Must(table.Alter(SchemaChange().SetType({"f", "value", ValueType::kDouble})));
  Run(a, "INSERT INTO t (id, value) VALUES (3, 30)");
  EXPECT_EQ(Answer(b, "SELECT value FROM t WHERE id = 3"), "30.000");
  Must(table.Alter(SchemaChange().SetType({"f", "value", ValueType::kInt64})));
  Run(a, "BEGIN");
  EXPECT_STATUS(a.Execute("SELECT value FROM t"), kFailedPrecondition, "have changed");
  Run(a, "ROLLBACK");
  EXPECT_EQ(Answer(a, "SELECT value FROM t WHERE id = 1"), "10");
  EXPECT_EQ(Answer(b, "SELECT value FROM t WHERE id = 1"), "10");
}

TEST_F(SqlTest, AStatementThatEndsATransactionDoesNotRunAgain) {
  Run(a, "BEGIN; UPDATE t SET value = 11 WHERE id = 1");
  Must(table.Alter(SchemaChange().SetType({"f", "value", ValueType::kTime})));
  EXPECT_STATUS(a.Execute("SELECT value FROM t"), kFailedPrecondition);
  EXPECT_STATUS(a.Execute("COMMIT"), kAborted);
}

TEST_F(SqlTest, FindsATableThatHasTakenTheNameOfAnother) {
  const TableSchema schema = Must(table.GetSchema());
  Must(database.DropTable("t"));
  Must(database.CreateTable("t", schema));
  EXPECT_EQ(Answer(a, "SELECT count(*) FROM t"), "0");
}

TEST_F(SqlTest, ASaltedKeyNeedsNoSort) {
  const Table salted = Must(database.CreateTable(
      "salted", {.families = {{"f"}}, .key_format = "{salt(4,n)}#{n:int}", .types = {{"f", "v"}}}));
  for (int n = 0; n < 20; ++n) Must(a.Execute("INSERT INTO salted (n, v) VALUES (?, '')", {n}));
  const std::string query =
      "SELECT group_concat(n) FROM (SELECT n FROM salted ORDER BY n DESC LIMIT 3)";
  EXPECT_EQ(Answer(a, query), "'19,18,17'");
  EXPECT_THAT(Plan(query), testing::HasSubstr("no need to sort, as it merges the buckets"));
  for (const char* stray : {"!", "1x", "1#x", "x"}) {
    Must(salted.Apply(stray, Mutation().Set("f", "v", "")));
    EXPECT_STATUS(a.Execute("SELECT n FROM salted ORDER BY n"), kFailedPrecondition, stray);
    EXPECT_EQ(Answer(a, "SELECT count(*) FROM salted WHERE n >= 0"), "20");
    Must(salted.DropRows(RowRange::Closed(stray, stray)));
  }
}

TEST_F(SqlTest, AUniqueIndexIsAConstraint) {
  Must(Index::Create(
      database,
      {.table = "t", .name = "one", .family = "f", .qualifier = "value", .unique = true}));
  sql::Session session = NewSession();
  EXPECT_STATUS(session.Execute("INSERT INTO t (id, value) VALUES (3, 10)"), kAlreadyExists,
                "unique");
  Run(session, "INSERT OR IGNORE INTO t (id, value) VALUES (3, 10), (4, 40)");
  Run(session, "INSERT OR REPLACE INTO t (id, value) VALUES (5, 20)");
  EXPECT_EQ(Answer(session, "SELECT id, value FROM t"), "1,10 4,40 5,20");
}

TEST_F(SqlTest, AnUpdateLeavesOutARowThatItHasReplaced) {
  Must(table.Alter(SchemaChange().SetType({"g", "name", ValueType::kText})));
  Must(Index::Create(database, {"t", "one", "f", "value", /*unique=*/true}));
  Run(a, "UPDATE t SET name = 'n' || id");
  Run(a, "UPDATE OR REPLACE t SET value = 20");
  EXPECT_EQ(Answer(a, "SELECT id, value, name FROM t"), "1,20,'n1'");
}

TEST_F(SqlTest, AnOpenSessionFollowsIndexesThatComeAndGo) {
  Must(Index::Create(database, {"t", "one", "f", "value", /*unique=*/true}));
  Run(a, "INSERT OR IGNORE INTO t (id, value) VALUES (3, 10)");
  EXPECT_EQ(Answer(a, "SELECT id FROM t WHERE value = 10"), "1");
  sql::Session reader = NewSession();
  EXPECT_THAT(Must(reader.Explain("SELECT id FROM t WHERE value = 10")),
              testing::Contains(HasSubstr("index")));
  Must(Index::Drop(database, "t", "one"));
  Run(a, "INSERT INTO t (id, value) VALUES (3, 10)");
  EXPECT_EQ(Answer(reader, "SELECT id FROM t WHERE value = 10"), "1 3");
}

TEST_F(SqlTest, AStatementReadsOneSnapshot) {
  std::string seen;
  Must(a.Stream("SELECT value FROM t WHERE id = 1 UNION ALL SELECT value FROM t WHERE id = 2", {},
                {.on_row = [&](std::span<const sql::Value> row) {
                  seen += ValueText(row[0]);
                  Run(b, "UPDATE t SET value = value + 1");
                  return absl::OkStatus();
                }}));
  EXPECT_EQ(seen, "1020");
}

// The rest are Hermitage's anomalies.

TEST_F(SqlTest, G0AndP4) {
  Run(a, "BEGIN; UPDATE t SET value = 11 WHERE id = 1");
  Run(b, "BEGIN; UPDATE t SET value = 12 WHERE id = 1; UPDATE t SET value = 22 WHERE id = 2");
  Run(a, "UPDATE t SET value = 21 WHERE id = 2; COMMIT");
  EXPECT_STATUS(b.Execute("COMMIT"), kAborted);
  EXPECT_FALSE(b.in_transaction());
  EXPECT_EQ(Values(b), "11 21");
}

TEST_F(SqlTest, G1aAndG1b) {
  Run(a, "BEGIN; UPDATE t SET value = 101 WHERE id = 1");
  EXPECT_EQ(Values(b), "10 20");
  Run(a, "ROLLBACK; BEGIN; UPDATE t SET value = 101 WHERE id = 1");
  EXPECT_EQ(Values(b), "10 20");
  Run(a, "UPDATE t SET value = 11 WHERE id = 1; COMMIT");
  EXPECT_EQ(Values(b), "11 20");
}

TEST_F(SqlTest, G1cAndG2Item) {
  Run(a, "BEGIN; UPDATE t SET value = 11 WHERE id = 1");
  Run(b, "BEGIN; UPDATE t SET value = 22 WHERE id = 2");
  EXPECT_EQ(Answer(a, "SELECT value FROM t WHERE id = 2"), "20");
  EXPECT_EQ(Answer(b, "SELECT value FROM t WHERE id = 1"), "10");
  Run(a, "COMMIT");
  EXPECT_STATUS(b.Execute("COMMIT"), kAborted);
}

TEST_F(SqlTest, OtvPmpAndGSingle) {
  EXPECT_EQ(Answer(a, "BEGIN; SELECT value FROM t WHERE id = 1"), "10");
  Run(b, "UPDATE t SET value = 30 - value; INSERT INTO t (id, value) VALUES (3, 30)");
  EXPECT_EQ(Answer(a, "SELECT value FROM t WHERE id = 2"), "20");
  EXPECT_EQ(Answer(a, "SELECT id FROM t WHERE value % 3 = 0"), "");
  Run(a, "COMMIT");
  EXPECT_EQ(Values(a), "20 10 30");
}

TEST_F(SqlTest, G2) {
  for (sql::Session* session : {&a, &b})
    EXPECT_EQ(Answer(*session, "BEGIN; SELECT id FROM t WHERE value % 3 = 0"), "");
  Run(a, "INSERT INTO t (id, value) VALUES (3, 30)");
  Run(b, "INSERT INTO t (id, value) VALUES (4, 42)");
  Run(a, "COMMIT");
  EXPECT_STATUS(b.Execute("COMMIT"), kAborted);
}

}  // namespace

}  // namespace widetable::test
