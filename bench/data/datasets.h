// The benchmarks' inputs. Each is a function of its arguments alone, so that every engine gets the
// same bytes, and is made before the clock starts.
#ifndef WIDETABLE_BENCH_DATA_DATASETS_H_
#define WIDETABLE_BENCH_DATA_DATASETS_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "widetable/timestamp.h"

namespace widetable::bench {

// SplitMix64, whose output, unlike that of the standard distributions, is the same everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  // Different seeds give different first numbers.
  std::uint64_t Next();
  std::size_t Below(std::size_t bound) { return Next() % bound; }
  // In [0, 1).
  double Fraction() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

 private:
  std::uint64_t state_;
};

// YCSB's distribution, with exponent 0.99.
class Zipfian {
 public:
  explicit Zipfian(std::size_t items);

  // 0 is the most popular.
  std::size_t Rank(Random& random) const;
  // With the popular items scattered over the whole range.
  std::size_t Item(Random& random) const { return Random(Rank(random)).Below(items_); }

 private:
  std::size_t items_;
  double zeta_ = 0;
  double eta_ = 0;
};

// Strings laid end to end, so that a timed loop that walks them does not miss the cache.
class Strings {
 public:
  void Add(std::string_view bytes) {
    bytes_.append(bytes);
    offsets_.push_back(bytes_.size());
  }
  std::string_view operator[](std::size_t index) const {
    return {bytes_.data() + offsets_[index], offsets_[index + 1] - offsets_[index]};
  }
  std::size_t size() const { return offsets_.size() - 1; }
  void Clear() {
    bytes_.clear();
    offsets_.resize(1);
  }

 private:
  std::string bytes_;
  std::vector<std::size_t> offsets_ = {0};
};

struct CellInput {
  std::string_view qualifier = {};
  std::string_view value = {};
  Timestamp timestamp = {};
};

// Writes to one family, a row each, in the order of their arrival.
struct Rows {
  struct Slot {
    std::string qualifier = {};
    std::chrono::microseconds age{0};  // Taken from the row's timestamp.
  };

  std::size_t size() const { return keys.size(); }
  // The row's cells, in `buffer`.
  std::span<const CellInput> Cells(std::size_t row, std::vector<CellInput>& buffer) const;

  std::vector<Slot> slots = {};  // Sorted by qualifier, then newest first.
  Strings keys = {};
  std::vector<Timestamp> timestamps = {};
  Strings values = {};      // One for each slot of each row. An empty one is no cell.
  Strings qualifiers = {};  // If it is not empty, each row has its own qualifier for the only slot.
};

// "user#" and 16 hex digits. Keys are distinct, and in no order.
class UserKey {
 public:
  explicit UserKey(std::uint64_t user);
  std::string_view view() const { return {bytes_, sizeof(bytes_)}; }

 private:
  char bytes_[21] = {'u', 's', 'e', 'r', '#'};
};

// A feature store: 10 columns of 8 to 32 bytes for each user. They hold categories, counters,
// numbers as text and 16 random bytes.
Rows Features(std::size_t users);
inline constexpr std::string_view kFeatureColumn = "plan";

// 500 events from each device, in time order, with 4 readings of 8 bytes. The key is the device's
// prefix and the reversed time.
Rows Telemetry(std::size_t devices);

// 50 versions of 2 columns for each user, in 10 passes over the users that write 5 versions each.
Rows Versions(std::size_t users);

// YCSB's records: 10 fields of 100 random letters, all with one timestamp, so that an update
// replaces a cell in every engine.
Rows YcsbRecords(std::size_t records);

// One column of 1,000 random bytes, under ascending keys or in random order.
enum class KeyOrder : std::uint8_t { kAscending, kRandom };
Rows KilobyteRows(std::size_t count, KeyOrder order);

// A vector of 768 normally distributed floats, and the name of its model, for each user.
Rows Embeddings(std::size_t users);

// 40 KB of text for each user. zstd compresses it to a little over a third.
Rows Pages(std::size_t users);

// The pages that link to each user's page, as qualifiers: 20 passes over the users, each of which
// adds one new column.
Rows Links(std::size_t users);

// The flights of a CSV file that begins with the columns time, carrier and flight, and quotes
// nothing. The key is "carrier#reversed time#flight".
Rows Flights(const std::filesystem::path& csv);

// The keys of the users numbered from `first`.
Strings UserKeys(std::size_t first, std::size_t count);
Strings DevicePrefixes(std::size_t devices);

}  // namespace widetable::bench

#endif  // WIDETABLE_BENCH_DATA_DATASETS_H_
