// Times the server at BIGTABLE_EMULATOR_HOST through widetable::remote. bench/server.sh runs it.
//
//   bench_server ROWS
//
// Each line of its output is a workload, its rows a second, and a checksum of what it read.

#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <iostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "bench/compare/timing.h"
#include "bench/data/datasets.h"
#include "bench/data/digest.h"
#include "bench/data/fail.h"
#include "bench/server/entries.h"
#include "widetable/database.h"
#include "widetable/remote.h"

namespace widetable::bench {
namespace {

constexpr std::size_t kBatchRows = 1000;

void Report(std::string_view workload, double rate, const Digest& digest = Digest()) {
  std::cout << absl::StrFormat("%s\t%.0f\t%x\n", workload, rate, digest.checksum());
}

void Absorb(const Row& row, Digest& digest) {
  if (row.empty()) Fail("a row is missing");
  digest.AddRow(row.key());
  for (const Cell& cell : row.cells()) {
    digest.AddCell(cell.family(), cell.qualifier(), cell.timestamp(), cell.value());
  }
}

void Load(const Table& table, std::span<const RowMutation> entries) {
  Timing timing;
  timing.Run(entries.size() / kBatchRows, Sampling::kEveryCall, [&](std::size_t batch) {
    for (const absl::Status& status :
         table.BulkApply(entries.subspan(batch * kBatchRows, kBatchRows))) {
      Check(status);
    }
  });
  Report("Bulk load", timing.rate() * kBatchRows);
}

void Scan(const Table& table, std::size_t rows) {
  Digest digest;
  const Clock::time_point start = Clock::now();
  std::size_t seen = 0;
  for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::All())) {
    Check(row.status());
    Absorb(*row, digest);
    ++seen;
  }
  if (seen != rows) Fail("the scan did not return every row once");
  Report("Scan", static_cast<double>(rows) / Seconds(Clock::now() - start).count(), digest);
}

void ReadPoints(const Table& table, std::span<const RowMutation> entries, std::size_t threads,
                std::string_view workload) {
  const std::size_t calls = entries.size() / 10 / threads;
  std::vector<Digest> digests(threads);
  const Timing total = TimeThreads(threads, [&](std::size_t thread, Timing& timing) {
    Random random(thread);
    const auto read = [&](std::size_t /*call*/) {
      Absorb(Checked(table.ReadRow(entries[random.Below(entries.size())].key)), digests[thread]);
    };
    Timing().Run(calls / 10, Sampling::kEveryCall, read);  // To warm up.
    timing.Run(calls, Sampling::kEveryCall, read);
  });
  Digest all;
  for (const Digest& digest : digests) all.Append(digest);
  Report(workload, total.rate(), all);
}

void WritePoints(const Table& table, std::span<const RowMutation> entries) {
  Timing timing;
  timing.Run(entries.size() / 20, Sampling::kEveryCall,
             [&](std::size_t i) { Check(table.Apply(entries[i].key, entries[i].mutation)); });
  Report("Point writes, 1 thread", timing.rate());
}

void Run(std::size_t rows) {
  const std::vector<RowMutation> entries = MakeEntries(rows);
  const Database database = Checked(remote::Connect("bigtable://bench/bench"));
  const Table table =
      Checked(database.CreateTable("features", {.families = {{std::string(kFamily)}},
                                                .granularity = Granularity::kMilliseconds}));
  Load(table, entries);
  Scan(table, rows);
  ReadPoints(table, entries, 1, "Point reads, 1 thread");
  ReadPoints(table, entries, 8, "Point reads, 8 threads");
  WritePoints(table, entries);
}

}  // namespace
}  // namespace widetable::bench

int main(int argc, char** argv) {
  namespace bench = widetable::bench;
  std::size_t rows = 0;
  if (argc != 2 || !absl::SimpleAtoi(argv[1], &rows) || rows == 0 ||
      rows % bench::kBatchRows != 0) {
    bench::Fail("give the number of rows, in whole thousands");
  }
  // Without it, the client would load the real service.
  const char* host = std::getenv("BIGTABLE_EMULATOR_HOST");
  if (host == nullptr || !std::string_view(host).starts_with("127.0.0.1:")) {
    bench::Fail("BIGTABLE_EMULATOR_HOST must be 127.0.0.1:PORT");
  }
  // As in the server. Debian's abseil has this debugging aid on, and gRPC takes many locks.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  bench::Run(rows);
}
