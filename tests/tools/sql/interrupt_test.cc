#include <stop_token>
#include <string>

#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "widetable/sql.h"

namespace widetable::test {
namespace {

TEST(SqlInterruptTest, UndoesTheStatementAndLeavesTheSessionUsable) {
  const TestTable test({.families = {{"f"}}, .types = {{"f", "n", ValueType::kInt64}}});
  sql::Session session = Must(sql::Session::Open(test.database));
  const std::string insert =
      "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 2000) "
      "INSERT INTO t(_key, n) SELECT 'k' || n, n FROM c";
  const auto fail = [] { return absl::DeadlineExceededError("too long"); };
  EXPECT_STATUS(session.Execute(insert, {}, {.on_progress = fail}), kDeadlineExceeded, "too long");
  std::stop_source stop;
  const auto request_stop = [&stop] {
    stop.request_stop();
    return absl::OkStatus();
  };
  EXPECT_STATUS(session.Execute(insert, {}, {stop.get_token(), request_stop}), kCancelled);
  EXPECT_EQ(test.Contents(), "");
  EXPECT_EQ(Must(session.Execute(insert)).rows_changed, 2000);
}

}  // namespace
}  // namespace widetable::test
