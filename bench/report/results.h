// The records of a run, and the lines that the report makes of them.
#ifndef WIDETABLE_BENCH_REPORT_RESULTS_H_
#define WIDETABLE_BENCH_REPORT_RESULTS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace widetable::bench {

// "The bar" is RocksDB with a key for each cell: what a user would otherwise build on.
enum class Role : std::uint8_t { kOurs, kBar, kOther };

struct Engine {
  std::string_view id;
  std::string_view title;
  Role role;
};

inline constexpr std::array<Engine, 16> kEngines = {{
    {"widetable", "widetable", Role::kOurs},
    {"rocksdb-zstd", "RocksDB zstd", Role::kBar},
    {"rocksdb-dict", "RocksDB dictionary", Role::kBar},
    {"rocksdb-lz4", "RocksDB LZ4", Role::kBar},
    {"rocksdb-universal", "RocksDB universal", Role::kBar},
    {"rocksdb-raw", "RocksDB raw", Role::kBar},
    {"rocksdb-files-raw", "RocksDB blob files, raw", Role::kBar},
    {"rocksdb-files-lz4", "RocksDB blob files, LZ4", Role::kBar},
    {"rocksdb-files-zstd", "RocksDB blob files, zstd", Role::kBar},
    {"rocksdb-locking", "RocksDB TransactionDB", Role::kBar},
    {"rocksdb-optimistic", "RocksDB OptimisticTransactionDB", Role::kBar},
    {"rocksdb-blob", "RocksDB blob", Role::kOther},
    {"leveldb", "LevelDB", Role::kOther},
    {"lmdb", "LMDB", Role::kOther},
    {"lmdb-whole", "LMDB NOMETASYNC", Role::kOther},
    {"sqlite", "SQLite", Role::kOther},
}};

// More is better for a rate, and less for bytes.
enum class Unit : std::uint8_t { kPerSecond, kBytes };

struct Line {
  std::string_view id;
  std::string_view title;
  Unit unit = Unit::kPerSecond;
  // If it is set, RocksDB counts only in the settings for which this line, in bytes on disk, is at
  // most 1.25 times widetable's. Leaving large values uncompressed is fast, but no fair comparison.
  std::string_view disk_line = {};
};

struct Section {
  std::string_view title;
  std::span<const Line> lines;
};

std::span<const Section> Sections();

// widetable against the best engine of a role. Above 1, widetable is ahead.
struct Comparison {
  const Engine* best = nullptr;
  double theirs = 0;
  double ratio = 0;
};

class Results {
 public:
  // Ends the program if the file is malformed, or if two checksums of a line differ.
  explicit Results(const std::string& path);

  std::optional<double> Median(std::string_view line, std::string_view engine,
                               std::string_view metric) const;
  std::optional<double> Largest(std::string_view line, std::string_view engine,
                                std::string_view metric) const;
  std::optional<double> Figure(const Line& line, std::string_view engine) const;
  std::optional<Comparison> Compare(const Line& line, Role role) const;

  // Facts about the run and the engines, as pairs of a subject and a text.
  const std::vector<std::pair<std::string, std::string>>& facts() const { return facts_; }
  // How many lines have a checksum that widetable shares with another engine.
  std::size_t lines_in_agreement() const;

 private:
  struct Checksum {
    std::string value;
    std::vector<std::string> engines;
  };

  void AddChecksum(const std::string& line, const std::string& engine, const std::string& value);
  std::vector<double> Sorted(std::string_view line, std::string_view engine,
                             std::string_view metric) const;

  std::map<std::array<std::string, 3>, std::vector<double>> samples_;
  std::map<std::string, Checksum> checksums_;
  std::vector<std::pair<std::string, std::string>> facts_;
};

// Three significant digits, with k, M or G where they help.
std::string Abbreviate(double number);
// Rounded down, so that a small loss does not look like a tie.
std::string FormatRatio(double ratio);

std::string MarkdownTables(const Results& results);
std::string SvgChart(const Results& results);

}  // namespace widetable::bench

#endif  // WIDETABLE_BENCH_REPORT_RESULTS_H_
