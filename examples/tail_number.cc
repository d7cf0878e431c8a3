// Finds an aircraft's flights, by a filtered scan and by a secondary index, and compares the cost.
//
//   tail_number [FLIGHTS.csv [TAILNUM]]
//
// The file has the columns of data/flights.csv, which is the default. Rows are keyed by carrier and
// time, so one aircraft's flights are spread over the table.

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "widetable/import.h"
#include "widetable/text.h"
#include "widetable/widetable.h"

namespace {

namespace wt = widetable;
using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr int kRuns = 9;

absl::Status Load(const std::string& path, const wt::Table& flights) {
  std::ifstream csv(path);
  if (!csv) return absl::ErrnoToStatus(errno, "cannot open " + path);
  const absl::StatusOr<wt::KeyFormat> key = wt::KeyFormat::Compile("{carrier}#{time}#{flight}");
  if (!key.ok()) return key.status();
  absl::StatusOr<wt::Importer> importer =
      wt::Importer::Open(csv, {.key_format = *key, .time_field = "time"});
  if (!importer.ok()) return importer.status();
  const wt::ImportReport report = std::move(*importer).Run(flights);
  if (!report.status.ok()) return report.status;
  absl::PrintF("Loaded %d flights\n", report.lines_imported);
  return flights.Compact();
}

struct Search {
  std::vector<std::string> keys;
  std::uint64_t rows_seen = 0;
  Milliseconds first_time = {};
  Milliseconds median_time = {};
};

absl::StatusOr<Search> Measure(const std::function<wt::RowReader()>& read) {
  Search search;
  std::vector<Milliseconds> times;
  for (int run = 0; run < kRuns; ++run) {
    search.keys.clear();
    const Clock::time_point start = Clock::now();
    wt::RowReader rows = read();
    for (const absl::StatusOr<wt::Row>& row : rows) {
      if (!row.ok()) return row.status();
      search.keys.emplace_back(row->key());
    }
    times.emplace_back(Clock::now() - start);
    search.rows_seen = rows.stats().rows_seen;
  }
  search.first_time = times.front();
  std::ranges::sort(times);
  search.median_time = times[kRuns / 2];
  return search;
}

void Show(const char* method, const Search& search) {
  absl::PrintF("  %-6s %7d %10d %10.3f %10.3f\n", method, search.keys.size(), search.rows_seen,
               search.first_time.count(), search.median_time.count());
}

absl::Status Compare(const wt::Table& flights, const wt::Index& index, const std::string& tailnum) {
  const absl::StatusOr<Search> lookup = Measure([&] { return index.Query(tailnum); });
  if (!lookup.ok()) return lookup.status();

  const wt::Filter has_tailnum = wt::Filter::Chain(
      {wt::Filter::Column("info", "tailnum"), wt::Filter::Latest(1), wt::Filter::Value(tailnum)});
  const wt::ScanOptions whole_rows = {
      .filter = wt::Filter::Condition(has_tailnum, wt::Filter::PassAll())};
  const absl::StatusOr<Search> scan =
      Measure([&] { return flights.ReadRows(wt::RowRange::All(), whole_rows); });
  if (!scan.ok()) return scan.status();
  if (scan->keys != lookup->keys) return absl::InternalError("the index and the scan disagree");

  absl::PrintF("\nThe flights of %s:\n", wt::EscapeBytes(tailnum));
  absl::PrintF("  %-6s %7s %10s %10s %10s\n", "", "found", "rows seen", "first ms", "median ms");
  Show("scan", *scan);
  Show("index", *lookup);
  absl::PrintF("The index is %.0f times faster\n", scan->median_time / lookup->median_time);
  return absl::OkStatus();
}

// The write updates the index in its own commit.
absl::Status AddFlight(const wt::Table& flights, const wt::Index& index,
                       const std::string& tailnum) {
  absl::Status status =
      flights.Apply("ZZ#2014-01-01T00:00:00Z#1", wt::Mutation().Set("info", "tailnum", tailnum));
  if (!status.ok()) return status;
  for (const absl::StatusOr<wt::Row>& row :
       index.Query(tailnum, {.rows = wt::RowRange::Prefix("ZZ#")})) {
    if (!row.ok()) return row.status();
    absl::PrintF("\nWritten, and then found by the index: %s\n", wt::EscapeBytes(row->key()));
  }
  return absl::OkStatus();
}

absl::Status Run(const std::string& csv, const std::string& tailnum, const std::string& directory) {
  const absl::StatusOr<wt::Database> db = wt::Database::Open(directory);
  if (!db.ok()) return db.status();
  const auto flights = db->CreateTable("flights", {.families = {{.name = "info"}}});
  if (!flights.ok()) return flights.status();
  if (absl::Status status = Load(csv, *flights); !status.ok()) return status;

  const Clock::time_point start = Clock::now();
  const absl::StatusOr<wt::Index> index = wt::Index::Ensure(
      *db, {.table = "flights", .name = "by-tail", .family = "info", .qualifier = "tailnum"});
  if (!index.ok()) return index.status();
  absl::Status status = db->Flush();
  status.Update(db->WaitForCompaction());
  if (!status.ok()) return status;
  absl::PrintF("Filled the index in %.0f ms\n", Milliseconds(Clock::now() - start).count());

  status = Compare(*flights, *index, tailnum);
  if (status.ok()) status = AddFlight(*flights, *index, tailnum);
  status.Update(db->Close());
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 3) {
    std::cerr << "usage: tail_number [FLIGHTS.csv [TAILNUM]]\n";
    return EXIT_FAILURE;
  }
  std::error_code error;
  std::string directory = std::filesystem::temp_directory_path(error) / "tail-number-XXXXXX";
  if (error || mkdtemp(directory.data()) == nullptr) {
    std::cerr << "tail_number: cannot make a temporary directory\n";
    return EXIT_FAILURE;
  }
  const absl::Status status =
      Run(argc > 1 ? argv[1] : SAMPLE_CSV, argc > 2 ? argv[2] : "N14228", directory);
  std::filesystem::remove_all(directory, error);
  if (status.ok()) return EXIT_SUCCESS;
  std::cerr << "tail_number: " << wt::EscapeBytes(std::string(status.message())) << '\n';
  return EXIT_FAILURE;
}
