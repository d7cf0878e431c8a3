#include "widetable/copy.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/mutex.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/key_range.h"
#include "common/model/retention.h"
#include "common/model/table_rules.h"
#include "common/model/time.h"
#include "common/model/value_type.h"
#include "features/copy/cell_scan.h"

namespace widetable::internal {
namespace {

using Phase = CopyProgress::Phase;

// A batch ends when it reaches either limit, and is then synced and reported. Each cell takes at
// most two operations.
constexpr uint64_t kBatchBytes = uint64_t{4} << 20;
constexpr uint64_t kBatchCells = 40'000;

// What a worker has done since its last report.
struct Tally {
  uint64_t rows = 0;
  uint64_t cells = 0;
  uint64_t bytes = 0;
  uint64_t rounded = 0;

  void Count(const CellScan& scan) {
    rows += scan.starts_row() ? 1 : 0;
    ++cells;
    bytes += scan.family().name.size() + scan.qualifier().size() + scan.value().size();
    rounded += scan.was_rounded() ? 1 : 0;
  }
  bool full() const { return bytes >= kBatchBytes || cells >= kBatchCells; }
};

// Writes the scan's cell in a way that is safe to repeat.
void AddCell(const CellScan& scan, const TableRules& destination, Mutation& mutation) {
  const std::string& family = scan.family().name;
  const Timestamp time = scan.timestamp();
  if (scan.family().aggregation == Aggregation::kNone) {
    mutation.Set(family, scan.qualifier(), scan.value(), time);
    return;
  }
  const Duration tick = destination.in_milliseconds() ? std::chrono::milliseconds(1) : kTick;
  TimeRange version = {.start = time};
  if (time <= kLastTime - tick) version.end = time + tick;
  mutation.DeleteColumn(family, scan.qualifier(), version)
      .MergeToCell(family, scan.qualifier(), scan.value(), time);
}

// Whether the scan's cell is garbage, which one backend may return and the other not.
bool IsCollected(const CellScan& scan) {
  return !scan.family().retention.Keeps(scan.rank(), scan.timestamp(), GcTime::At(Now()));
}

// Several ranges for each thread, so that all of them finish at about the same time.
absl::StatusOr<std::vector<RowRange>> Divide(const Table& table, size_t threads) {
  constexpr uint64_t kRangesPerThread = 16;
  constexpr uint64_t kLeastRangeBytes = uint64_t{64} << 10;
  WT_ASSIGN_OR_RETURN(std::vector<KeySample> samples,
                      table.SampleRowKeys({.spacing_bytes = UINT64_MAX}));
  const uint64_t share = samples.back().offset_bytes / (threads * kRangesPerThread);
  WT_ASSIGN_OR_RETURN(samples,
                      table.SampleRowKeys({.spacing_bytes = std::max(share, kLeastRangeBytes)}));
  std::vector<RowRange> ranges;
  std::string_view start;
  for (const KeySample& sample : samples) {
    if (!sample.key || *sample.key <= start) continue;
    ranges.push_back(RowRange::RightOpen(start, *sample.key));
    start = *sample.key;
  }
  ranges.push_back(RowRange::StartingAt(start));
  return ranges;
}

// The parts of `ranges` that lie in `wanted`.
absl::StatusOr<std::vector<RowRange>> Within(const std::vector<RowRange>& ranges,
                                             const std::vector<RowRange>& wanted) {
  RowSet rows;
  for (const RowRange& range : wanted) rows.AddRange(range);
  WT_ASSIGN_OR_RETURN(const std::vector<RowRange> disjoint, PlanRanges(rows, {}));
  std::vector<RowRange> parts;
  for (size_t i = 0, j = 0; i < ranges.size() && j < disjoint.size();) {
    const KeyRange part = KeyRange::Of(ranges[i]).Intersect(KeyRange::Of(disjoint[j]));
    if (!part.empty()) parts.push_back(part.ToOwned());
    ++(part.end == ranges[i].end() ? i : j);
  }
  return parts;
}

class Copier {
 public:
  Copier(Table from, Table to, TableSchema destination, const CopyOptions& options)
      : from_(std::move(from)),
        to_(std::move(to)),
        destination_(std::move(destination)),
        options_(options) {}

  absl::StatusOr<CopyProgress> Run(Granularity source_granularity) {
    WT_ASSIGN_OR_RETURN(const std::vector<RowRange> all, Divide(from_, options_.threads));
    WT_ASSIGN_OR_RETURN(const std::vector<RowRange> wanted,
                        Within(all, options_.resume.value_or(std::vector{RowRange::All()})));
    {
      const internal::MutexLock lock(mutex_);
      remaining_.assign(wanted.begin(), wanted.end());
    }
    if (source_granularity != Granularity::kMilliseconds && destination_.in_milliseconds() &&
        !options_.merge_versions) {
      WT_RETURN_IF_ERROR(RunPhase(Phase::kChecking, wanted, &Copier::Check));
    }
    WT_RETURN_IF_ERROR(RunPhase(Phase::kCopying, wanted, &Copier::Copy));
    if (options_.verify) WT_RETURN_IF_ERROR(RunPhase(Phase::kVerifying, all, &Copier::Verify));
    const internal::MutexLock lock(mutex_);
    return progress_;
  }

