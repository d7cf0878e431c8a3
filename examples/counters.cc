// A hot counter, its sharded form, and a write that is safe to retry.
//
// A row is never split, so a counter that everybody adds to keeps one tablet busy. Spread over
// several rows it can use several, and a read adds them up.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <iostream>
#include <string>

#include "example.h"
#include "widetable/widetable.h"

namespace {

namespace wt = widetable;
using example::Must;

constexpr int kEvents = 1000;
constexpr int kShards = 8;
// Each timestamp is an accumulator of its own, so a running total keeps to one.
constexpr wt::Timestamp kAllTime{};

// Delivers each event, and every tenth again, as a client does that never heard the reply.
void Deliver(const std::function<void(int)>& count) {
  for (int event = 0; event < kEvents; ++event) {
    count(event);
    if (event % 10 == 0) count(event);
  }
}

// The event chooses the shard, so that a retry finds the row of the first try.
std::string ShardOf(const std::string& counter, int event) {
  return counter + "#" + std::to_string(event % kShards);
}

void Show(const wt::Table& table, const std::string& title, const wt::RowRange& rows) {
  std::int64_t total = 0;
  std::int64_t most = 0;
  wt::RowReader reader = table.ReadRows(rows, {.filter = wt::Filter::Column("sum", "views")});
  for (const absl::StatusOr<wt::Row>& row : reader) {
    Must(row.status());
    const std::int64_t part = Must(wt::DecodeInt64(row->cells().front().value()));
    total += part;
    most = std::max(most, part);
  }
  std::cout << title << ": " << total << " in " << reader.stats().rows_returned
            << " row(s), of which the busiest took " << most << '\n';
}

}  // namespace

int main() {
  const wt::Database db = Must(wt::Database::Open(example::ScratchDirectory()));
  const wt::Table table = Must(db.CreateTable(
      "counters",
      {.families = {{.name = "sum", .aggregation = wt::Aggregation::kSum},
                    // An event is remembered for as long as a retry may come.
                    {.name = "seen", .gc = wt::GcRule::MaxAge(std::chrono::hours(1))}}}));
  const wt::Mutation add_one = wt::Mutation().AddToCell("sum", "views", 1, kAllTime);
  std::cout << kEvents << " events, of which every tenth is delivered twice\n";

  Deliver([&](int /*event*/) { Must(table.Apply("hot", add_one)); });
  Show(table, "One row", wt::RowRange::Closed("hot", "hot"));

  Deliver([&](int event) { Must(table.Apply(ShardOf("sharded", event), add_one)); });
  Show(table, "Sharded", wt::RowRange::Prefix("sharded#"));

  // The mark and the addition are one mutation of one row, so they happen together or not at all.
  Deliver([&](int event) {
    const std::string id = std::to_string(event);
    Must(table.CheckAndMutate(ShardOf("safe", event), wt::Filter::Column("seen", id),
                              {.if_false = wt::Mutation(add_one).Set("seen", id, "")}));
  });
  Show(table, "Sharded and safe to retry", wt::RowRange::Prefix("safe#"));
  Must(db.Close());
}
