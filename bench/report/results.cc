#include "bench/report/results.h"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "bench/data/fail.h"

namespace widetable::bench {
namespace {

constexpr Line kSmallRows[] = {
    {"features/load", "Features: load, settled"},
    {"telemetry/load", "Telemetry: load, settled"},
    {"features/uniform", "Whole row, uniform"},
    {"features/uniform-2", "Whole row, uniform, 2 threads"},
    {"features/zipfian", "Whole row, zipfian"},
    {"features/zipfian-2", "Whole row, zipfian, 2 threads"},
    {"features/column", "One column"},
    {"features/fresh", "Whole row, just after the load"},
    {"features/fresh-2", "Whole row, just after, 2 threads"},
    {"features/fresh-column", "One column, just after the load"},
    {"features/absent", "Absent row"},
    {"features/little-memory", "Whole row, little memory"},
    {"telemetry/latest", "Latest 20 rows of a prefix"},
    {"telemetry/scan", "Full scan, cells"},
    {"versions/newest", "Newest of 50 versions"},
    {"sync/1", "Synced writes, 1 thread"},
    {"sync/8", "Synced writes, 8 threads"},
    {"features/load-disk", "Features: bytes on disk", Unit::kBytes},
    {"features/load-written", "Features: bytes written", Unit::kBytes},
};

constexpr Line kLargeValues[] = {
    {"embeddings/load", "Embeddings: load, settled", Unit::kPerSecond, "embeddings/load-disk"},
    {"embeddings/hot", "Embeddings: a hot row", Unit::kPerSecond, "embeddings/load-disk"},
    {"embeddings/fresh-hot", "Embeddings: a hot row, just after", Unit::kPerSecond,
     "embeddings/load-disk"},
    {"embeddings/any", "Embeddings: any row", Unit::kPerSecond, "embeddings/load-disk"},
    {"embeddings/fresh", "Embeddings: any row, just after", Unit::kPerSecond,
     "embeddings/load-disk"},
    {"embeddings/scan", "Embeddings: full scan, cells", Unit::kPerSecond, "embeddings/load-disk"},
    {"embeddings/load-written", "Embeddings: bytes written", Unit::kBytes, "embeddings/load-disk"},
    {"embeddings/load-disk", "Embeddings: bytes on disk", Unit::kBytes, "embeddings/load-disk"},
    {"pages/load", "Pages: load, settled", Unit::kPerSecond, "pages/load-disk"},
    {"pages/hot", "Pages: a hot row", Unit::kPerSecond, "pages/load-disk"},
    {"pages/fresh-hot", "Pages: a hot row, just after", Unit::kPerSecond, "pages/load-disk"},
    {"pages/any", "Pages: any row", Unit::kPerSecond, "pages/load-disk"},
    {"pages/fresh", "Pages: any row, just after", Unit::kPerSecond, "pages/load-disk"},
    {"pages/scan", "Pages: full scan, cells", Unit::kPerSecond, "pages/load-disk"},
    {"pages/load-written", "Pages: bytes written", Unit::kBytes, "pages/load-disk"},
    {"pages/load-disk", "Pages: bytes on disk", Unit::kBytes, "pages/load-disk"},
};

constexpr Line kOtherShapes[] = {
    {"links/load", "Links: load, settled"},
    {"links/any", "Links: a row"},
    {"links/fresh", "Links: a row, just after the load"},
    {"links/scan", "Links: full scan, cells"},
    {"updates/step", "Set a column, and read a row"},
    {"live/step", "Write an event, and read 20"},
    {"writers/2", "Unsynced writes, 2 threads"},
    {"writers/16", "Unsynced writes, 16 threads"},
    {"batches/cached", "200 keys a call, cached"},
    {"batches/cold", "200 keys a call, from the disk"},
    {"ingest/batches", "Load in batches, settled"},
    {"ingest/files", "Ingest, settled"},
};

constexpr Line kTransfers[] = {
    {"transfers/many-1", "Many accounts, 1 thread"},
    {"transfers/many-2", "Many accounts, 2 threads"},
    {"transfers/many-16", "Many accounts, 16 threads"},
    {"transfers/few-1", "10 accounts, 1 thread"},
    {"transfers/few-2", "10 accounts, 2 threads"},
    {"transfers/few-16", "10 accounts, 16 threads"},
    {"transfers/many-synced-1", "Many accounts, synced, 1 thread"},
    {"transfers/many-synced-16", "Many accounts, synced, 16 threads"},
    {"transfers/few-synced-1", "10 accounts, synced, 1 thread"},
    {"transfers/few-synced-16", "10 accounts, synced, 16 threads"},
};

constexpr Line kFlights[] = {
    {"flights/load", "Flights: load, settled"},
    {"flights/row", "Flights: whole row"},
    {"flights/latest", "Flights: latest 20 of a carrier"},
    {"flights/scan", "Flights: full scan, cells"},
    {"flights/load-disk", "Flights: bytes on disk", Unit::kBytes},
};

constexpr Line kYcsb[] = {
    {"ycsb/load", "YCSB: load, settled"}, {"ycsb/a", "A: half updates"},
    {"ycsb/b", "B: 5% updates"},          {"ycsb/c", "C: reads only"},
    {"ycsb/d", "D: latest records"},      {"ycsb/e", "E: short scans"},
    {"ycsb/f", "F: read, modify, write"},
};

constexpr Line kMixed[] = {
    {"mixed/reads", "Reads beside a load"},
    {"mixed/writes", "The load beside those reads"},
};

constexpr Line kPaper[] = {
    {"paper/random-reads", "Random reads"},
    {"paper/memory-reads", "Random reads from memory"},
    {"paper/random-writes", "Random writes"},
    {"paper/sequential-reads", "Sequential reads"},
    {"paper/sequential-writes", "Sequential writes"},
    {"paper/scans", "Scans, rows"},
};

constexpr Line kOtherCosts[] = {
    {"versions/load", "Versions: load, settled"},
    {"telemetry/load-disk", "Telemetry: bytes on disk", Unit::kBytes},
    {"versions/load-disk", "Versions: bytes on disk", Unit::kBytes},
    {"features/memory", "Features: peak memory", Unit::kBytes},
    {"telemetry/memory", "Telemetry: peak memory", Unit::kBytes},
    {"versions/memory", "Versions: peak memory", Unit::kBytes},
    {"flights/memory", "Flights: peak memory", Unit::kBytes},
};

constexpr Section kSections[] = {
    {"Small rows", kSmallRows},
    {"Large values", kLargeValues},
    {"Other shapes", kOtherShapes},
    {"Transfers in transactions", kTransfers},
    {"Real flights", kFlights},
    {"YCSB", kYcsb},
    {"Reads during a full-speed load", kMixed},
    {"The operations of the Bigtable paper", kPaper},
    {"Other costs", kOtherCosts},
};

}  // namespace

std::span<const Section> Sections() { return kSections; }

Results::Results(const std::string& path) {
  std::ifstream file(path);
  if (!file) Fail("cannot read " + path);
  int number = 0;
  for (std::string record; std::getline(file, record);) {
    ++number;
    std::vector<std::string> fields = absl::StrSplit(record, '\t');
    if (fields.size() != 4) Fail(absl::StrFormat("%s:%d: expected 4 fields", path, number));
    for (std::string& field : fields) {
      const auto unprintable = [](char byte) { return byte < ' ' || byte > '~'; };
      std::ranges::replace_if(field, unprintable, '?');
    }
    double value = 0;
    if (fields[0] == "about") {
      const std::pair fact(fields[1], fields[3]);
      if (std::ranges::count(facts_, fact) == 0) facts_.push_back(fact);
    } else if (fields[2] == "checksum") {
      AddChecksum(fields[0], fields[1], fields[3]);
    } else if (absl::SimpleAtod(fields[3], &value) && std::isfinite(value)) {
      samples_[{fields[0], fields[1], fields[2]}].push_back(value);
    } else {
      Fail(absl::StrFormat("%s:%d: expected a number, found \"%s\"", path, number, fields[3]));
    }
  }
  if (samples_.empty()) Fail(path + " holds no figures");
}

void Results::AddChecksum(const std::string& line, const std::string& engine,
                          const std::string& value) {
  Checksum& known = checksums_.try_emplace(line, Checksum{value, {}}).first->second;
  if (known.value != value) {
    Fail(absl::StrFormat("the engines returned different cells in %s: %s has %s, and %s has %s",
                         line, known.engines.front(), known.value, engine, value));
  }
  if (std::ranges::count(known.engines, engine) == 0) known.engines.push_back(engine);
}

std::size_t Results::lines_in_agreement() const {
  return std::ranges::count_if(checksums_, [](const auto& entry) {
    const std::vector<std::string>& engines = entry.second.engines;
    return engines.size() > 1 && std::ranges::count(engines, "widetable") > 0;
  });
}

std::vector<double> Results::Sorted(std::string_view line, std::string_view engine,
                                    std::string_view metric) const {
  const auto found = samples_.find({std::string(line), std::string(engine), std::string(metric)});
  if (found == samples_.end()) return {};
  std::vector<double> sorted = found->second;
  std::ranges::sort(sorted);
  return sorted;
}

std::optional<double> Results::Median(std::string_view line, std::string_view engine,
                                      std::string_view metric) const {
  const std::vector<double> sorted = Sorted(line, engine, metric);
  if (sorted.empty()) return std::nullopt;
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

std::optional<double> Results::Largest(std::string_view line, std::string_view engine,
                                       std::string_view metric) const {
  const std::vector<double> sorted = Sorted(line, engine, metric);
  return sorted.empty() ? std::nullopt : std::optional(sorted.back());
}

std::optional<double> Results::Figure(const Line& line, std::string_view engine) const {
  return Median(line.id, engine, line.unit == Unit::kBytes ? "bytes" : "per_second");
}

std::optional<Comparison> Results::Compare(const Line& line, Role role) const {
  const double ours = Figure(line, "widetable").value_or(0);
  std::optional<Comparison> closest;
  for (const Engine& engine : kEngines) {
    const double theirs = Figure(line, engine.id).value_or(0);
    if (engine.role != role || ours <= 0 || theirs <= 0) continue;
    const auto disk = [&](std::string_view id) {
      return Median(line.disk_line, id, "bytes").value_or(0);
    };
    if (role == Role::kBar && disk(engine.id) > 1.25 * disk("widetable")) continue;
    const double ratio = line.unit == Unit::kBytes ? theirs / ours : ours / theirs;
    if (!closest || ratio < closest->ratio) closest = {&engine, theirs, ratio};
  }
  return closest;
}

std::string Abbreviate(double number) {
  const char* suffix = "";
  for (const char* next : {"k", "M", "G"}) {
    if (number < 999.5) break;
    number /= 1000;
    suffix = next;
  }
  const int decimals = static_cast<int>(number < 9.995) + static_cast<int>(number < 99.95);
  return absl::StrFormat("%.*f%s", decimals, number, suffix);
}

std::string FormatRatio(double ratio) {
  return absl::StrFormat("%.2f", std::floor((ratio * 100) + 1e-9) / 100);
}

}  // namespace widetable::bench
