// Shows what a row key does to a table's load: for a file, before the key is chosen, and for a live
// table. Part of widetable::tools. docs/row-keys.md explains the method, and messages name options
// as the widetable program spells them.
#ifndef WIDETABLE_KEYLAB_H_
#define WIDETABLE_KEYLAB_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <istream>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/import.h"
#include "widetable/table.h"
#include "widetable/text.h"
#include "widetable/timestamp.h"

namespace widetable {

// Load by key range and by time.
struct HeatMap {
  struct Window {
    // Absent for a file without times.
    std::optional<Timestamp> time = std::nullopt;
    // For each band.
    std::vector<double> load = {};
  };

  // The first key of each band, ascending. Bands hold about equal numbers of the keys that were
  // seen.
  std::vector<std::string> bands = {};
  std::vector<Window> windows = {};
};

struct KeyLabOptions {
  // The designs to compare: 1 to 16 templates, as for KeyFormat.
  std::vector<std::string> key_templates = {};
  // Each is one of these, where FIELDS are names with commas between them:
  //   latest N [by FIELDS]     The N newest rows. Ties go by the keys' other fields, ascending.
  //   window SPAN [by FIELDS]  The rows in a span of time, such as 30s, 15m, 1h or 7d.
  //   all by FIELDS            The rows that have given values.
  // It is run for each value of its fields, or for 32 of them from the rarest to the commonest.
  std::vector<std::string> queries = {};
  // The field that says when a line happened. "latest" and "window" need it.
  std::optional<std::string> time_field = std::nullopt;
  // The size of the simulated cluster: 1 to 64.
  int nodes = 8;
  // Lines are held in memory, so reading stops after this many, or after 256 MiB of the file.
  std::uint64_t max_lines = 1'000'000;
  // As in ImportOptions. A line that is bad for one design is left out of all.
  FileOptions file = {};
  TimeOptions times = {};
  std::function<void(const absl::Status&)> on_bad_line = nullptr;

  // InvalidArgument if these options would suit no file. RunKeyLab begins with this check.
  absl::Status status() const;
};

// What one query cost under one design. Counts and the time are totals over its runs.
struct QueryReport {
  std::string query = {};
  std::uint64_t runs = 0;
  std::uint64_t ranges = 0;
  std::uint64_t rows_seen = 0;
  std::uint64_t rows_returned = 0;
  std::chrono::nanoseconds time{0};
  // The run that saw the most rows, in printable words such as `carrier "OO"`, and how many.
  std::string worst_run = {};
  std::uint64_t worst_rows_seen = 0;
  // Runs whose answer was not the one that the file gives.
  std::uint64_t wrong_answers = 0;
};

struct DesignReport {
  std::string key_template = {};
  // Lines whose key an earlier line had.
  std::uint64_t repeated_keys = 0;
  double mean_key_bytes = 0;
  std::size_t max_key_bytes = 0;
  // In a compacted table with tablets of the usual size.
  std::uint64_t disk_bytes = 0;

  // The rest is of a table with tablets scaled down to suit the file. It ended with this many.
  std::size_t tablets = 0;
  // For each window, the share of its writes that went to its busiest tablet, from 0 to 1.
  std::vector<double> busiest_shares = {};
  // Their mean, after the warm-up.
  double busiest_share = 0;
  // How many times faster than one node the cluster took the writes after the warm-up, in a
  // simulation in which each tablet is served by one node.
  double simulated_speedup = 0;
  // Its loads are counts of writes, and a window's time is that of its first line.
  HeatMap writes = {};

  // In the order of KeyLabOptions::queries.
  std::vector<QueryReport> queries = {};
  // What the figures mean, each a line of printable text.
  std::vector<std::string> verdicts = {};
  // How many of the verdicts tell of lost data or wrong answers. Those come first.
  std::size_t faults = 0;
};

struct KeyLabReport {
  // The lines that were replayed, those that were skipped as bad, and whether the file had more.
  std::uint64_t lines = 0;
  std::uint64_t lines_rejected = 0;
  bool truncated = false;
  int nodes = 0;
  // The first windows, in which a table has too few tablets to spread any load.
  std::size_t warm_up_windows = 0;
  // In the order of KeyLabOptions::key_templates.
  std::vector<DesignReport> designs = {};
};

// Reads `input` as Importer does, replays its lines in order into tables in a temporary directory,
// and runs the queries. Of its results, only the times differ from one run to the next. It calls
// the options' functions on this thread. InvalidArgument for a file that cannot be used, or a bad
// line; otherwise the errors listed at Table.
absl::StatusOr<KeyLabReport> RunKeyLab(std::istream& input, const KeyLabOptions& options);

// One line, with its newline. Members have the names above; times are in microseconds.
std::string ToJson(const KeyLabReport& report);

// A page that has no script and loads nothing. Keys appear on it as EscapeBytes writes them.
std::string ToHtml(const KeyLabReport& report);

struct LoadRecorderOptions {
  // Older samples are forgotten.
  std::size_t max_samples = 120;
};

// The heat map of a live table. It keeps the database open, has no thread of its own, and is for
// one thread at a time.
//
//   LoadRecorder recorder(table);
//   absl::Status status = recorder.Sample();  // Every few seconds.
//   Serve(ToHtml(recorder));                  // When somebody asks.
class LoadRecorder {
 public:
  explicit LoadRecorder(Table table, const LoadRecorderOptions& options = {});

  // Adds a window with the table's recent load, from Table::ListHotRows, whose errors it returns.
  absl::Status Sample(Timestamp time = Now());

  // Estimated operations a second. Both have the same bands.
  HeatMap reads() const { return Map(&HotRow::reads_per_second); }
  HeatMap writes() const { return Map(&HotRow::writes_per_second); }

  const Table& table() const { return table_; }

 private:
  struct Window {
    Timestamp time;
    std::vector<HotRow> rows;
  };

  HeatMap Map(double HotRow::* rate) const;

  Table table_;
  LoadRecorderOptions options_;
  std::deque<Window> windows_;
};

// A page like that for a KeyLabReport, with the maps of writes and of reads.
std::string ToHtml(const LoadRecorder& recorder);

}  // namespace widetable

#endif  // WIDETABLE_KEYLAB_H_
