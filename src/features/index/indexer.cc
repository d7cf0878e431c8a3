#include <algorithm>
#include <chrono>
#include <memory>
#include <stop_token>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/api/backend.h"
#include "common/base/mutex.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "features/index/storage.h"
#include "features/index/upkeep.h"
#include "widetable/changes.h"
#include "widetable/index.h"
#include "widetable/schema.h"
#include "widetable/table.h"

namespace widetable {
namespace {

using std::chrono::milliseconds;

// The pauses between attempts. Even after a success there is a short one, so that a busy table's
// change records are processed in batches.
constexpr milliseconds kShortestPause{1};
constexpr milliseconds kLongestPause = std::chrono::seconds(5);

constexpr milliseconds kLongestRest = std::chrono::minutes(1);

// Returns when the table has changed since `position`, or in any case well before `position` leaves
// the stream's retention. An error from the reader only ends the wait, because the next CatchUp
// will repair or report it.
absl::Status AwaitChange(const internal::OpenIndex& index, const ChangeToken& position,
                         const std::stop_token& stop) {
  WT_ASSIGN_OR_RETURN(const Table table, index.database.OpenTable(index.declaration.schema.table));
  WT_ASSIGN_OR_RETURN(const TableSchema schema, table.GetSchema());
  const auto retention = schema.change_stream.value_or(ChangeStream()).retention;
  const milliseconds rest =
      std::clamp(std::chrono::ceil<milliseconds>(retention / 4), milliseconds(1), kLongestRest);
  ChangeReader changes =
      table.ReadChanges({.start = position, .heartbeat_interval = rest, .stop = stop});
  // The first heartbeat comes at once.
  ChangeReader::Iterator next = changes.begin();
  if (next->ok() && (*next)->kind == ChangeRecord::Kind::kHeartbeat) ++next;
  return absl::OkStatus();
}

}  // namespace

class Indexer::Worker {
 public:
  explicit Worker(std::shared_ptr<const internal::OpenIndex> index)
      : index_(std::move(index)), thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  absl::Status status() const {
    const internal::MutexLock lock(mutex_);
    return status_;
  }

 private:
  void Run(const std::stop_token& stop) {
    if (internal::Access::BackendOf(index_->database).index_service() != nullptr) {
      const internal::MutexLock lock(mutex_);
      status_ =
          absl::UnimplementedError("an Indexer must run in the process that has the database open");
      return;
    }
    for (milliseconds pause = kShortestPause; !stop.stop_requested();) {
      const bool worked = Attempt(stop).ok();
      if (worked && !index_->schema().asynchronous) return;
      pause = worked ? kShortestPause : std::min(2 * pause, kLongestPause);
      internal::SleepUntil(std::chrono::steady_clock::now() + pause, stop);
    }
  }

  absl::Status Attempt(const std::stop_token& stop) {
    const absl::StatusOr<ChangeToken> position =
        internal::CatchOutOfMemory([&] { return internal::CatchUp(*index_, {.stop = stop}); });
    {
      const internal::MutexLock lock(mutex_);
      status_ = position.status();
    }
    if (!position.ok() || !index_->schema().asynchronous) return position.status();
    return internal::CatchOutOfMemory([&] { return AwaitChange(*index_, *position, stop); });
  }

  const std::shared_ptr<const internal::OpenIndex> index_;
  mutable internal::Mutex mutex_;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);

  std::jthread thread_;  // Last, so that it is stopped first.
};

Indexer::Indexer(const Index& index) : worker_(std::make_unique<Worker>(index.index_)) {}
Indexer::Indexer(Indexer&& other) noexcept = default;
Indexer& Indexer::operator=(Indexer&& other) noexcept = default;
Indexer::~Indexer() = default;

absl::Status Indexer::status() const {
  return worker_ != nullptr ? worker_->status()
                            : absl::CancelledError("the Indexer was moved from");
}

}  // namespace widetable
