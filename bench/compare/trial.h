// One workload on one engine, in a process of its own: its stores, its measurements and its output.
#ifndef WIDETABLE_BENCH_COMPARE_TRIAL_H_
#define WIDETABLE_BENCH_COMPARE_TRIAL_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bench/compare/timing.h"
#include "bench/stores/ledger.h"
#include "bench/stores/store.h"

namespace widetable::bench {

// The flags in main.cc say what these mean.
struct Settings {
  std::string workload = {};
  std::string engine = {};
  std::vector<std::string> lines = {};
  std::filesystem::path directory = {};
  std::filesystem::path flights = {};
  double scale = 1;
  Seconds read_time{0};
  Seconds warmup{0};
  Seconds patience{0};
  std::size_t memory_budget = 0;
  bool reuse = false;
};

enum class Memory : std::uint8_t {
  kAmple,
  kLittle,  // A budget of 32 MiB for widetable, against a block cache of 16 MiB.
};

// A store of the trial. Opening the same name again finds the same data.
struct StoreSpec {
  std::string_view name = "rows";
  Memory memory = Memory::kAmple;
  bool keeps_versions = false;
  bool has_change_stream = false;
  std::string_view indexed_column = {};
  bool has_unique_index = false;
  bool has_many_writers = false;
  Durability durability = Durability::kProcessDeath;
};

enum class Pattern : std::uint8_t { kUniform, kZipfian, kInOrder };

using ReadCall = std::function<void(Session&, std::string_view key, Digest&)>;
void ReadWholeRow(Session& session, std::string_view key, Digest& digest);

// One thread's reads of keys drawn from a list. Keys are drawn a batch at a time, off the clock.
class Reader {
 public:
  static constexpr std::size_t kBatch = 256;

  Reader(Store& store, const Strings& keys, Pattern pattern, std::uint64_t seed, ReadCall call);

  void ReadBatch(Digest& digest, Timing& timing);

 private:
  std::unique_ptr<Session> session_;
  const Strings& keys_;
  Pattern pattern_;
  std::optional<Zipfian> zipfian_;
  Random random_;
  ReadCall call_;
  std::size_t drawn_ = 0;
  Strings batch_;
};

struct ReadPlan {
  Pattern pattern = Pattern::kUniform;
  std::size_t threads = 1;
  ReadCall call = ReadWholeRow;
};

// Prints a record for each figure: "workload/line", the engine, a metric and its value, with tabs
// between them. A figure that is measured several times has several records.
class Trial {
 public:
  explicit Trial(Settings settings);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  // Removes the stores' files, unless they are to be reused.
  ~Trial();

  const Settings& settings() const { return settings_; }
  // At least 1.
  std::size_t Scaled(std::size_t count) const;
  bool Wants(std::string_view line);
  // Ends the program if a line was asked for that the workload does not have.
  void CheckLinesExist() const;

  // Create starts from nothing. Open finds what the last store of that name left.
  std::unique_ptr<Store> Create(const StoreSpec& spec = {});
  std::unique_ptr<Store> Open(const StoreSpec& spec = {});

  std::unique_ptr<Ledger> CreateLedger(const StoreSpec& spec);

  // Creates a store, writes `rows` a call each, lets it settle and closes it. Records the line, and
  // "<line>-disk" and "<line>-written" in bytes.
  void Load(std::string_view line, const Rows& rows, const StoreSpec& spec = {});
  // The same, with `write` in the place of those calls.
  void Load(std::string_view line, const StoreSpec& spec,
            const std::function<Timing(Store&)>& write);
  // Checksums a fixed number of reads, warms up, and then takes three samples.
  void Reads(std::string_view line, Store& store, const Strings& keys, const ReadPlan& plan = {});
  // Reads a copy of the store as the load left it, with an empty cache. It times `reads` reads
  // after only as many others. No store may be open.
  void FreshReads(std::string_view line, const Strings& keys, std::size_t reads,
                  const ReadPlan& plan = {}, const StoreSpec& spec = {});

  // Makes the system forget the files of a store that is closed.
  void EmptySystemCache(const StoreSpec& spec = {}) const;

  // Checksums the newest cells of every row, which also warms the cache.
  Digest CheckContents(std::string_view line, Store& store);
  // CheckContents, and then three timed scans, in cells a second.
  void Scans(std::string_view line, Store& store);

  // The engine's memory is what the process's peak exceeds its present size by. So a workload makes
  // its inputs first.
  void StartMemoryWatch();
  void RecordPeakMemory(std::string_view line = "memory") const;

  void Record(std::string_view line, std::string_view metric, double value) const;
  void Record(std::string_view line, const Timing& timing) const;
  void Record(std::string_view line, const Digest& digest) const;

 private:
  std::filesystem::path PathOf(const StoreSpec& spec) const;
  void Empty(const StoreSpec& spec);
  StoreOptions OptionsFor(const StoreSpec& spec);
  void Print(std::string_view line, std::string_view metric, std::string_view value) const;

  Settings settings_;
  std::set<std::string, std::less<>> lines_offered_;
  std::set<std::filesystem::path> directories_;
  std::string description_;
  std::uint64_t input_bytes_ = 0;
  bool cache_is_cold_ = true;
};

// Writes the rows numbered from `first`, a call each.
Timing WriteRows(Session& session, const Rows& rows, std::size_t first, std::size_t count);

// Adds the time that `store` takes to settle.
void Settle(Store& store, Timing& timing);

}  // namespace widetable::bench

#endif  // WIDETABLE_BENCH_COMPARE_TRIAL_H_
