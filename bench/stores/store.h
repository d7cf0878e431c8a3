// One table of one family, behind the same interface for every engine.
#ifndef WIDETABLE_BENCH_STORES_STORE_H_
#define WIDETABLE_BENCH_STORES_STORE_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bench/data/datasets.h"
#include "bench/data/digest.h"
#include "bench/data/fail.h"

namespace widetable::bench {

inline constexpr std::size_t kMiB = std::size_t{1} << 20;
inline constexpr std::string_view kFamily = "f";
inline constexpr std::size_t kAllRows = std::numeric_limits<std::size_t>::max();

inline constexpr std::size_t kRowsInBatch = 1000;

// What a write that has returned survives.
enum class Durability : std::uint8_t { kProcessDeath, kPowerCut };

struct StoreOptions {
  std::filesystem::path directory = {};
  std::size_t memory_budget = 256 * kMiB;  // widetable's.
  std::size_t cache_bytes = 256 * kMiB;    // The block cache of RocksDB and LevelDB.
  bool keeps_versions = false;
  // Only widetable can have these three. The index is synchronous.
  bool has_change_stream = false;
  std::string_view indexed_column = {};
  bool has_unique_index = false;
  bool has_many_writers = false;
  // The strongest that a session will ask for. The peers are tuned for it.
  Durability durability = Durability::kProcessDeath;
};

// A thread's access to a store, with the buffers and iterators that it reuses. A read sees every
// write that has returned, and adds the newest cell of each column to `digest`.
class Session {
 public:
  virtual ~Session() = default;

  // Atomically. The cells are sorted by qualifier, then newest first.
  virtual void Write(std::string_view key, std::span<const CellInput> cells) = 0;
  // Replaces one cell of a row that has it, and keeps the others.
  virtual void Update(std::string_view key, const CellInput& cell) { Write(key, {&cell, 1}); }
  virtual void DeleteRow(std::string_view /*key*/) { Fail("only widetable's rows can be deleted"); }

  virtual void ReadRow(std::string_view key, Digest& digest) = 0;
  virtual void ReadRows(std::span<const std::string_view> keys, Digest& digest) {
    for (const std::string_view key : keys) ReadRow(key, digest);
  }
  // Only kFeatureColumn.
  virtual void ReadColumn(std::string_view key, Digest& digest) = 0;
  virtual void ScanPrefix(std::string_view prefix, std::size_t rows, Digest& digest) = 0;
  virtual void ScanFrom(std::string_view start, std::size_t rows, Digest& digest) = 0;
};

// Destroying a store closes it cleanly. Its sessions must go first.
class Store {
 public:
  virtual ~Store() = default;

  // Sessions that are in use at the same time have the same durability.
  virtual std::unique_ptr<Session> NewSession(Durability durability) = 0;
  // Loads rows in any order, in the engine's quickest way that skips its log.
  virtual void Ingest(const Rows& rows) { WriteInBatches(rows); }
  // Loads rows through the log, in the engine's quickest way.
  virtual void WriteInBatches(const Rows& rows) {
    const std::unique_ptr<Session> session = NewSession(Durability::kProcessDeath);
    std::vector<CellInput> cells;
    for (std::size_t row = 0; row < rows.size(); ++row)
      session->Write(rows.keys[row], rows.Cells(row, cells));
  }
  // Returns once all that was written is in its files, synced, and no background work is due.
  virtual void Settle() = 0;
  // The version and the settings, in a line.
  virtual std::string Describe() const = 0;
};

// Opens or creates a store. A program defines this for the engines that it is linked with.
std::unique_ptr<Store> OpenStore(std::string_view engine, const StoreOptions& options);

std::unique_ptr<Store> OpenWidetable(const StoreOptions& options);
std::unique_ptr<Store> OpenReference(const StoreOptions& options);
std::unique_ptr<Store> OpenRocksDb(std::string_view setting, const StoreOptions& options);
std::unique_ptr<Store> OpenLevelDb(const StoreOptions& options);
std::unique_ptr<Store> OpenLmdb(const StoreOptions& options);

}  // namespace widetable::bench

#endif  // WIDETABLE_BENCH_STORES_STORE_H_
