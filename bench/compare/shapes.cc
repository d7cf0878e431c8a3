#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/compare/timing.h"
#include "bench/compare/trial.h"
#include "bench/compare/workloads.h"
#include "bench/data/datasets.h"

namespace widetable::bench {
namespace {

// Loads the rows of `users` users, and reads them in each way.
void LoadAndRead(Trial& trial, const Rows& rows, std::size_t users, bool has_hot_rows) {
  const Strings keys = UserKeys(0, users);
  const Strings hot = UserKeys(0, std::max<std::size_t>(1, users / 20));
  trial.StartMemoryWatch();
  trial.Load("load", rows);
  const std::size_t few = users * 15 / 100;
  if (has_hot_rows) trial.FreshReads("fresh-hot", hot, few);
  trial.FreshReads("fresh", keys, few);
  const std::unique_ptr<Store> store = trial.Open();
  if (has_hot_rows) trial.Reads("hot", *store, hot);
  trial.Reads("any", *store, keys);
  trial.Scans("scan", *store);
  trial.RecordPeakMemory();
}

// Runs `steps` steps untimed, and as many more timed. They are counted, and not timed out, so that
// every engine sees the same cells.
template <typename Step>
void RunSteps(Trial& trial, std::size_t steps, Step step) {
  Digest glance(Digest::Depth::kGlance);
  for (std::size_t i = 0; i < steps; ++i) step(i, glance);
  Timing timing;
  timing.Run(steps, Sampling::kOneCallIn16, [&](std::size_t i) { step(steps + i, glance); });
  trial.Record("step", timing);
  trial.Record("step", glance);
}

// Reads `calls` batches of random keys, which are drawn off the clock. It counts rows.
Timing ReadBatches(Store& store, const Strings& keys, std::size_t calls, Random& random,
                   Digest& digest) {
  constexpr std::size_t kKeys = 200;
  const std::unique_ptr<Session> session = store.NewSession(Durability::kProcessDeath);
  Timing timing;
  Strings drawn;
  std::vector<std::string_view> batch(kKeys);
  for (std::size_t call = 0; call < calls; ++call) {
    drawn.Clear();
    for (std::size_t i = 0; i < kKeys; ++i) drawn.Add(keys[random.Below(keys.size())]);
    for (std::size_t i = 0; i < kKeys; ++i) batch[i] = drawn[i];
    timing.Run(1, Sampling::kEveryCall,
               [&](std::size_t /*index*/) { session->ReadRows(batch, digest); });
  }
  timing.operations *= kKeys;
  return timing;
}

}  // namespace

void RunEmbeddings(Trial& trial) {
  const std::size_t users = trial.Scaled(200'000);
  LoadAndRead(trial, Embeddings(users), users, /*has_hot_rows=*/true);
}

void RunPages(Trial& trial) {
  const std::size_t users = trial.Scaled(20'000);
  LoadAndRead(trial, Pages(users), users, /*has_hot_rows=*/true);
}

void RunLinks(Trial& trial) {
  const std::size_t users = trial.Scaled(100'000);
  LoadAndRead(trial, Links(users), users, /*has_hot_rows=*/false);
}

// Each step sets one column of a row, and reads another row. The new cell has the old one's
// timestamp, so that it replaces that in every engine.
void RunUpdates(Trial& trial) {
  const Rows rows = Features(trial.Scaled(300'000));
  Random random(9);
  Strings keys;
  std::vector<CellInput> cells(2 * rows.size());
  Strings values;
  for (CellInput& cell : cells) {
    const std::size_t row = random.Below(rows.size());
    const std::size_t slot = random.Below(rows.slots.size());
    keys.Add(rows.keys[row]);
    keys.Add(rows.keys[random.Below(rows.size())]);
    values.Add(rows.values[(random.Below(rows.size()) * rows.slots.size()) + slot]);
    cell = {rows.slots[slot].qualifier, {}, rows.timestamps[row]};
  }
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i].value = values[i];
  trial.Load("load", rows);
  const std::unique_ptr<Store> store = trial.Open();
  const std::unique_ptr<Session> session = store->NewSession(Durability::kProcessDeath);
  if (!trial.Wants("step")) return;
  RunSteps(trial, rows.size(), [&](std::size_t i, Digest& digest) {
    session->Update(keys[2 * i], cells[i]);
    session->ReadRow(keys[(2 * i) + 1], digest);
  });
}

// Each step writes the next event, and reads the latest 20 of some device.
void RunLive(Trial& trial) {
  const std::size_t devices = trial.Scaled(2'000);
  const Rows rows = Telemetry(devices);
  const Strings prefixes = DevicePrefixes(devices);
  const std::size_t past = rows.size() / 2;
  trial.Load("load", {}, [&](Store& store) {
    return WriteRows(*store.NewSession(Durability::kProcessDeath), rows, 0, past);
  });
  const std::unique_ptr<Store> store = trial.Open();
  const std::unique_ptr<Session> session = store->NewSession(Durability::kProcessDeath);
  if (!trial.Wants("step")) return;
  Random random(10);
  std::vector<CellInput> cells;
  RunSteps(trial, past / 2, [&](std::size_t i, Digest& digest) {
    session->Write(rows.keys[past + i], rows.Cells(past + i, cells));
    session->ScanPrefix(prefixes[random.Below(devices)], 20, digest);
  });
}

void RunWriters(Trial& trial) {
  const Rows rows = Features(16 * trial.Scaled(50'000));
  for (const std::size_t threads : {2, 16}) {
    const std::string line = absl::StrCat(threads);
    if (!trial.Wants(line)) continue;
    const std::unique_ptr<Store> store = trial.Create({.has_many_writers = true});
    const std::size_t each = rows.size() / threads;
    trial.Record(line, TimeThreads(threads, [&](std::size_t thread, Timing& timing) {
                   timing = WriteRows(*store->NewSession(Durability::kProcessDeath), rows,
                                      thread * each, each);
                 }));
    trial.CheckContents(line, *store);
  }
}

void RunBatches(Trial& trial) {
  const Rows rows = Features(trial.Scaled(1'000'000));
  trial.Load("load", rows);
  Random random(11);
  Digest checked;
  for (int sample = 0; sample < 3 && trial.Wants("cold"); ++sample) {
    trial.EmptySystemCache();
    trial.Record("cold", ReadBatches(*trial.Open(), rows.keys, trial.Scaled(20), random, checked));
  }
  if (trial.Wants("cold")) trial.Record("cold", checked);
  if (!trial.Wants("cached")) return;
  const std::unique_ptr<Store> store = trial.Open();
  trial.CheckContents("cached", *store);
  Digest glance(Digest::Depth::kGlance);
  for (Seconds warmed{0}; warmed < 12 * trial.settings().warmup;)
    warmed += ReadBatches(*store, rows.keys, 10, random, glance).elapsed;
  for (int sample = 0; sample < 3; ++sample)
    trial.Record("cached", ReadBatches(*store, rows.keys, trial.Scaled(300), random, glance));
}

void RunIngest(Trial& trial) {
  const Rows rows = Features(trial.Scaled(1'000'000));
  const auto load = [&](std::string_view line, void (Store::*write)(const Rows&)) {
    if (!trial.Wants(line)) return;
    trial.Load(line, {}, [&](Store& store) {
      Timing timing;
      timing.Run(1, Sampling::kEveryCall, [&](std::size_t /*index*/) { (store.*write)(rows); });
      timing.operations = rows.size();
      return timing;
    });
    trial.CheckContents(line, *trial.Open());
  };
  load("batches", &Store::WriteInBatches);
  load("files", &Store::Ingest);
}

}  // namespace widetable::bench