 private:
  // Works through a range, which has this index in its phase.
  using Work = absl::Status (Copier::*)(size_t index, const RowRange& range);

  absl::Status RunPhase(Phase phase, const std::vector<RowRange>& ranges, Work work) {
    WT_RETURN_IF_ERROR(Report([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      progress_.phase = phase;
      progress_.ranges = ranges.size();
      progress_.ranges_done = 0;
    }));
    std::atomic<size_t> next = 0;
    const auto work_through = [&] {
      for (size_t index = next++; index < ranges.size(); index = next++) {
        const absl::Status status = (this->*work)(index, ranges[index]);
        const auto finish = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
          UpdateWithOutcome(failure_, status);
          if (status.ok()) ++progress_.ranges_done;
        };
        if (!Report(finish).ok()) return;
      }
    };
    {
      std::vector<std::jthread> others;
      while (others.size() + 1 < std::min(options_.threads, ranges.size())) {
        others.emplace_back(work_through);
      }
      work_through();
    }
    const internal::MutexLock lock(mutex_);
    return failure_;
  }

  // Calls `update` under the lock, and tells the caller of the copy. An error means: stop.
  template <class Update>
  absl::Status Report(Update update) ABSL_LOCKS_EXCLUDED(mutex_) {
    const internal::MutexLock lock(mutex_);
    update();
    if (!failure_.ok()) return failure_;
    progress_.remaining.clear();
    for (const std::optional<RowRange>& range : remaining_) {
      if (range) progress_.remaining.push_back(*range);
    }
    if (options_.on_progress) failure_ = options_.on_progress(progress_);
    return failure_;
  }

  absl::Status Check(size_t /*index*/, const RowRange& range) {
    CellScan scan(from_, range, destination_, /*merge_versions=*/false, Filter::StripValue());
    for (uint64_t cells = 1; scan.Next(); ++cells) {
      if (cells % kBatchCells == 0) WT_RETURN_IF_ERROR(Report([] {}));
    }
    return scan.status();
  }

  absl::Status Copy(size_t index, const RowRange& range) {
    CellScan scan(from_, range, destination_, options_.merge_versions);
    std::vector<RowMutation> batch;
    Tally tally;
    const auto write = [&](const std::optional<RowRange>& rest) {
      absl::Status written;
      for (const absl::Status& status : to_.BulkApply(batch, {.sync = true})) {
        UpdateWithOutcome(written, status);
      }
      if (!written.ok()) return Explain("writing the copy", written);
      batch.clear();
      return Report([&, done = std::exchange(tally, {})]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        remaining_[index] = rest;
        progress_.rows += done.rows;
        progress_.cells += done.cells;
        progress_.bytes += done.bytes;
        progress_.timestamps_rounded += done.rounded;
        progress_.versions_merged += scan.TakeMerged();
      });
    };
    while (scan.Next()) {
      if (tally.full()) WT_RETURN_IF_ERROR(write(KeyRange{scan.key(), range.end()}.ToOwned()));
      if (batch.empty() || scan.starts_row()) batch.push_back({.key = scan.key()});
      AddCell(scan, destination_, batch.back().mutation);
      tally.Count(scan);
    }
    WT_RETURN_IF_ERROR(scan.status());
    return write(std::nullopt);
  }

  absl::Status Verify(size_t /*index*/, const RowRange& range) {
    CellScan original(from_, range, destination_, options_.merge_versions);
    CellScan copy(to_, range, destination_, /*merge_versions=*/false);
    Tally tally;
    const auto report = [&] {
      return Report([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        progress_.cells_verified += std::exchange(tally, {}).cells;
      });
    };
    bool in_original = original.Next();
    bool in_copy = copy.Next();
    while ((in_original || in_copy) && original.status().ok() && copy.status().ok()) {
      if (!in_copy || (in_original && original.position() < copy.position())) {
        if (!IsCollected(original)) return Difference("lacks the cell", original);
        in_original = original.Next();
      } else if (!in_original || copy.position() < original.position()) {
        if (!IsCollected(copy)) return Difference("has a cell that the source lacks", copy);
        in_copy = copy.Next();
      } else {
        if (original.value() != copy.value()) return Difference("has another value", copy);
        tally.Count(copy);
        if (tally.full()) WT_RETURN_IF_ERROR(report());
        in_original = original.Next();
        in_copy = copy.Next();
      }
    }
    WT_RETURN_IF_ERROR(original.status());
    WT_RETURN_IF_ERROR(copy.status());
    return report();
  }

  static absl::Status Difference(std::string_view what, const CellScan& where) {
    return absl::DataLossError(Sprintf("the copy %s at %s", what, where.Describe()));
  }

  const Table from_;
  const Table to_;
  const TableRules destination_;
  const CopyOptions& options_;

