// Loads real flights into a database, closes and reopens it, and asks it questions.
//
//   flights [FLIGHTS.csv [CARRIER]]
//
// The file has the columns of data/flights.csv, which is the default. It fills two tables:
//
//   flights    A row for each flight, keyed CARRIER#TIME#NUMBER, with a cell for each field. Rows
//              sort by key, so a carrier's flights lie together, in order of time.
//   aircraft   A row for each tail number, with one column. Each flight is a version of it.

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "widetable/widetable.h"

namespace {

namespace wt = widetable;

constexpr std::string_view kColumns[] = {"time", "carrier",   "flight",    "tailnum",  "origin",
                                         "dest", "dep_delay", "arr_delay", "air_time", "distance"};
enum Column : std::uint8_t { kTime, kCarrier, kFlight, kTailnum, kOrigin, kDest };

constexpr char kTimeFormat[] = "%Y-%m-%dT%H:%M:%SZ";
constexpr std::size_t kFlightsPerBatch = 1000;
constexpr std::size_t kLatestFlights = 3;
constexpr int kLegsKept = 3;

// Loading.

// Rows on their way to the two tables.
struct Batch {
  std::vector<wt::RowMutation> flights;
  std::vector<wt::RowMutation> aircraft;
};

absl::Status AddFlight(const std::string& line, Batch& batch) {
  const std::vector<std::string> fields = absl::StrSplit(line, ',');
  if (fields.size() != std::size(kColumns)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("expected %d fields, found %d", std::size(kColumns), fields.size()));
  }
  absl::Time time;
  if (!absl::ParseTime(kTimeFormat, fields[kTime], &time, nullptr)) {
    return absl::InvalidArgumentError("expected a time such as 2013-12-31T14:30:00Z");
  }
  const wt::Timestamp departure{std::chrono::microseconds(absl::ToUnixMicros(time))};

  wt::RowMutation& flight = batch.flights.emplace_back();
  flight.key = absl::StrCat(fields[kCarrier], "#", fields[kTime], "#", fields[kFlight]);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    // Rows are sparse: an unknown value takes no cell.
    if (!fields[i].empty()) flight.mutation.Set("info", kColumns[i], fields[i], departure);
  }

  if (!fields[kTailnum].empty()) {
    const std::string leg = absl::StrCat(fields[kOrigin], "-", fields[kDest]);
    batch.aircraft.push_back({.key = fields[kTailnum],
                              .mutation = wt::Mutation().Set("history", "leg", leg, departure)});
  }
  return absl::OkStatus();
}

// Writes `rows` and empties it. Each row is atomic, and has a status of its own.
absl::Status Write(const wt::Table& table, std::vector<wt::RowMutation>& rows) {
  absl::Status first_error;
  for (const absl::Status& status : table.BulkApply(rows)) first_error.Update(status);
  rows.clear();
  return first_error;
}

absl::Status Load(const std::string& path, const wt::Database& db) {
  std::ifstream csv(path);
  if (!csv) return absl::ErrnoToStatus(errno, "cannot open " + path);
  const std::string header = absl::StrJoin(kColumns, ",", absl::StreamFormatter());
  std::string line;
  if (!std::getline(csv, line) || line != header) {
    return absl::InvalidArgumentError(absl::StrCat(path, ":1: expected the header ", header));
  }

  const auto flights = db.CreateTable("flights", {.families = {{.name = "info"}}});
  if (!flights.ok()) return flights.status();
  const auto aircraft = db.CreateTable("aircraft", {.families = {{.name = "history"}}});
  if (!aircraft.ok()) return aircraft.status();

  Batch batch;
  for (std::size_t number = 2; std::getline(csv, line); ++number) {
    absl::Status status = AddFlight(line, batch);
    if (!status.ok()) {
      return {status.code(), absl::StrCat(path, ":", number, ": ", status.message())};
    }
    if (batch.flights.size() < kFlightsPerBatch && csv.peek() != EOF) continue;
    status.Update(Write(*flights, batch.flights));
    status.Update(Write(*aircraft, batch.aircraft));
    if (!status.ok()) return status;
  }
  return csv.bad() ? absl::ErrnoToStatus(errno, "cannot read " + path) : absl::OkStatus();
}

