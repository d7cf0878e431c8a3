#include "engine/housekeeper.h"

#include <chrono>

#include "base/out_of_memory.h"
#include "base/status.h"
#include "compaction/expiry.h"
#include "wal/timeline.h"
#include "widetable/statistics.h"

namespace widetable::internal {

absl::StatusOr<bool> Housekeeper::Run() {
  // Windows must end even while compactions are long.
  core_.load.Ended(core_.timeline.Peek().moment.time);
  ReportClock();
  core_.reaper->Sweep();

  bool flushed = false;
  absl::Status status = reserve_.RunWithRoom([&]() -> absl::Status {
    WT_ASSIGN_OR_RETURN(flushed, committer_.FlushIfDue());
    return absl::OkStatus();
  });
  // Also after a failed flush, since this may make room for the next.
  const absl::StatusOr<bool> freed = FreeSpace();
  committer_.TrimReserve();
  ReportFailureToDelete();
  status.Update(freed.status());
  WT_RETURN_IF_ERROR(status);
  return flushed || *freed;
}

bool Housekeeper::Poll() {
  if (!retry_.Due()) return false;
  const absl::StatusOr<bool> worked = CatchOutOfMemory([this] { return Run(); });
  retry_.Record(worked.ok());
  if (!worked.ok()) core_.monitor.ReportFailure("a flush", worked.status());
  return worked.value_or(false);
}

absl::StatusOr<bool> Housekeeper::FreeSpace() {
  const bool dropped = DropExpiredFiles(core_);
  if (core_.ledger.clock_unsaved()) {
    WT_RETURN_IF_ERROR(reserve_.RunWithRoom([&] { return core_.ledger.SaveWithTimeFloor(); }));
  }
  if (dropped || core_.ledger.last_save_failed()) WT_RETURN_IF_ERROR(DeleteObsoleteFiles());
  return dropped;
}

absl::Status Housekeeper::DeleteObsoleteFiles() {
  return reserve_.RunWithRoom([&] {
    absl::Status status = core_.ledger.Save();
    core_.reaper->Sweep();
    return status;
  });
}

void Housekeeper::ReportClock() {
  const auto seconds = [](Duration time) {
    return std::chrono::ceil<std::chrono::seconds>(time).count();
  };
  const ClockStatus clock = core_.timeline.CheckClock();
  if (leaps_.exchange(clock.leaps) < clock.leaps) {
    core_.monitor.Report(
        Event::Kind::kClockLeapt,
        "the system clock has leapt forward; no data is deleted on its word until it has "
        "held for an hour (it is now %d s ahead of the trusted time)",
        seconds(clock.ahead));
  }
  const bool behind = clock.behind > Duration::zero();
  if (!clock_behind_.exchange(behind) && behind) {
    core_.monitor.Report(
        Event::Kind::kClockBehind,
        "the system clock is %d s behind the database's time; if the clock is right, close "
        "the database and run `widetable resetclock`",
        seconds(clock.behind));
  }
}

void Housekeeper::ReportFailureToDelete() {
  const absl::Status status = core_.reaper->status();
  if (!cannot_delete_.exchange(!status.ok()) && !status.ok()) {
    core_.monitor.ReportFailure("deleting an obsolete file", status);
  }
}

}  // namespace widetable::internal
