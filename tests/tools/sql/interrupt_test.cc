#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "widetable/sql.h"
#include "widetable/sql_interrupt.h"

namespace widetable::test {
namespace {

TEST(SqlInterruptTest, UndoesTheStatementAndLeavesTheSessionUsable) {
  const TestTable test({.families = {{"f"}}, .types = {{"f", "n", ValueType::kInt64}}});
  sql::Session session = Must(sql::Session::Open(test.database));
  const std::string insert =
      "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 2000) "
      "INSERT INTO t(_key, n) SELECT 'k' || n, n FROM c";
  {
    const sql::InterruptScope scope([] { return true; });
    EXPECT_STATUS(session.Execute(insert), kCancelled);
  }
  EXPECT_EQ(test.Contents(), "");
  EXPECT_EQ(Must(session.Execute(insert)).changes, 2000);
}

}  // namespace
}  // namespace widetable::test
