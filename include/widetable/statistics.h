// What an operator can watch: a database's figures, and its events.
#ifndef WIDETABLE_STATISTICS_H_
#define WIDETABLE_STATISTICS_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace widetable {

struct TableStatistics {
  std::string name = {};
  // The size of the files that the table uses.
  std::uint64_t disk_bytes = 0;
  std::uint64_t files = 0;
  std::uint64_t tablets = 0;
  // Sorted runs: in all tablets together, and in the tablet that has the most.
  std::uint64_t runs = 0;
  std::uint64_t max_runs = 0;
  // The size of the files of its change stream, and of its indexes. Not part of disk_bytes.
  std::uint64_t change_stream_bytes = 0;
  std::uint64_t index_bytes = 0;
};

// From Database::GetStatistics. Totals count from when the database was opened.
struct Statistics {
  // The tables of Database::ListTables, in that order, and then those that a server keeps for
  // other instances, whose names begin with "@".
  std::vector<TableStatistics> tables = {};

  // Memory in use, within Options::memory_budget.
  std::uint64_t memtable_bytes = 0;
  std::uint64_t cache_bytes = 0;
  // Memory and disk that only snapshots, readers and read-only opens still keep. The memory is
  // beyond the budget.
  std::uint64_t pinned_memory_bytes = 0;
  std::uint64_t pinned_disk_bytes = 0;

  // Blocks of rows that reads found in the cache, and that they read from a file.
  std::uint64_t cache_hits = 0;
  std::uint64_t cache_misses = 0;
  // Bloom filters asked about a row; how many spared a read; how many caused one in vain.
  std::uint64_t bloom_checks = 0;
  std::uint64_t bloom_negatives = 0;
  std::uint64_t bloom_false_positives = 0;

  // Bytes written to the log, to files by flushes, and to files by compactions.
  std::uint64_t log_bytes_written = 0;
  std::uint64_t flush_bytes_written = 0;
  std::uint64_t compaction_bytes_written = 0;
  std::uint64_t flushes = 0;
  std::uint64_t compactions = 0;
  std::uint64_t splits = 0;
  std::uint64_t merges = 0;
  std::uint64_t background_errors = 0;

  // The time that writers were made to wait for flushes and compactions, added up.
  std::chrono::microseconds time_throttled{0};

  // The size of all files in the directory. It is the sum of the tables' figures, pinned_disk_bytes
  // and the next three.
  std::uint64_t directory_bytes = 0;
  std::uint64_t log_disk_bytes = 0;
  // Room that is set aside so that flushes and drops still work when the disk is full.
  std::uint64_t reserve_disk_bytes = 0;
  // The manifest, files that are being written, a server's backups, and anything else.
  std::uint64_t other_disk_bytes = 0;

  // How far the system clock is ahead of the time that the database trusts, as after a leap or a
  // long pause. What expires in between stays on disk until the clock has held for about an hour.
  std::chrono::microseconds clock_ahead{0};
  // How far it is behind the database's time. Unless that passes by itself, see ResetClock.
  std::chrono::microseconds clock_behind{0};
  // How often it has leapt forward.
  std::uint64_t clock_leaps = 0;
};

// Hits over hits and misses. This and the next two are 0 until there is something to count.
double CacheHitRatio(const Statistics& statistics);
// The share of Bloom filter checks for an absent row that spared a read.
double BloomHitRatio(const Statistics& statistics);
// All bytes written, over those written to the log.
double WriteAmplification(const Statistics& statistics);

// In Prometheus's text format. Every metric's name begins with "widetable_".
std::string ToPrometheusText(const Statistics& statistics);

// Something that the database did by itself. See Options::on_event.
struct Event {
  enum class Kind : std::uint8_t {
    kRecovery,         // Opening replayed the log of a database that had not been closed.
    kFlush,            // Writes moved from memory to a file.
    kCompaction,       // Files were rewritten as fewer or smaller ones.
    kSplit,            // A tablet became two.
    kMerge,            // Two tablets became one.
    kBackgroundError,  // Background work failed. It is tried again, unless for DataLoss.
    kWritesResumed,    // Writing works again after an I/O error.
    kLogTailDropped,   // Opening left out the end of a log, which a crash had cut short.
    kClockLeapt,       // The system clock leapt forward, and is not trusted yet.
    kClockBehind,      // The system clock is behind the database's time.
  };

  Kind kind = Kind::kFlush;
  // One line of printable text, for a log.
  std::string message = {};
  // The failure, for kBackgroundError.
  absl::Status status = {};
};

}  // namespace widetable

#endif  // WIDETABLE_STATISTICS_H_
