// An online feature store with as-of reads.
//
// A row is a user, a column is a feature, and a version's timestamp is when that value came to be
// true. Serving reads the newest versions. Training reads the same row as of each example's time,
// so that a model never learns from what was not yet so.

#include <chrono>
#include <iostream>
#include <string_view>

#include "example.h"
#include "widetable/widetable.h"

namespace {

namespace wt = widetable;
using example::Must;

constexpr wt::Timestamp March(unsigned day) {
  return std::chrono::sys_days(std::chrono::year(2025) / std::chrono::March /
                               std::chrono::day(day));
}

// One read of one row, however many features and versions it has.
void Show(const wt::Table& users, std::string_view title, const wt::Filter& versions) {
  const wt::Row row = Must(users.ReadRow("user-17", {.filter = versions}));
  std::cout << title << ':';
  for (const wt::Cell& cell : row.cells())
    std::cout << ' ' << cell.qualifier() << '=' << cell.value();
  std::cout << (row.empty() ? " nothing\n" : "\n");
}

}  // namespace

int main() {
  const wt::Database db = Must(wt::Database::Open(example::ScratchDirectory()));
  const wt::Table users = Must(db.CreateTable(
      "users", {.families = {{.name = "features", .gc = wt::GcRule::MaxVersions(100)}}}));

  // Pipelines write their own columns, each at its own pace, without reading the row.
  Must(users.Apply("user-17", wt::Mutation()
                                  .Set("features", "plan", "free", March(2))
                                  .Set("features", "orders", "0", March(2))));
  Must(users.Apply("user-17", wt::Mutation().Set("features", "orders", "3", March(10))));
  Must(users.Apply("user-17", wt::Mutation().Set("features", "plan", "paid", March(20))));

  Show(users, "Serving", wt::Filter::Latest(1));
  Show(users, "As of 1 March", wt::Filter::AsOf(March(1)));
  Show(users, "As of 7 March", wt::Filter::AsOf(March(7)));
  Show(users, "As of 10 March", wt::Filter::AsOf(March(10)));

  // A value that arrives late takes its place in history, and does not hide a newer one.
  Must(users.Apply("user-17", wt::Mutation().Set("features", "orders", "1", March(5))));
  Show(users, "As of 7 March, after a backfill", wt::Filter::AsOf(March(7)));
  Show(users, "Serving, after a backfill", wt::Filter::Latest(1));
  Must(db.Close());
}
