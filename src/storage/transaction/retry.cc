#include "storage/transaction/retry.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>
#include <utility>

#include "common/base/mutex.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "storage/transaction/embedded_transaction.h"

namespace widetable::internal {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

// What the attempts of one transaction have learned.
class Attempts {
 public:
  absl::Status GiveUp(absl::StatusCode code, std::string_view reason,
                      const absl::Status& last) const {
    return {
        code,
        Sprintf("the transaction %s after %d attempt(s); the last failed because %s%s", reason,
                count_, std::string_view(last.message().data(), last.message().size()),
                defeats_itself_ ? ". Its own function writes there, outside the transaction" : "")};
  }

  // `lock` is the one that the attempt had, if any. Returns how long to pause before the next.
  steady_clock::duration NoteAbort(const EmbeddedTransaction& attempt, const RangeLock* lock,
                                   steady_clock::duration took) {
    constexpr int kLocksBeforeWidening = 3;
    constexpr milliseconds kLongestPause(50);
    defeats_itself_ |= lock != nullptr && lock->broken_by_holder();
    ++count_;
    longest_ = std::max(longest_, took);
    if (!attempt.lost_to_writers() || (lock != nullptr && lock->broken_by_holder())) {
      // The cause may never go away, so others get at least as much time as this one takes.
      keys_.Clear();
      locks_ = 0;
      if (lock == nullptr && count_ < kOptimisticAttempts) return {};
      pause_ = std::min<steady_clock::duration>(2 * pause_, kLongestPause);
      return std::max(took, pause_);
    }
    const KeySet& read = attempt.keys_read();
    if (!NeedsLock() || (lock != nullptr && lock->keys().Covers(read))) return {};
    if (++locks_ <= kLocksBeforeWidening) {
      keys_.Add(read);
    } else {
      read.ForEach(
          [this](TableId table, const KeyRange& /*range*/) { keys_.Add(table, KeyRange()); });
    }
    return {};
  }

  // Null while the next attempt should do without.
  std::shared_ptr<RangeLock> MakeLock(SteadyTime age) const {
    // The function may pause between its calls for as long as it took in all before. Beyond that it
    // is probably stuck.
    constexpr steady_clock::duration kLeastPatience = milliseconds(250);
    constexpr steady_clock::duration kMostPatience = std::chrono::seconds(10);
    if (keys_.empty()) return nullptr;
    return std::make_shared<RangeLock>(keys_, age,
                                       std::clamp(2 * longest_, kLeastPatience, kMostPatience));
  }

 private:
  static constexpr int kOptimisticAttempts = 8;

  bool NeedsLock() const {
    constexpr milliseconds kLongAttempt(10);
    return count_ >= kOptimisticAttempts || longest_ >= kLongAttempt;
  }

  int count_ = 0;
  int locks_ = 0;  // How often keys_ has grown.
  steady_clock::duration longest_{0};
  steady_clock::duration pause_ = std::chrono::microseconds(500);
  bool defeats_itself_ = false;
  KeySet keys_;
};

}  // namespace

absl::StatusOr<Transaction> BeginTransaction(SharedParts parts) {
  auto transaction = std::make_shared<EmbeddedTransaction>(std::move(parts));
  WT_RETURN_IF_ERROR(transaction->Begin());
  return Access::MakeHandle<Transaction>(std::move(transaction));
}

absl::Status RunTransaction(const SharedParts& parts,
                            const std::function<absl::Status(Transaction&)>& function,
                            const TransactionOptions& options) {
  // So that the deadline cannot overflow.
  constexpr milliseconds kLongestTimeout = std::chrono::years(100);
  if (options.stop.stop_requested())
    return absl::CancelledError("the transaction was stopped before its first attempt");
  const SteadyTime age = steady_clock::now();
  const SteadyTime deadline =
      age + std::clamp(options.timeout.value_or(kLongestTimeout), {}, kLongestTimeout);

  Attempts attempts;
  for (SteadyTime started = age;; started = steady_clock::now()) {
    const std::shared_ptr<RangeLock> lock = attempts.MakeLock(age);
    const auto attempt = std::make_shared<EmbeddedTransaction>(parts);
    attempt->age = age;
    attempt->lock = lock;
    attempt->deadline = deadline;
    attempt->stop = options.stop;
    attempt->ReserveCommit();
    WT_RETURN_IF_ERROR(attempt->Begin());
    auto handle = Access::MakeHandle<Transaction>(attempt);
    absl::Status status = function(handle);
    const steady_clock::duration took = steady_clock::now() - started;
    // A function that ignored an Aborted may lack a write, so it must not commit.
    if (status.ok() && !attempt->aborted()) status = attempt->CommitAttempt({.sync = options.sync});
    if (!attempt->aborted()) return status;
    attempt->Rollback();
    if (status.ok()) status = absl::AbortedError("a table was created after it began");

    if (const auto pause = attempts.NoteAbort(*attempt, lock.get(), took); pause.count() > 0)
      SleepUntil(std::min(deadline, steady_clock::now() + pause), options.stop);
    if (options.stop.stop_requested())
      return attempts.GiveUp(absl::StatusCode::kCancelled, "was stopped", status);
    if (steady_clock::now() >= deadline)
      return attempts.GiveUp(absl::StatusCode::kDeadlineExceeded, "timed out", status);
  }
}

}  // namespace widetable::internal
