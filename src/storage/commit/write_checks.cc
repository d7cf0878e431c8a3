#include "storage/commit/write_checks.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string_view>

#include "absl/time/time.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "common/model/mutation_packer.h"
#include "common/model/retention.h"
#include "common/model/time.h"
#include "storage/commit/named_columns.h"

namespace widetable::internal {
namespace {

// Appends a guard for each column of the sorted `deletes`. It deletes what the rule has collected
// by `time`. With `keep_expired`, it leaves the versions that are too old to be kept at any rank.
absl::Status AddGuards(TableReading reading, Timestamp time, bool keep_expired,
                       const HashedKey& key, std::span<Operation> deletes,
                       std::vector<Operation>& guards) {
  reading.moment.time = time;
  NamedColumns cells(reading, key, deletes);
  for (; !deletes.empty(); deletes = deletes.subspan(FirstColumn(deletes).size())) {
    Operation guard = deletes.front();
    const Retention& retention = guard.rules->retention;
    guard.position = 0;
    guard.times = {keep_expired ? std::max(kFirstTime, retention.Cutoff(0, time)) : kFirstTime};
    for (bool more = cells.Seek(guard); more; more = cells.NextVersion()) {
      // From this rank on the rule depends only on age, so the cutoff can be computed without
      // reading the remaining versions.
      if (cells.cell().rank >= retention.counted_versions()) {
        guard.times.end = std::max(kFirstTime, retention.Cutoff(cells.cell().rank, time));
        break;
      }
      guard.times.end = cells.cell().key.time;
    }
    if (!guard.times.end || *guard.times.start < *guard.times.end) guards.push_back(guard);
  }
  return cells.context().status;
}

// Whether one of the `guards`, which are in the order of their columns, deletes a cell that is
// alive at `time`.
absl::StatusOr<bool> DeletesLiveCell(TableReading reading, Timestamp time, const HashedKey& key,
                                     std::span<const Operation> guards) {
  reading.moment.time = time;
  NamedColumns cells(reading, key, guards);
  for (const Operation& guard : guards) {
    for (bool more = cells.Seek(guard); more; more = cells.NextVersion()) {
      if (ToInterval(guard.times).Contains(cells.cell().key.time)) return true;
    }
  }
  WT_RETURN_IF_ERROR(cells.context().status);
  return false;
}

absl::Status LostToClock(const Operation& cell, std::string_view fate, const Stamp& stamp) {
  return FailedPrecondition(
      "the cell for %s:%s would be %s, because the database's time is %s ahead of the system "
      "clock, or of that clock before it leapt. Make sure that the clock is right. If this error "
      "remains, close the database and run `widetable resetclock` (ResetClock in the library)",
      cell.family, Quote(cell.qualifier), fate,
      absl::FormatDuration(absl::FromChrono(
          std::chrono::ceil<std::chrono::seconds>(stamp.commit.time - *stamp.clock_behind))));
}

// The times that the operations on one column delete.
IntervalSet DeletedTimes(std::span<const Operation> column) {
  IntervalSet deleted;
  for (const Operation& operation : column) {
    if (operation.kind == Operation::Kind::kDeleteColumn) deleted.Add(ToInterval(operation.times));
  }
  return deleted;
}

// The newest timestamp in the column that is later than the system clock but not later than the
// commit's time. Cells that the mutation deletes are ignored.
std::optional<Timestamp> FindCellAheadOfClock(NamedColumns& cells,
                                              std::span<const Operation> column,
                                              const Stamp& stamp) {
  const IntervalSet deleted = DeletedTimes(column);
  for (bool more = cells.Seek(column[0]); more && cells.cell().key.time > *stamp.clock_behind;
       more = cells.NextVersion()) {
    const Timestamp time = cells.cell().key.time;
    if (time <= stamp.commit.time && !deleted.Contains(time)) return time;
  }
  return std::nullopt;
}

}  // namespace

bool CouldUncover(const Operation& operation) {
  return operation.kind == Operation::Kind::kDeleteColumn && operation.times.start > kFirstTime &&
         operation.rules->retention.counted_versions() > 0;
}

absl::Status GuardDeletes(const TableReading& reading, const Stamp& stamp, const HashedKey& key,
                          std::vector<Operation>& operations) {
  std::vector<Operation> deletes;
  std::ranges::copy_if(operations, std::back_inserter(deletes), CouldUncover);
  SortByColumn(deletes);
  std::vector<Operation> guards;
  WT_RETURN_IF_ERROR(
      AddGuards(reading, stamp.trusted, /*keep_expired=*/false, key, deletes, guards));
  // A time that is not trusted yet may turn out to be wrong, so delete as little as possible
  // because of it. Versions that are too old at that time to be kept at any rank cannot reappear,
  // and get no guard.
  if (stamp.now != stamp.trusted) {
    const size_t certain = guards.size();
    WT_RETURN_IF_ERROR(AddGuards(reading, stamp.now, /*keep_expired=*/true, key, deletes, guards));
    if (stamp.now - stamp.trusted > kUnusualPause) {
      WT_ASSIGN_OR_RETURN(const bool harms, DeletesLiveCell(reading, stamp.trusted, key,
                                                            std::span(guards).subspan(certain)));
      if (harms) {
        return FailedPrecondition(
            "deleting some versions of this column would also remove those that have expired since "
            "the system clock leapt forward; try again when the clock has held for an hour");
      }
    }
  }
  operations.insert(operations.begin(), guards.begin(), guards.end());
  return absl::OkStatus();
}

absl::Status CheckNotLostToClock(const TableReading& reading, const Stamp& stamp,
                                 const HashedKey& key, std::span<const Operation> operations) {
  const Timestamp clock = *stamp.clock_behind;
  const auto has_timestamp = [](const Operation& operation) {
    return operation.kind != Operation::Kind::kDeleteColumn && operation.times.start;
  };
  if (std::ranges::none_of(operations, has_timestamp)) return absl::OkStatus();
  for (const Operation& cell : operations) {
    if (has_timestamp(cell) &&
        cell.rules->retention.Keeps(0, *cell.times.start, GcTime::At(clock)) &&
        !cell.rules->retention.Keeps(0, *cell.times.start, GcTime::At(stamp.now))) {
      return LostToClock(cell, "expired at once", stamp);
    }
  }
  if (std::ranges::count(operations, Operation::Kind::kDeleteRow, &Operation::kind) > 0)
    return absl::OkStatus();

  std::vector<Operation> sorted(operations.begin(), operations.end());
  SortByColumn(sorted);
  NamedColumns cells(reading, key, sorted);
  const FamilyRules* deleted_family = nullptr;
  for (std::span<Operation> rest = sorted; !rest.empty();) {
    const std::span<Operation> column = FirstColumn(rest);
    rest = rest.subspan(column.size());
    const FamilyRules* family = column[0].rules;
    if (column[0].kind == Operation::Kind::kDeleteFamily) deleted_family = family;
    if (family == deleted_family || family->aggregation != Aggregation::kNone) continue;

    const std::optional<Timestamp> ahead = FindCellAheadOfClock(cells, column, stamp);
    for (const Operation& cell : column) {
      // A timestamp far ahead of the system clock did not come from that clock, so it is accepted
      // even if a newer cell hides it.
      if (has_timestamp(cell) && cell.times.start < ahead && *cell.times.start - clock <= kLeap) {
        return LostToClock(cell, "hidden by an earlier write", stamp);
      }
    }
  }
  return cells.context().status;
}

}  // namespace widetable::internal
