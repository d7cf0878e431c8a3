// Random queries and writes must give what SQLite gives for the same rows in ordinary tables.
//
//   WIDETABLE_SEED=100 WIDETABLE_SEEDS=1000 sql_test --gtest_filter='SqlOracle*'
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/random.h"
#include "tools/sql/sql_text.h"

namespace widetable::test {
namespace {

// Statements in which @1 and @2 stand for two tables with the same columns.
class StatementGenerator {
 public:
  explicit StatementGenerator(std::uint64_t seed) : random_(seed) {}

  std::string KeyTemplate() {
    return random_.Pick({"{s}#{n:int}#{at:time}", "{s}#{at:time:desc}#{n:int}",
                         "{n:int:desc}/{at:time}/{s}", "{at:time}#{n:int}#{s}",
                         "{salt(4,s)}#{s}#{at:time}#{n:int}",
                         "{salt(3,n,s)}#{at:time:desc}#{n:int}#{s}", "{s:desc}#{n:int}#{at:time}",
                         "{at:day}#{s}#{at:time}#{n:int}", "{n:int}#{salt(5,s)}#{at:time}#{s}",
                         "{salt(3,s)}#{n:int:desc}#{at:time}#{s}"});
  }

  // Without a LIMIT, the order of its rows is open unless it ends with "-- ordered".
  std::string Query() {
    if (random_.OneIn(10)) {
      return absl::StrFormat(
          "SELECT x.s, x.n, y.n, y.at FROM @1 x JOIN @2 y ON x.%s %s y.%s AND x.at %s y.at%s",
          random_.Pick({"s", "n"}), random_.Pick({"=", "=", "<"}),
          random_.Pick({"s", "n", "t", "d"}), random_.Pick({"=", ">="}),
          random_.Pick({"", " COLLATE BINARY"}));
    }
    if (random_.OneIn(5)) {
      const std::string column = Column();
      return absl::StrFormat(
          "SELECT x.s, x.n, y.i, y.at FROM @1 x %s JOIN @2 y ON x.%s = y.%s WHERE %s",
          random_.Pick({"", "LEFT"}), column, column, Predicate("x."));
    }
    if (random_.OneIn(5))
      return absl::StrFormat("SELECT %s, count(*), sum(i) FROM @1 WHERE %s GROUP BY 1", Column(),
                             Predicate());
    if (random_.OneIn(2)) return "SELECT s, n, at, i, d, t, num FROM @1 WHERE " + Predicate();
    std::vector<std::string> fields = {"s", "n", "at"};
    std::string columns;
    std::string order;
    for (size_t left = 1 + random_.Below(3); left > 0; --left) {
      std::swap(fields.back(), random_.PickFrom(fields));
      absl::StrAppend(&columns, columns.empty() ? "" : ", ", fields.back());
      absl::StrAppend(&order, order.empty() ? "" : ", ", fields.back(),
                      random_.Pick({"", " DESC"}));
      fields.pop_back();
    }
    return absl::StrFormat("SELECT %s FROM @1 WHERE %s ORDER BY %s LIMIT %d OFFSET %d -- ordered",
                           columns, Predicate(), order, random_.Pick({3, 100}), random_.Below(2));
  }

  std::string Write() {
    const std::string table = random_.Pick({"@1", "@1", "@2"});
    if (random_.OneIn(12))
      return absl::StrFormat("DELETE FROM %s WHERE %s AND %s", table, Term(""), Term(""));
    if (random_.OneIn(4)) {
      const std::string column = random_.Pick({"i", "d", "t", "num"});
      return absl::StrFormat("UPDATE %s SET %s = %s WHERE %s", table, column, ValueOrNull(column),
                             Predicate());
    }
    if (random_.OneIn(10)) {
      return absl::StrFormat("UPDATE %s%s SET n = %s WHERE s = %s AND at = %s AND n = %s",
                             random_.Pick({"", "OR REPLACE "}), table, Value("n"), Value("s"),
                             Value("at"), Value("n"));
    }
    return absl::StrFormat("INSERT %s INTO %s (s, n, at, i, d, t, num, always) VALUES %s, %s",
                           random_.Pick({"", "OR REPLACE", "OR IGNORE"}), table, Values(),
                           Values());
  }

  Random& random() { return random_; }

 private:
  std::string Column() {
    return random_.Pick({"s", "s", "n", "n", "at", "at", "i", "d", "t", "num"});
  }

  std::string Value(std::string_view column) {
    if (column == "s" || column == "t")
      return random_.Pick({"'a'", "'a!'", "'a#'", "'ab'", "'A'", "'7'", "'b%'"});
    if (column == "at")
      return random_.Pick({"'2013-01-01 00:00:00'", "'2013-01-01 05:00:00.500000'",
                           "'2013-01-01 05:00:00'", "'2014-06-01 12:00:00'"});
    if (column == "d" || column == "num") return random_.Pick({"-1.5", "0", "7", "60", "100.25"});
    if (column == "n" && random_.OneIn(20))
      return random_.Pick({"9223372036854775807", "-9223372036854775808"});
    return random_.Pick({"-10", "-1", "0", "7", "100"});
  }
  std::string ValueOrNull(std::string_view column) {
    return random_.OneIn(4) ? "NULL" : Value(column);
  }

