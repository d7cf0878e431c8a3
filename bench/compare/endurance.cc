#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/compare/workloads.h"

namespace widetable::bench {
namespace {

constexpr std::size_t kPoolRows = 100'000;

double Milliseconds(Seconds time) { return time.count() * 1e3; }

// Writes more rows of features than memory could hold ready: each has a new key, and the cells of
// one of the rows in `pool`.
void WriteUsers(Session& session, const Rows& pool, std::size_t count, Sampling sampling,
                Timing& timing) {
  const std::size_t first = timing.operations;
  std::vector<CellInput> cells;
  timing.Run(count, sampling, [&](std::size_t i) {
    session.Write(UserKey(first + i).view(), pool.Cells((first + i) % pool.size(), cells));
  });
}

// Ends the program unless a spread of the first `users` rows read back whole.
void CheckUsers(Store& store, const Rows& pool, std::size_t users) {
  const std::unique_ptr<Session> session = store.NewSession(Durability::kProcessDeath);
  Random random(users);
  std::vector<CellInput> cells;
  Digest expected;
  Digest found;
  for (std::size_t i = std::min(users, kPoolRows); i > 0; --i) {
    const std::size_t user = random.Below(users);
    const UserKey key(user);
    session->ReadRow(key.view(), found);
    expected.AddRow(key.view());
    for (const CellInput& cell : pool.Cells(user % pool.size(), cells)) {
      expected.AddCell(kFamily, cell.qualifier, cell.timestamp, cell.value);
    }
  }
  if (found.checksum() != expected.checksum()) Fail("rows did not read back as they were written");
}

void LoadUsers(Trial& trial, std::string_view line, const Rows& pool, std::size_t users) {
  const std::unique_ptr<Store> store = trial.Create();
  Timing timing;
  WriteUsers(*store->NewSession(Durability::kProcessDeath), pool, users, Sampling::kOneCallIn16,
             timing);
  Settle(*store, timing);
  trial.Record(line, timing);
  CheckUsers(*store, pool, users);
}

std::string JobKey(std::size_t job) { return absl::StrFormat("job#%010d", job); }

// The mean time of reading the first row, over a fiftieth of a second. That row must be `job`.
Seconds HeadCost(Session& session, std::size_t job) {
  Digest expected;
  Digest found;
  session.ReadRow(JobKey(job), expected);
  session.ScanFrom("", 1, found);
  if (found.cells() == 0 || found.checksum() != expected.checksum()) Fail("the head is wrong");

  Digest glance(Digest::Depth::kGlance);
  Timing timing;
  while (timing.elapsed < std::chrono::milliseconds(20)) {
    timing.Run(16, Sampling::kOneCallIn16,
               [&](std::size_t /*index*/) { session.ScanFrom("", 1, glance); });
  }
  return Seconds(1 / timing.rate());
}

// After the deletes it only reads: nothing asks the database to flush or compact.
void DrainQueue(Trial& trial, std::string_view line, bool flushed) {
  constexpr std::size_t kWaiting = 1'000;
  constexpr double kRecovered = 10;
  if (!trial.Wants(line)) return;
  const std::size_t done = trial.Scaled(100'000);
  const Rows pool = Features(kWaiting);
  const auto create_queue = [&](std::size_t first) {
    std::unique_ptr<Store> store = trial.Create();
    const std::unique_ptr<Session> session = store->NewSession(Durability::kProcessDeath);
    std::vector<CellInput> cells;
    for (std::size_t job = first; job < done + kWaiting; ++job) {
      session->Write(JobKey(job), pool.Cells(job % pool.size(), cells));
    }
    if (flushed) store->Settle();
    return store;
  };
  const Seconds fresh = HeadCost(*create_queue(done)->NewSession(Durability::kProcessDeath), done);

  const std::unique_ptr<Store> store = create_queue(0);
  const std::unique_ptr<Session> session = store->NewSession(Durability::kProcessDeath);
  for (std::size_t job = 0; job < done; ++job) session->DeleteRow(JobKey(job));
  const Clock::time_point start = Clock::now();
  double slowdown = HeadCost(*session, done) / fresh;
  trial.Record(line, "first_slowdown", slowdown);
  while (slowdown > kRecovered && Clock::now() - start < trial.settings().patience) {
    slowdown = HeadCost(*session, done) / fresh;
  }
  trial.Record(line, "seconds", Seconds(Clock::now() - start).count());
  // A sample apart from the one that ended the wait, which may have been a lucky one.
  trial.Record(line, "slowdown", HeadCost(*session, done) / fresh);
}

}  // namespace

void RunGrowth(Trial& trial) {
  const std::size_t users = trial.Scaled(1'000'000);
  const Rows pool = Features(std::min(users, kPoolRows));
  trial.StartMemoryWatch();
  LoadUsers(trial, "once", pool, users);
  LoadUsers(trial, "tenfold", pool, 10 * users);
  trial.Record("tenfold", "rows", static_cast<double>(10 * users));
  trial.RecordPeakMemory();
  trial.Record("budget", "bytes", static_cast<double>(trial.settings().memory_budget));

  for (int i = 0; i < 3; ++i) {
    Digest digest;
    const Clock::time_point start = Clock::now();
    const std::unique_ptr<Store> store = trial.Open();
    store->NewSession(Durability::kProcessDeath)->ReadRow(UserKey(i).view(), digest);
    trial.Record("open", "ms", Milliseconds(Clock::now() - start));
    if (digest.cells() != pool.slots.size()) Fail("a row is missing after reopening");
  }
}

void RunFlatOut(Trial& trial) {
  const Seconds duration = Seconds(60) * trial.settings().scale;
  const Rows pool = Features(trial.Scaled(kPoolRows));
  const std::unique_ptr<Store> store = trial.Create();
  const std::unique_ptr<Session> session = store->NewSession(Durability::kProcessDeath);
  Timing timing;
  while (timing.elapsed < duration) WriteUsers(*session, pool, 1'000, Sampling::kEveryCall, timing);
  trial.Record("writes", timing);
  trial.Record("writes", "seconds", timing.elapsed.count());
  trial.Record("writes", "longest_ms", Milliseconds(timing.latencies.longest()));
  CheckUsers(*store, pool, timing.operations);
}

void RunQueue(Trial& trial) {
  DrainQueue(trial, "unflushed", /*flushed=*/false);
  DrainQueue(trial, "flushed", /*flushed=*/true);
}

void RunChanges(Trial& trial) {
  const Rows rows = Features(trial.Scaled(1'000'000));
  for (int i = 0; i < 3; ++i) {
    trial.Load("without", rows);
    trial.Load("with", rows, {.has_change_stream = true});
    trial.Load("indexed", rows, {.indexed_column = "segment"});
    trial.Load("unique", rows, {.indexed_column = "token", .has_unique_index = true});
  }
}

}  // namespace widetable::bench
