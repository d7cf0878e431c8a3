// Point reads, prefix scans and writes, on widetable and, if it is there, on RocksDB.
#include <benchmark/benchmark.h>

#include <memory>
#include <string>
#include <vector>

#include "bench/micro/scratch_directory.h"
#include "bench/stores/store.h"

namespace widetable::bench {
namespace {

#ifdef WIDETABLE_BENCH_WITH_ROCKSDB
constexpr std::string_view kEngines[] = {"widetable", "rocksdb-lz4", "rocksdb-zstd", "rocksdb-raw"};
#else
constexpr std::string_view kEngines[] = {"widetable"};
#endif

// Few enough to stay in a memtable or the cache, and many times what the smallest cache holds.
constexpr std::size_t kFewRows = 20'000;
constexpr std::size_t kManyRows = 200'000;
constexpr std::size_t kDevices = 100;

const Rows& FeatureRows() {
  static const Rows rows = Features(kManyRows);
  return rows;
}

// A new store, and a session on it.
class Subject {
 public:
  explicit Subject(std::string_view engine, StoreOptions options = {}) {
    options.directory = directory_.path();
    store_ = OpenStore(engine, options);
    session_ = store_->NewSession(Durability::kProcessDeath);
  }

  void Write(std::string_view key, const Rows& rows, std::size_t row) {
    session_->Write(key, rows.Cells(row, cells_));
  }
  void Load(const Rows& rows, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) Write(rows.keys[i], rows, i);
  }
  void Settle() { store_->Settle(); }
  Session& session() { return *session_; }

 private:
  ScratchDirectory directory_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Session> session_;
  std::vector<CellInput> cells_;
};

// Times `read(key, digest)` over `keys`, after an untimed pass. Each must return `cells` cells.
template <typename Read>
void TimeReads(benchmark::State& state, const Strings& keys, std::size_t cells, Read read) {
  Digest warmup(Digest::Depth::kGlance);
  for (std::size_t i = 0; i < keys.size(); ++i) read(keys[i], warmup);
  Digest digest(Digest::Depth::kGlance);
  std::size_t next = 0;
  for ([[maybe_unused]] auto iteration : state) {
    read(keys[next], digest);
    if (++next == keys.size()) next = 0;
  }
  if (digest.cells() != cells * state.iterations()) Fail("reads returned the wrong cells");
}

// In another order than that of the writes, whose neighbors are neighbors in a memtable's memory.
Strings Drawn(const Strings& keys) {
  Random random(1);
  Strings drawn;
  for (std::size_t i = 0; i < 100'000; ++i) drawn.Add(keys[random.Below(keys.size())]);
  return drawn;
}

enum class Place : std::uint8_t { kMemtable, kCache, kFiles, kNowhere };

template <Place place>
void ReadRow(benchmark::State& state, std::string_view engine) {
  const std::size_t rows = place == Place::kFiles ? kManyRows : kFewRows;
  Subject subject(engine, place == Place::kFiles
                              ? StoreOptions{.memory_budget = 8 * kMiB, .cache_bytes = 4 * kMiB}
                              : StoreOptions{});
  subject.Load(FeatureRows(), rows);
  if (place != Place::kMemtable) subject.Settle();
  const bool absent = place == Place::kNowhere;
  TimeReads(state, Drawn(UserKeys(absent ? rows : 0, rows)),
            absent ? 0 : FeatureRows().slots.size(),
            [&](std::string_view key, Digest& digest) { subject.session().ReadRow(key, digest); });
}

void ScanPrefix(benchmark::State& state, std::string_view engine) {
  constexpr std::size_t kLatest = 20;
  const Rows rows = Telemetry(kDevices);
  Subject subject(engine);
  subject.Load(rows, rows.size());
  subject.Settle();
  TimeReads(state, DevicePrefixes(kDevices), kLatest * rows.slots.size(),
            [&](std::string_view prefix, Digest& digest) {
              subject.session().ScanPrefix(prefix, kLatest, digest);
            });
}

void WriteRow(benchmark::State& state, std::string_view engine) {
  const Rows& rows = FeatureRows();
  Subject subject(engine);
  std::size_t row = 0;
  for ([[maybe_unused]] auto iteration : state) {
    subject.Write(rows.keys[row], rows, row);
    ++row;
  }
}

// What the harness itself adds to a timed read of a row.
void ConsumeRow(benchmark::State& state) {
  std::vector<CellInput> buffer;
  const std::span<const CellInput> cells = FeatureRows().Cells(0, buffer);
  Digest digest(Digest::Depth::kGlance);
  for ([[maybe_unused]] auto iteration : state) {
    digest.AddRow(FeatureRows().keys[0]);
    for (const CellInput& cell : cells) {
      digest.AddCell(kFamily, cell.qualifier, cell.timestamp, cell.value);
    }
    benchmark::DoNotOptimize(digest);
  }
}
BENCHMARK(ConsumeRow)->Name("Harness/ConsumeRow");

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns what is registered.
// The iterations are fixed, so that the engines do the same work and a store is loaded only once.
void Register(const std::string& name, void (*function)(benchmark::State&, std::string_view),
              benchmark::IterationCount iterations) {
  for (const std::string_view engine : kEngines) {
    benchmark::RegisterBenchmark((name + "/" + std::string(engine)).c_str(), function, engine)
        ->Iterations(iterations)
        ->UseRealTime();
  }
}

[[maybe_unused]] const bool kRegistered = [] {
  Register("ReadRow/memtable", ReadRow<Place::kMemtable>, 200'000);
  Register("ReadRow/cached", ReadRow<Place::kCache>, 200'000);
  Register("ReadRow/uncached", ReadRow<Place::kFiles>, 100'000);
  Register("ReadRow/absent", ReadRow<Place::kNowhere>, 1'000'000);
  Register("ScanPrefix/20_rows", ScanPrefix, 50'000);
  Register("WriteRow", WriteRow, kManyRows);
  return true;
}();
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

}  // namespace

std::unique_ptr<Store> OpenStore([[maybe_unused]] std::string_view engine,
                                 const StoreOptions& options) {
#ifdef WIDETABLE_BENCH_WITH_ROCKSDB
  if (engine != "widetable") return OpenRocksDb(engine, options);
#endif
  return OpenWidetable(options);
}

}  // namespace widetable::bench
