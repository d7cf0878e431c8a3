#include "bench/compare/workloads.h"

#include <array>
#include <atomic>
#include <set>
#include <string>
#include <vector>

namespace widetable::bench {
namespace {

void ReadOneColumn(Session& session, std::string_view key, Digest& digest) {
  session.ReadColumn(key, digest);
}

void ReadLatest20(Session& session, std::string_view prefix, Digest& digest) {
  session.ScanPrefix(prefix, 20, digest);
}

// These read through a map of their files, which no setting bounds.
bool HasMemoryCap(std::string_view engine) { return engine != "rocksdb-raw" && engine != "lmdb"; }

// Synced writes of `count` rows from `first`, shared among the threads.
Timing WriteSynced(Store& store, const Rows& rows, std::size_t first, std::size_t count,
                   std::size_t threads) {
  std::vector<std::unique_ptr<Session>> sessions(threads);
  for (auto& session : sessions) session = store.NewSession(Durability::kPowerCut);
  const std::size_t each = count / threads;
  return TimeThreads(threads, [&](std::size_t thread, Timing& timing) {
    std::vector<CellInput> cells;
    timing.Run(each, Sampling::kEveryCall, [&](std::size_t i) {
      const std::size_t row = first + (thread * each) + i;
      sessions[thread]->Write(rows.keys[row], rows.Cells(row, cells));
    });
  });
}

enum class YcsbAction : std::uint8_t { kRead, kUpdate, kInsert, kScan, kReadModifyWrite };

// `percent` of the operations are `usual`, and the rest are `other`.
struct YcsbMix {
  std::string_view line;
  std::size_t operations;
  std::size_t percent;
  YcsbAction usual;
  YcsbAction other;
  bool favors_latest = false;
};

// In the order that YCSB recommends, with those that add records last.
constexpr std::array<YcsbMix, 6> kYcsbMixes = {{
    {"a", 60'000, 50, YcsbAction::kRead, YcsbAction::kUpdate},
    {"b", 60'000, 95, YcsbAction::kRead, YcsbAction::kUpdate},
    {"c", 60'000, 100, YcsbAction::kRead, YcsbAction::kRead},
    {"f", 60'000, 50, YcsbAction::kRead, YcsbAction::kReadModifyWrite},
    {"d", 60'000, 95, YcsbAction::kRead, YcsbAction::kInsert, true},
    {"e", 6'000, 95, YcsbAction::kScan, YcsbAction::kInsert},
}};

struct YcsbStep {
  YcsbAction action = YcsbAction::kRead;
  std::size_t record = 0;
  std::size_t scan_rows = 0;
  CellInput update = {};
};

// Draws the operations of `mix`, and their keys. `stored` counts the records inserted so far.
std::vector<YcsbStep> PlanYcsb(const YcsbMix& mix, std::size_t operations, const Rows& records,
                               std::size_t& stored, Strings& keys) {
  Random random(mix.line.front());
  const Zipfian zipfian(stored);
  std::vector<YcsbStep> steps(operations);
  for (YcsbStep& step : steps) {
    step.action = random.Below(100) < mix.percent ? mix.usual : mix.other;
    if (step.action == YcsbAction::kInsert) {
      step.record = stored++ % records.size();
    } else {
      step.record = mix.favors_latest ? stored - 1 - zipfian.Rank(random) : zipfian.Item(random);
      step.record %= records.size();
    }
    step.scan_rows = 1 + random.Below(100);
    step.update = {records.slots[random.Below(records.slots.size())].qualifier,
                   records.values[random.Below(records.values.size())],
                   records.timestamps[step.record]};
    keys.Add(records.keys[step.record]);
  }
  return steps;
}

// The operations are counted, not timed out, so that every engine ends with the same cells.
Timing PlayYcsb(Session& session, const Rows& records, const std::vector<YcsbStep>& steps,
                const Strings& keys, Digest& digest) {
  std::vector<CellInput> cells;
  Timing timing;
  timing.Run(steps.size(), Sampling::kOneCallIn16, [&](std::size_t i) {
    const YcsbStep& step = steps[i];
    switch (step.action) {
      case YcsbAction::kRead:
        return session.ReadRow(keys[i], digest);
      case YcsbAction::kReadModifyWrite:
        session.ReadRow(keys[i], digest);
        [[fallthrough]];
      case YcsbAction::kUpdate:
        return session.Update(keys[i], step.update);
      case YcsbAction::kInsert:
        return session.Write(keys[i], records.Cells(step.record, cells));
      case YcsbAction::kScan:
        return session.ScanFrom(keys[i], step.scan_rows, digest);
    }
  });
  return timing;
}

}  // namespace

void RunFeatures(Trial& trial) {
  const Rows rows = Features(trial.Scaled(1'000'000));
  const Strings absent = UserKeys(rows.size(), rows.size());
  trial.StartMemoryWatch();
  trial.Load("load", rows);
  const std::size_t few = trial.Scaled(150'000);
  trial.FreshReads("fresh", rows.keys, few);
  trial.FreshReads("fresh-2", rows.keys, few, {.threads = 2});
  trial.FreshReads("fresh-column", rows.keys, few, {.call = ReadOneColumn});

  std::unique_ptr<Store> store = trial.Open();
  if (trial.Wants("contents")) trial.CheckContents("contents", *store);
  trial.Reads("uniform", *store, rows.keys);
  trial.Reads("uniform-2", *store, rows.keys, {.threads = 2});
  trial.Reads("column", *store, rows.keys, {.call = ReadOneColumn});
  trial.Reads("absent", *store, absent);
  trial.Reads("zipfian", *store, rows.keys, {.pattern = Pattern::kZipfian});
  trial.Reads("zipfian-2", *store, rows.keys, {.pattern = Pattern::kZipfian, .threads = 2});
  trial.RecordPeakMemory();
  trial.Record("budget", "bytes", static_cast<double>(trial.settings().memory_budget));
  store.reset();

  if (trial.Wants("little-memory") && HasMemoryCap(trial.settings().engine)) {
    trial.Reads("little-memory", *trial.Open({.memory = Memory::kLittle}), rows.keys);
  }
}

void RunTelemetry(Trial& trial) {
  const std::size_t devices = trial.Scaled(2'000);
  const Rows rows = Telemetry(devices);
  trial.StartMemoryWatch();
  trial.Load("load", rows);
  const std::unique_ptr<Store> store = trial.Open();
  trial.Scans("scan", *store);
  trial.Reads("latest", *store, DevicePrefixes(devices), {.call = ReadLatest20});
  trial.RecordPeakMemory();
}

void RunVersions(Trial& trial) {
  if (trial.settings().engine == "rocksdb-blob") Fail("rocksdb-blob has no versions");
  const std::size_t users = trial.Scaled(50'000);
  const Rows rows = Versions(users);
  const Strings keys = UserKeys(0, users);
  trial.StartMemoryWatch();
  trial.Load("load", rows, {.keeps_versions = true});
  trial.Reads("newest", *trial.Open({.keeps_versions = true}), keys);
  trial.RecordPeakMemory();
}

void RunSync(Trial& trial) {
  constexpr std::size_t kRounds = 3;
  const std::size_t writes = trial.Scaled(100) * 8;  // In a sample of one thread.
  const std::size_t priming = 5 * kRounds * writes;
  const Rows rows = Features(kRounds * (priming + (4 * writes)));
  const std::unique_ptr<Store> store = trial.Create({.durability = Durability::kPowerCut});

  // A store that has been in use has old logs to write over, which makes its syncs cheaper.
  std::size_t next = 0;
  for (std::size_t i = 0; i < kRounds; ++i, next += priming) {
    WriteRows(*store->NewSession(Durability::kProcessDeath), rows, next, priming);
    store->Settle();
  }
  const bool one = trial.Wants("1");
  const bool eight = trial.Wants("8");
  for (std::size_t i = 0; i < kRounds; ++i, next += 4 * writes) {
    if (one) trial.Record("1", WriteSynced(*store, rows, next, writes, 1));
    if (eight) trial.Record("8", WriteSynced(*store, rows, next + writes, 3 * writes, 8));
  }
  if (one && eight) trial.CheckContents("contents", *store);
}

void RunFlights(Trial& trial) {
  const Rows rows = Flights(trial.settings().flights);
  std::set<std::string_view> distinct;
  Strings carriers;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string_view prefix = rows.keys[i].substr(0, rows.keys[i].find('#') + 1);
    if (distinct.insert(prefix).second) carriers.Add(prefix);
  }
  trial.Record("input", "rows", static_cast<double>(rows.size()));
  trial.StartMemoryWatch();
  trial.Load("load", rows);
  const std::unique_ptr<Store> store = trial.Open();
  trial.Scans("scan", *store);
  trial.Reads("row", *store, rows.keys);
  trial.Reads("latest", *store, carriers, {.call = ReadLatest20});
  trial.RecordPeakMemory();
}

void RunYcsb(Trial& trial) {
  std::size_t stored = trial.Scaled(100'000);
  const Rows records = YcsbRecords(stored + (stored / 20));  // The rest are for inserts.
  const std::unique_ptr<Store> store = trial.Create();
  const std::unique_ptr<Session> session = store->NewSession(Durability::kProcessDeath);
  Timing load = WriteRows(*session, records, 0, stored);
  Settle(*store, load);
  trial.Record("load", load);
  trial.CheckContents("load", *store);

  for (const YcsbMix& mix : kYcsbMixes) {
    if (!trial.Wants(mix.line)) continue;
    Strings keys;
    const std::vector<YcsbStep> steps =
        PlanYcsb(mix, trial.Scaled(mix.operations), records, stored, keys);
    Digest glance(Digest::Depth::kGlance);
    trial.Record(mix.line, PlayYcsb(*session, records, steps, keys, glance));
    trial.Record(mix.line, glance);
  }
  trial.CheckContents("contents", *store);
}

// One thread reads rows that were there before, for as long as another loads new ones.
void RunMixed(Trial& trial) {
  const std::size_t old_rows = trial.Scaled(100'000);
  const Rows rows = Features(4 * old_rows);
  const Strings old_keys = UserKeys(0, old_rows);
  const std::unique_ptr<Store> store = trial.Create();
  const std::unique_ptr<Session> writer = store->NewSession(Durability::kProcessDeath);
  WriteRows(*writer, rows, 0, old_rows);
  store->Settle();
  trial.CheckContents("contents", *store);

  Reader reader(*store, old_keys, Pattern::kUniform, 1, ReadWholeRow);
  Timing reads;
  Timing writes;
  Digest glance(Digest::Depth::kGlance);
  {
    std::atomic<bool> loaded = false;
    const std::jthread loader([&] {
      writes = WriteRows(*writer, rows, old_rows, rows.size() - old_rows);
      loaded = true;
    });
    do {
      reader.ReadBatch(glance, reads);
    } while (!loaded);
  }
  if (glance.cells() != reads.operations * rows.slots.size()) Fail("a read missed cells");
  trial.Record("reads", reads);
  trial.Record("writes", writes);

  Reader checker(*store, rows.keys, Pattern::kUniform, 2, ReadWholeRow);
  Digest checked;
  for (std::size_t i = trial.Scaled(40); i > 0; --i) checker.ReadBatch(checked, reads);
  trial.Record("writes", checked);
}

// The six operations that the Bigtable paper measures. As there, all reads but those "from memory"
// are of a table that is several times the size of the cache.
void RunPaper(Trial& trial) {
  const std::size_t count = trial.Scaled(100'000);
  const Rows ascending = KilobyteRows(count, KeyOrder::kAscending);
  trial.Load("sequential-writes", ascending, {.name = "ascending"});
  trial.Load("random-writes", KilobyteRows(count, KeyOrder::kRandom), {.name = "random"});

  std::unique_ptr<Store> store = trial.Open({.name = "ascending", .memory = Memory::kLittle});
  trial.Scans("scans", *store);
  trial.Reads("sequential-reads", *store, ascending.keys, {.pattern = Pattern::kInOrder});
  store.reset();
  trial.Reads("random-reads", *trial.Open({.name = "random", .memory = Memory::kLittle}),
              ascending.keys);
  trial.Reads("memory-reads", *trial.Open({.name = "random"}), ascending.keys);
}

}  // namespace widetable::bench