// Asking.

// Keys and values are arbitrary bytes, which a terminal must not be handed raw.
std::string Printable(std::string_view bytes) { return absl::CHexEscape(std::string(bytes)); }

struct Count {
  std::size_t rows = 0;
  std::size_t cells = 0;
};

// Rows are streamed, so a scan of any length takes little memory.
absl::StatusOr<Count> CountRows(const wt::Table& table, const wt::RowRange& range) {
  Count count;
  for (const absl::StatusOr<wt::Row>& row : table.ReadRows(range)) {
    if (!row.ok()) return row.status();
    ++count.rows;
    count.cells += row->cells().size();
  }
  return count;
}

absl::StatusOr<std::uint64_t> DiskBytes(const wt::Database& db, const wt::Table& table) {
  if (absl::Status status = db.WaitForCompaction(); !status.ok()) return status;
  const absl::StatusOr<wt::Statistics> statistics = db.GetStatistics();
  if (!statistics.ok()) return statistics.status();
  for (const wt::TableStatistics& entry : statistics->tables) {
    if (entry.name == table.name()) return entry.disk_bytes;
  }
  return absl::NotFoundError("the table was dropped");
}

absl::Status ShowTotals(const wt::Database& db, const wt::Table& flights, const std::string& csv) {
  const absl::StatusOr<Count> count = CountRows(flights, wt::RowRange::All());
  if (!count.ok()) return count.status();
  const absl::StatusOr<std::uint64_t> bytes = DiskBytes(db, flights);
  if (!bytes.ok()) return bytes.status();
  std::error_code error;
  const std::uintmax_t csv_bytes = std::filesystem::file_size(csv, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot find the size of " + csv);

  absl::PrintF("Loaded, closed and reopened: %d flights in %d cells\n", count->rows, count->cells);
  absl::PrintF("  The table takes %d bytes on disk; the CSV takes %d\n", *bytes, csv_bytes);
  return absl::OkStatus();
}

// Returns the key of the carrier's last flight.
absl::StatusOr<std::string> ShowLatestFlights(const wt::Table& flights,
                                              const std::string& carrier) {
  const wt::RowRange range = wt::RowRange::Prefix(carrier + "#");
  const absl::StatusOr<Count> count = CountRows(flights, range);
  if (!count.ok()) return count.status();
  if (count->rows == 0) return absl::NotFoundError("no flight has the carrier " + carrier);

  absl::PrintF("\nPrefix scan: %s has %d flights. The latest:\n", Printable(carrier), count->rows);
  std::string last_key;
  for (const absl::StatusOr<wt::Row>& row :
       flights.ReadRows(range, {.limit = kLatestFlights, .reversed = true})) {
    if (!row.ok()) return row.status();
    if (last_key.empty()) last_key = row->key();
    const auto field = [&](std::string_view name) {
      return Printable(row->Find("info", name).value_or("unknown"));
    };
    absl::PrintF("  %s  flight %s to %s, dep_delay %s\n", field("time"), field("flight"),
                 field("dest"), field("dep_delay"));
  }
  return last_key;
}

absl::StatusOr<wt::Row> ShowFlight(const wt::Table& flights, std::string_view key) {
  absl::StatusOr<wt::Row> row = flights.ReadRow(key);
  if (!row.ok()) return row;
  absl::PrintF("\nPoint read: %s\n", Printable(key));
  for (const wt::Cell& cell : row->cells()) {
    absl::PrintF("  %s:%-10s %s\n", cell.family(), cell.qualifier(), Printable(cell.value()));
  }
  return row;
}

// Puts a limit on versions. Reads obey it at once; compaction then gives back the space.
absl::Status ShowHistory(const wt::Database& db, const wt::Table& aircraft,
                         std::string_view tailnum) {
  const absl::StatusOr<wt::Row> whole = aircraft.ReadRow(tailnum);
  if (!whole.ok()) return whole.status();
  const absl::StatusOr<std::uint64_t> before = DiskBytes(db, aircraft);
  if (!before.ok()) return before.status();

  const wt::GcRule limit = wt::GcRule::MaxVersions(kLegsKept);
  if (absl::Status status = aircraft.Alter(wt::SchemaChange().SetGcRule("history", limit));
      !status.ok()) {
    return status;
  }
  const absl::StatusOr<wt::Row> kept = aircraft.ReadRow(tailnum);
  if (!kept.ok()) return kept.status();
  absl::PrintF("\nVersions: aircraft %s flew %d legs. With %s, these remain:\n", Printable(tailnum),
               whole->cells().size(), limit.ToString());
  for (const wt::Cell& leg : kept->Versions("history", "leg")) {
    const absl::Time time = absl::FromChrono(leg.timestamp());
    absl::PrintF("  %s  %s\n", absl::FormatTime(kTimeFormat, time, absl::UTCTimeZone()),
                 Printable(leg.value()));
  }

  if (absl::Status status = aircraft.Compact(); !status.ok()) return status;
  const absl::StatusOr<std::uint64_t> after = DiskBytes(db, aircraft);
  if (!after.ok()) return after.status();
  absl::PrintF("\nCompaction gave back %d bytes: the aircraft table went from %d to %d\n",
               static_cast<std::int64_t>(*before - *after), *before, *after);
  return absl::OkStatus();
}

absl::Status Run(const std::string& csv, const std::string& carrier, const std::string& directory) {
  absl::StatusOr<wt::Database> db = wt::Database::Open(directory);
  if (!db.ok()) return db.status();
  if (absl::Status status = Load(csv, *db); !status.ok()) return status;
  if (absl::Status status = db->Close(); !status.ok()) return status;

  db = wt::Database::Open(directory);
  if (!db.ok()) return db.status();
  const absl::StatusOr<wt::Table> flights = db->OpenTable("flights");
  if (!flights.ok()) return flights.status();
  const absl::StatusOr<wt::Table> aircraft = db->OpenTable("aircraft");
  if (!aircraft.ok()) return aircraft.status();

  if (absl::Status status = ShowTotals(*db, *flights, csv); !status.ok()) return status;
  const absl::StatusOr<std::string> last_key = ShowLatestFlights(*flights, carrier);
  if (!last_key.ok()) return last_key.status();
  const absl::StatusOr<wt::Row> last = ShowFlight(*flights, *last_key);
  if (!last.ok()) return last.status();
  const std::string_view tailnum = last->Find("info", "tailnum").value_or("unknown");
  if (absl::Status status = ShowHistory(*db, *aircraft, tailnum); !status.ok()) return status;
  return db->Close();
}

// Runs in a new temporary directory, and removes it.
absl::Status RunInScratchDirectory(const std::string& csv, const std::string& carrier) {
  std::error_code error;
  std::string directory = std::filesystem::temp_directory_path(error) / "flights-XXXXXX";
  if (error || mkdtemp(directory.data()) == nullptr) {
    return absl::ErrnoToStatus(error ? error.value() : errno, "cannot make a temporary directory");
  }
  absl::Status status = Run(csv, carrier, directory);
  std::filesystem::remove_all(directory, error);
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 3) {
    std::cerr << "usage: flights [FLIGHTS.csv [CARRIER]]\n";
    return EXIT_FAILURE;
  }
  const absl::Status status =
      RunInScratchDirectory(argc > 1 ? argv[1] : SAMPLE_CSV, argc > 2 ? argv[2] : "HA");
  if (status.ok()) return EXIT_SUCCESS;
  std::cerr << "flights: " << absl::Utf8SafeCHexEscape(status.message()) << '\n';
  return EXIT_FAILURE;
}