  internal::Mutex mutex_;
  CopyProgress progress_ ABSL_GUARDED_BY(mutex_);
  // Of each range to be copied.
  std::vector<std::optional<RowRange>> remaining_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);  // The first.
};

absl::StatusOr<Table> OpenSource(const Database& database, std::string_view name) {
  const absl::StatusOr<Snapshot> snapshot = database.TakeSnapshot();
  if (absl::IsUnimplemented(snapshot.status())) return database.OpenTable(name);
  WT_RETURN_IF_ERROR(snapshot.status());
  return snapshot->OpenTable(name);
}

absl::Status CheckEmpty(const Table& table) {
  const Filter key_only = Filter::Chain({Filter::CellsPerRowLimit(1), Filter::StripValue()});
  RowReader rows = table.ReadRows(RowRange::All(), {.filter = key_only, .limit = 1});
  const RowReader::Iterator first = rows.begin();
  if (first == RowReader::end()) return absl::OkStatus();
  WT_RETURN_IF_ERROR(first->status());
  return FailedPrecondition(
      "the destination's table %s has rows; delete it, or go on with an earlier copy (--resume)",
      Quote(table.name()));
}

// The storage settings may differ on purpose, but a different GC rule or aggregation would change
// the data, and is an error.
absl::Status AddMissingFamilies(const Table& table, const TableSchema& source) {
  WT_ASSIGN_OR_RETURN(const TableSchema stored, table.GetSchema());
  std::optional<SchemaChange> additions;
  for (const Family& family : source.families) {
    const Family* found = stored.FindFamily(family.name);
    if (found == nullptr) {
      (additions ? *additions : additions.emplace()).AddFamily(family);
    } else if (found->aggregation != family.aggregation) {
      return FailedPrecondition("the destination's family %s has another aggregation",
                                Quote(family.name));
    } else if (found->gc != family.gc) {
      return FailedPrecondition(R"(the destination's family %s has the GC rule "%s", not "%s")",
                                Quote(family.name), found->gc.ToString(), family.gc.ToString());
    }
  }
  return additions ? table.Alter(*additions) : absl::OkStatus();
}

// This comes after the rows, since cells that are older than a type need not fit it.
absl::Status AddMissingTypes(const Table& table, const TableSchema& source) {
  WT_ASSIGN_OR_RETURN(const TableSchema stored, table.GetSchema());
  SchemaChange change;
  for (const ColumnType& type : source.types) {
    if (!std::ranges::binary_search(stored.types, type, TypePrecedes)) change.SetType(type);
  }
  if (source.key_format && !stored.key_format) change.SetKeyFormat(source.key_format);
  const absl::Status status = change.steps().empty() ? absl::OkStatus() : table.Alter(change);
  return absl::IsUnimplemented(status) ? absl::OkStatus() : status;
}

absl::StatusOr<Table> OpenDestination(const Database& database, std::string_view name,
                                      const TableSchema& source, bool resuming) {
  absl::StatusOr<Table> table = database.OpenTable(name);
  if (absl::IsNotFound(table.status())) {
    if (resuming) return Explain("the destination has no copy to resume", table.status());
    TableSchema schema = source;
    schema.change_stream.reset();        // A change stream would record every write of the copy.
    schema.deletion_protection = false;  // It would keep a copy that has failed from being dropped.
    schema.types.clear();
    return database.CreateTable(name, schema);
  }
  WT_RETURN_IF_ERROR(table.status());
  if (!resuming) WT_RETURN_IF_ERROR(CheckEmpty(*table));
  WT_RETURN_IF_ERROR(AddMissingFamilies(*table, source));
  return table;
}

}  // namespace
}  // namespace widetable::internal

namespace widetable {

absl::Status CopyOptions::status() const {
  constexpr std::size_t kMaxThreads = 256;
  if (threads >= 1 && threads <= kMaxThreads) return absl::OkStatus();
  return internal::InvalidArgument("threads must be from 1 to %d, not %d", kMaxThreads, threads);
}

absl::StatusOr<CopyProgress> CopyTable(const Database& from, const Database& to,
                                       std::string_view name, const CopyOptions& options) {
  WT_RETURN_IF_ERROR(options.status());
  WT_ASSIGN_OR_RETURN(Table original, internal::OpenSource(from, name));
  WT_ASSIGN_OR_RETURN(const TableSchema source, original.GetSchema());
  WT_ASSIGN_OR_RETURN(const Table copy,
                      internal::OpenDestination(to, name, source, options.resume.has_value()));
  // Read the schema back, because a backend may ignore the granularity that was requested, as
  // Google's emulator does.
  WT_ASSIGN_OR_RETURN(TableSchema destination, copy.GetSchema());
  absl::StatusOr<CopyProgress> progress =
      internal::Copier(std::move(original), copy, std::move(destination), options)
          .Run(source.granularity);
  if (progress.ok()) WT_RETURN_IF_ERROR(internal::AddMissingTypes(copy, source));
  return progress;
}

}  // namespace widetable
