// A workload whose every state can be checked without a copy of the data.
//
// Each writer owns a ring of rows. Its step number n rewrites or deletes row n of the ring, with
// bytes that follow from n, so one number says what all of its rows must hold. Any view of the
// database must show each writer at a single step: none before the last that was acknowledged when
// the view was taken, and none after the last that had been started.
#ifndef WIDETABLE_TESTS_STRESS_WORKLOAD_H_
#define WIDETABLE_TESTS_STRESS_WORKLOAD_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>

#include "widetable/database.h"

namespace widetable::test {

inline constexpr std::size_t kWriters = 3;

// What the workload has done, kept outside the database in memory that outlives a killed process.
struct Ledger {
  struct Progress {
    std::atomic<std::int64_t> started = 0;
    std::atomic<std::int64_t> acknowledged = 0;
  };

  std::array<Progress, kWriters> steps;
  // Of one counter that all writers share.
  Progress increments;

  std::atomic<std::int64_t> row_reads = 0;
  std::atomic<std::int64_t> scans = 0;
  std::atomic<std::int64_t> snapshots = 0;
  std::atomic<std::int64_t> schema_changes = 0;
  std::atomic<std::int64_t> compactions = 0;

  std::atomic<bool> stop = false;
};

// These throw when a check fails.

void CreateTables(const Database& database);

// Checks the state that `database` recovered, then writes, reads, scans, takes snapshots and
// changes schemas on several threads until `ledger.stop`.
void RunWorkload(const Database& database, Ledger& ledger, std::uint64_t seed);

// Opens `directory` read-only, whether or not the workload is running, and checks all of it.
void CheckReadOnly(const std::filesystem::path& directory, const Ledger& ledger);

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_STRESS_WORKLOAD_H_
