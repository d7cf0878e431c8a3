#include "storage/engine/housekeeper.h"

#include <chrono>

#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "storage/clock/commit_clock.h"
#include "storage/compaction/expiry.h"
#include "widetable/statistics.h"

namespace widetable::internal {

absl::StatusOr<bool> Housekeeper::Run() {
  ReportClock();
  reaper_.Sweep();

  bool flushed = false;
  absl::Status status = reserve_.RunWithRoom([&]() -> absl::Status {
    WT_ASSIGN_OR_RETURN(flushed, committer_.FlushIfDue());
    return absl::OkStatus();
  });
  // This runs even after a failed flush, since it may make room for the next one.
  const absl::StatusOr<bool> freed = FreeSpace();
  committer_.Trim();
  ReportFailureToDelete();
  status.Update(freed.status());
  WT_RETURN_IF_ERROR(status);
  return flushed || *freed;
}

bool Housekeeper::Poll() {
  if (!retry_.Due()) return false;
  const absl::StatusOr<bool> worked = CatchOutOfMemory([this] { return Run(); });
  retry_.Record(worked.ok());
  if (!worked.ok()) monitor_.ReportFailure("a flush", worked.status());
  return worked.value_or(false);
}

absl::StatusOr<bool> Housekeeper::FreeSpace() {
  const bool dropped = DropExpiredFiles(versions_, monitor_);
  if (versions_.manifest().clock_unsaved()) {
    WT_RETURN_IF_ERROR(reserve_.RunWithRoom([&] { return versions_.manifest().SaveWithTime(); }));
  }
  if (dropped || versions_.manifest().last_save_failed()) WT_RETURN_IF_ERROR(DeleteObsoleteFiles());
  return dropped;
}

absl::Status Housekeeper::DeleteObsoleteFiles() {
  return reserve_.RunWithRoom([&] { return versions_.SaveAndDeleteObsoleteFiles(); });
}

void Housekeeper::ReportClock() {
  const auto seconds = [](Duration time) {
    return std::chrono::ceil<std::chrono::seconds>(time).count();
  };
  const ClockStatus clock = clock_.CheckClock();
  if (leaps_.exchange(clock.leaps) < clock.leaps) {
    monitor_.Report(
        Event::Kind::kClockLeapt,
        "the system clock has leapt forward; no data is deleted on its word until it has "
        "held for an hour (it is now %d s ahead of the trusted time)",
        seconds(clock.ahead));
  }
  const bool behind = clock.behind > Duration::zero();
  if (!clock_behind_.exchange(behind) && behind) {
    monitor_.Report(
        Event::Kind::kClockBehind,
        "the system clock is %d s behind the database's time; if the clock is right, close "
        "the database and run `widetable resetclock`",
        seconds(clock.behind));
  }
}

void Housekeeper::ReportFailureToDelete() {
  const absl::Status status = reaper_.status();
  if (!cannot_delete_.exchange(!status.ok()) && !status.ok()) {
    monitor_.ReportFailure("deleting an obsolete file", status);
  }
}

}  // namespace widetable::internal
