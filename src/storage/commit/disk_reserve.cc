#include "storage/commit/disk_reserve.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "common/base/mutex.h"
#include "common/base/out_of_memory.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "widetable/status.h"

namespace widetable::internal {
namespace {

// Room for the log records of a few drops, and for rounding small files up to whole disk blocks.
constexpr uint64_t kLeastReserve = 128 << 10;
constexpr uint64_t kFileOverhead = 8 << 10;

}  // namespace

uint64_t DiskReserve::BytesNeeded(const View& view, uint64_t incoming_bytes) const {
  // A sorted file is seldom larger than the log of its rows, and then only by its index and filter.
  const auto flush_bytes = [&](uint64_t logged) {
    return logged == 0 ? 0 : logged + logged / 4 + view.tables.size() * kFileOverhead;
  };
  // The next manifest lies beside the present one until it replaces it, and may be larger.
  uint64_t bytes = kLeastReserve + 2 * versions_.manifest().manifest_bytes();
  for (const auto& memtable : view.memtables) {
    bytes += flush_bytes(memtable->logged_bytes() + std::exchange(incoming_bytes, 0));
  }
  return bytes;
}

absl::Status DiskReserve::CoverSlowly(uint64_t needed) {
  absl::Status status = needed <= held_.load() ? absl::OkStatus() : Grow(needed);
  if (std::exchange(refusing_, !status.ok()) && status.ok()) {
    monitor_.Report(Event::Kind::kWritesResumed, "the disk has room for writes again");
  }
  return status;
}

absl::Status DiskReserve::Grow(uint64_t needed) {
  const MutexLock lock(mutex_);
  // Growing by more than is needed spares the next commits a system call.
  const uint64_t ample = needed + std::max(needed / 4, kLeastReserve);
  const uint64_t free = directory_.file_system->FreeBytes(directory_.path).value_or(UINT64_MAX / 2);
  const uint64_t present = directory_.SizeOf(kReserveName).value_or(0);
  // Room is left for the commit's own log record, so that the log does not have to fail.
  // So is the room that is lent: during a loan, a write needs space that someone else has freed.
  const auto fits = [&](uint64_t size) {
    return size <= present || 2 * (size - present) + lent_bytes_.load() <= free;
  };
  if (fits(needed)) return Resize(fits(ample) ? ample : needed);
  is_short_ = true;
  return absl::ResourceExhaustedError(
      Sprintf("the disk that holds %s is full: it has %d bytes free. Drop a table or some "
              "rows, or make room",
              QuotePath(directory_.path), free));
}

absl::Status DiskReserve::Resize(uint64_t size) {
  absl::Status status = directory_.file_system->Allocate(directory_.PathOf(kReserveName), size);
  if (status.ok()) held_ = size;
  is_short_ = !status.ok();
  return status;
}

void DiskReserve::Fit() noexcept {
  const std::shared_ptr<const View> view = versions_.Current();
  const MutexLock lock(mutex_);
  if (view == nullptr || closed_ || lent()) return;
  const uint64_t needed = BytesNeeded(*view, 0);
  if (held_ >= needed && held_ <= needed + kLeastReserve) return;
  IgnoreOutOfMemory([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (Resize(needed).ok()) return;
    // Some file systems give all or nothing. A small reserve is still enough for most drops.
    const uint64_t most = directory_.SizeOf(kReserveName).value_or(0) +
                          directory_.file_system->FreeBytes(directory_.path).value_or(0);
    if (most < needed) Resize(most).IgnoreError();
    is_short_ = true;
  });
}

void DiskReserve::Close() noexcept {
  Fit();
  const MutexLock lock(mutex_);
  closed_ = true;
}

absl::Status DiskReserve::RunWithRoom(absl::FunctionRef<absl::Status()> work) {
  absl::Status first = CatchOutOfMemory(work);
  if (!absl::IsResourceExhausted(first) || first == OutOfMemory() ||
      first == OutOfMemoryWithOutcomeUnknown()) {
    if (is_short()) Fit();  // The work may have made room, which another program would take.
    return first;
  }
  uint64_t loan = kLeastReserve;
  {
    const MutexLock lock(mutex_);
    if (closed_) return first;
    held_ = 0;
    IgnoreOutOfMemory([&] {
      loan = std::max(loan, directory_.SizeOf(kReserveName).value_or(0));
      directory_.file_system->Remove(directory_.PathOf(kReserveName)).IgnoreError();
    });
    lent_bytes_ += loan;
  }
  absl::Status second = CatchOutOfMemory(work);
  lent_bytes_ -= loan;
  Fit();
  // If the first attempt may have taken effect and the second fails, the outcome is still unknown.
  return !second.ok() && IsOutcomeUnknown(first) ? first : second;
}

bool DiskReserve::IsDiskNearlyFull() const {
  constexpr uint64_t kLittleRoom = 64 << 20;
  return is_short() ||
         directory_.file_system->FreeBytes(directory_.path).value_or(kLittleRoom) < kLittleRoom;
}

}  // namespace widetable::internal
