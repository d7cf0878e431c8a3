#include "widetable/statistics.h"

#include <string_view>

#include "absl/strings/str_replace.h"
#include "common/base/sprintf.h"

namespace widetable {
namespace {

double Share(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

// By Prometheus's convention, a name that ends in "_total" is a counter's.
void AppendHeader(std::string& out, std::string_view name, std::string_view help) {
  internal::AppendSprintf(&out, "# HELP widetable_%s %s\n# TYPE widetable_%s %s\n", name, help,
                          name, name.ends_with("_total") ? "counter" : "gauge");
}

}  // namespace

double CacheHitRatio(const Statistics& statistics) {
  return Share(statistics.cache_hits, statistics.cache_hits + statistics.cache_misses);
}

double BloomHitRatio(const Statistics& statistics) {
  return Share(statistics.bloom_negatives,
               statistics.bloom_negatives + statistics.bloom_false_positives);
}

double WriteAmplification(const Statistics& statistics) {
  return Share(statistics.log_bytes_written + statistics.flush_bytes_written +
                   statistics.compaction_bytes_written,
               statistics.log_bytes_written);
}

std::string ToPrometheusText(const Statistics& statistics) {
  std::string out;
  const auto per_table = [&](std::string_view name, std::uint64_t TableStatistics::* field,
                             std::string_view help) {
    AppendHeader(out, name, help);
    for (const TableStatistics& table : statistics.tables) {
      const std::string label =
          absl::StrReplaceAll(table.name, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}});
      internal::AppendSprintf(&out, "widetable_%s{table=\"%s\"} %d\n", name, label, table.*field);
    }
  };
  const auto whole = [&](std::string_view name, std::uint64_t value, std::string_view help) {
    AppendHeader(out, name, help);
    internal::AppendSprintf(&out, "widetable_%s %d\n", name, value);
  };
  const auto real = [&](std::string_view name, double value, std::string_view help) {
    AppendHeader(out, name, help);
    internal::AppendSprintf(&out, "widetable_%s %.6f\n", name, value);
  };
  const Statistics& s = statistics;
  per_table("table_disk_bytes", &TableStatistics::disk_bytes, "Size of the table's files.");
  per_table("table_files", &TableStatistics::files, "Files that the table uses.");
  per_table("table_tablets", &TableStatistics::tablets, "Tablets of the table.");
  per_table("table_runs", &TableStatistics::runs, "Sorted runs in all tablets.");
  per_table("table_max_runs", &TableStatistics::max_runs, "Sorted runs in the deepest tablet.");
  per_table("table_change_stream_bytes", &TableStatistics::change_stream_bytes,
            "Size of the files of the table's change stream.");
  per_table("table_index_bytes", &TableStatistics::index_bytes,
            "Size of the files of the table's indexes.");
  whole("memtable_bytes", s.memtable_bytes, "Memory that holds unflushed writes.");
  whole("cache_bytes", s.cache_bytes, "Memory that holds blocks, indexes and Bloom filters.");
  whole("pinned_memory_bytes", s.pinned_memory_bytes,
        "Memory that only snapshots and readers keep.");
  whole("pinned_disk_bytes", s.pinned_disk_bytes,
        "Disk that only snapshots, readers and read-only opens keep.");
  whole("directory_bytes", s.directory_bytes, "Size of all files in the directory.");
  whole("log_disk_bytes", s.log_disk_bytes, "Size of the logs.");
  whole("reserve_disk_bytes", s.reserve_disk_bytes, "Room set aside for when the disk is full.");
  whole("other_disk_bytes", s.other_disk_bytes, "Size of the manifest and of all other files.");
  whole("cache_hits_total", s.cache_hits, "Blocks found in the cache.");
  whole("cache_misses_total", s.cache_misses, "Blocks read from a file.");
  whole("bloom_checks_total", s.bloom_checks, "Bloom filters asked about a row.");
  whole("bloom_negatives_total", s.bloom_negatives, "Bloom filter checks that spared a read.");
  whole("bloom_false_positives_total", s.bloom_false_positives,
        "Reads that a Bloom filter caused in vain.");
  whole("log_written_bytes_total", s.log_bytes_written, "Bytes written to the log.");
  whole("flush_written_bytes_total", s.flush_bytes_written, "Bytes written by flushes.");
  whole("compaction_written_bytes_total", s.compaction_bytes_written,
        "Bytes written by compactions.");
  whole("flushes_total", s.flushes, "Memtables flushed.");
  whole("compactions_total", s.compactions, "Compactions finished.");
  whole("splits_total", s.splits, "Tablets split.");
  whole("merges_total", s.merges, "Pairs of tablets merged.");
  whole("background_errors_total", s.background_errors, "Flushes and compactions that failed.");
  real("throttled_seconds_total", std::chrono::duration<double>(s.time_throttled).count(),
       "Time that writers waited for flushes and compactions.");
  whole("clock_leaps_total", s.clock_leaps, "Leaps forward of the system clock.");
  real("clock_ahead_seconds", std::chrono::duration<double>(s.clock_ahead).count(),
       "How far the system clock is ahead of the trusted time.");
  real("clock_behind_seconds", std::chrono::duration<double>(s.clock_behind).count(),
       "How far the system clock is behind the database's time.");
  real("cache_hit_ratio", CacheHitRatio(s), "Cache hits over hits and misses.");
  real("bloom_hit_ratio", BloomHitRatio(s),
       "Share of checks for an absent row that spared a read.");
  real("write_amplification", WriteAmplification(s), "All bytes written, over those of the log.");
  return out;
}

}  // namespace widetable
