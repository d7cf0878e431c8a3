// Device telemetry in buckets of time, with retention.
//
//   telemetry [ADDRESS]    A directory, by default a temporary one, or bigtable://PROJECT/INSTANCE.
//
// A row is one device's day, keyed DEVICE#DAY, and each reading is a version of a column. The
// device comes first, so writes spread over as many tablets as there are devices. The day bounds
// the size of a row. Readings are kept for a week, and each day's peak for good.
//
// It uses only what Cloud Bigtable has too, and timestamps in whole milliseconds.

#include <chrono>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

#include "example.h"
#include "widetable/remote.h"
#include "widetable/widetable.h"

namespace {

namespace wt = widetable;
using example::Must;
using std::chrono::days;
using std::chrono::hours;
using std::chrono::minutes;

constexpr days kRetention{7};

// Nothing else in the program knows where its data is.
absl::StatusOr<wt::Database> OpenDatabase(const std::string& address) {
  if (!address.starts_with("bigtable://")) return wt::Database::Open(address);
#ifdef WIDETABLE_HAS_GRPC
  return wt::remote::Connect(address);
#else
  return absl::UnimplementedError("this example was built without gRPC");
#endif
}

// Every ten minutes, a temperature that climbs a degree an hour from midnight.
void RecordDay(const wt::Table& table, const wt::KeyFormat& format, int device, wt::Timestamp day) {
  std::vector<wt::RowMutation> batch;
  for (minutes clock{0}; clock < days(1); clock += minutes(10)) {
    const wt::Timestamp time = day + clock;
    const std::int64_t degrees = 10 * device + clock / hours(1);
    batch.push_back(
        {.key = Must(format.Build({{"device", "dev-" + std::to_string(device)}, {"day", time}})),
         .mutation = wt::Mutation()
                         .Set("readings", "temp", std::to_string(degrees), time)
                         .AddToCell("peak", "temp", degrees, day)});
  }
  Must(table.BulkApply(batch));
}

// The key chooses the days, and the filter the readings within them.
void ShowReadings(const wt::Table& table, const wt::KeyFormat& format, const std::string& device,
                  wt::Timestamp start, wt::Timestamp end) {
  const wt::Filter filter = wt::Filter::Chain(
      {wt::Filter::Column("readings", "temp"), wt::Filter::TimestampRange({start, end})});
  for (const absl::StatusOr<wt::Row>& row :
       format.ReadRows(table, {.leading = {{"device", device}}, .start = start, .end = end},
                       {.filter = filter})) {
    Must(row.status());
    std::cout << " [";
    for (const wt::Cell& cell : row->cells()) std::cout << ' ' << cell.value();
    std::cout << " ]";
  }
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  const wt::Database db = Must(OpenDatabase(argc > 1 ? argv[1] : example::ScratchDirectory()));
  const wt::Table table = Must(db.EnsureTable(
      "telemetry", {.families = {{.name = "readings", .gc = wt::GcRule::MaxAge(kRetention)},
                                 {.name = "peak", .aggregation = wt::Aggregation::kMax}},
                    .granularity = wt::Granularity::kMilliseconds}));
  const wt::KeyFormat format = Must(wt::KeyFormat::Compile("{device}#{day:day:desc}"));

  const wt::Timestamp today = std::chrono::floor<days>(wt::Now());
  for (days age{10}; age > days(0); --age) {
    for (int device = 1; device <= 3; ++device) RecordDay(table, format, device, today - age);
  }

  // The days descend, so a device's first row is its newest.
  const wt::Filter newest =
      wt::Filter::Chain({wt::Filter::Column("readings", "temp"), wt::Filter::Latest(1)});
  for (const absl::StatusOr<wt::Row>& row :
       table.ReadRows(Must(format.Prefix({{"device", "dev-2"}})), {.filter = newest, .limit = 1})) {
    Must(row.status());
    const wt::Cell& cell = row->cells().front();
    std::cout << "The last reading of dev-2: " << cell.value() << ", "
              << (today - cell.timestamp()) / minutes(1) << " minutes before midnight\n";
  }

  std::cout << "An hour around the midnight before, newest first, in a row for each day:";
  ShowReadings(table, format, "dev-2", today - days(1) - minutes(30),
               today - days(1) + minutes(30));

  // Embedded, a rule holds at once. Cloud Bigtable may show expired cells for up to a week, so a
  // read that must not see them there needs a TimestampRange too.
  const wt::Timestamp oldest = std::chrono::floor<minutes>(wt::Now()) - kRetention;
  const wt::Filter unexpired = wt::Filter::Interleave(
      {wt::Filter::Family("peak"),
       wt::Filter::Chain({wt::Filter::Family("readings"), wt::Filter::TimestampRange({oldest})})});
  for (const days age : {days(2), days(9)}) {
    const std::string key = Must(format.Build({{"device", "dev-2"}, {"day", today - age}}));
    const wt::Row row = Must(table.ReadRow(key, {.filter = unexpired}));
    std::cout << age.count() << " days ago: " << row.Versions("readings", "temp").size()
              << " readings, and a peak of "
              << Must(wt::DecodeInt64(row.Find("peak", "temp").value_or(""))) << '\n';
  }
  Must(db.Close());
}