  std::string Values() {
    std::string values;
    for (const char* field : {"s", "n", "at"}) absl::StrAppend(&values, Value(field), ", ");
    for (const char* column : {"i", "d", "t", "num"})
      absl::StrAppend(&values, ValueOrNull(column), ", ");
    return "(" + values + "'')";
  }

  // Now and then it has another type than the column.
  std::string Operand(std::string_view column) {
    if (column == "at" || !random_.OneIn(6)) return Value(column);
    return random_.Pick({"NULL", "7", "7.0", "6.5", "'7'", "'x'", "x'61'", "9223372036854775807",
                         "-9223372036854775808.0", "-0.5", "1e30", "-1e30", "''"});
  }

  std::string Term(std::string_view table) {
    const std::string column = Column();
    std::string term = std::string(table) + column;
    if (random_.OneIn(6)) {
      absl::StrAppend(&term, " IN (", Operand(column), ", ");
      return term + Operand(column) + ")";
    }
    if (random_.OneIn(10))
      return term + random_.Pick({" IS NULL", " LIKE 'a%'", " GLOB 'a*'", " = 'a' COLLATE NOCASE"});
    term += random_.Pick({" = ", " = ", " = ", " < ", " <= ", " > ", " >= ", " != "});
    return term + Operand(column);
  }

  std::string Predicate(std::string_view table = "") {
    std::string predicate = Term(table);
    for (size_t left = random_.Below(3); left > 0; --left) {
      predicate += random_.OneIn(5) ? " OR " : " AND ";
      predicate += Term(table);
    }
    // SQLite 3.40 is no oracle for these: its own indexes lose a collation when it turns OR into
    // IN.
    if (absl::StrContains(predicate, " OR "))
      absl::StrReplaceAll({{" COLLATE NOCASE", ""}}, &predicate);
    return predicate;
  }

  Random random_;
};

// Each statement runs on two of our tables, and on two of SQLite's own in the same session.
class Comparison {
 public:
  explicit Comparison(std::uint64_t seed) : generator_(seed) {
    for (const std::string name : {"one", "two"}) {
      Must(host_.database.CreateTable(name, {.families = {{"f"}},
                                             .key_format = generator_.KeyTemplate(),
                                             .types = {{"f", "i", ValueType::kInt64},
                                                       {"f", "d", ValueType::kDouble},
                                                       {"f", "t", ValueType::kText},
                                                       {"f", "num", ValueType::kNumber},
                                                       {"f", "always"}}}));
      if (generator_.random().OneIn(2))
        Must(Index::Create(host_.database,
                           {name, "by", "f", generator_.random().Pick({"i", "t", "num"})}));
      Must(session_.Execute(
          "CREATE TEMP TABLE plain_" + name +
          " (s TEXT, n INTEGER, at TEXT, i INTEGER, d REAL, t TEXT, num NUMERIC, always, "
          "PRIMARY KEY (s, n, at))"));
    }
    Must(session_.Execute("SELECT * FROM one, two"));
  }

  // Returns the size of the answer.
  size_t Step() {
    Random& random = generator_.random();
    host_.machine.clock().Advance(std::chrono::microseconds(random.Below(2)));
    if (random.OneIn(15)) {
      Must(session_.Execute(
          session_.in_transaction() ? random.Pick({"COMMIT", "COMMIT", "ROLLBACK"}) : "BEGIN"));
    } else if (random.OneIn(40)) {
      Must(host_.database.Flush());
    } else if (random.OneIn(3)) {
      const std::string write = generator_.Write();
      const absl::StatusOr<sql::Result> ours = session_.Execute(On(write, ""));
      EXPECT_EQ(ours.ok(), session_.Execute(On(write, "plain_")).ok())
          << write << ": " << ours.status();
    } else {
      const std::string query = generator_.Query();
      const std::vector<std::string> expected = Rows(On(query, "plain_"));
      EXPECT_EQ(Rows(On(query, "")), expected)
          << query << "\nwith the keys "
          << *Must(Must(host_.database.OpenTable("one")).GetSchema()).key_format;
      return expected.size();
    }
    return 0;
  }

 private:
  static std::string On(const std::string& statement, const std::string& prefix) {
    return absl::StrReplaceAll(statement, {{"@1", prefix + "one"}, {"@2", prefix + "two"}});
  }

  std::vector<std::string> Rows(const std::string& query) {
    std::vector<std::string> rows;
    for (const sql::Result result = Must(session_.Execute(query));
         const std::vector<sql::Value>& row : result.rows) {
      rows.emplace_back();
      for (const sql::Value& value : row) rows.back() += ValueText(value) + ",";
    }
    if (!query.ends_with("-- ordered")) std::ranges::sort(rows);
    return rows;
  }

  StatementGenerator generator_;
  TestTable host_;
  sql::Session session_ = Must(sql::Session::Open(host_.database));
};

TEST(SqlOracleTest, AgreesWithOrdinaryTables) {
  const std::uint64_t first = NumberFromEnvironment("WIDETABLE_SEED").value_or(1);
  const std::uint64_t seeds =
      NumberFromEnvironment("WIDETABLE_SEEDS").value_or(kSanitized ? 4 : 40);
  size_t rows = 0;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    Comparison comparison(seed);
    for (int step = 0; step < 400; ++step) {
      rows += comparison.Step();
      ASSERT_FALSE(HasFailure()) << "WIDETABLE_SEED=" << seed << ", step " << step;
    }
  }
  EXPECT_GT(rows, 500 * seeds);
}

}  // namespace

}  // namespace widetable::test
