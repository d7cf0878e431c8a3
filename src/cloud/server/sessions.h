#ifndef WIDETABLE_CLOUD_SERVER_SESSIONS_H_
#define WIDETABLE_CLOUD_SERVER_SESSIONS_H_

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cloud/server/clock.h"
#include "cloud/server/policy.h"
#include "common/base/mutex.h"
#include "widetable/database.h"
#include "widetable/transaction.h"

namespace widetable::server {

// A snapshot or a transaction that a client uses over several calls.
struct Session {
  // One of the two is set, for as long as the session lasts.
  std::optional<Snapshot> snapshot;
  // The tables that were still being restored when it began, and that it would see as empty.
  std::set<std::string, std::less<>> incomplete_tables;
  // For the transaction, its readers, and the savepoints.
  internal::Mutex mutex;
  std::optional<Transaction> transaction;
  // The place before each of its writes.
  std::vector<Savepoint> savepoints;
};

// Thread-safe.
class Sessions {
 public:
  Sessions(Clock::duration idle_timeout, size_t memory_budget)
      : idle_timeout_(idle_timeout), memory_budget_(memory_budget) {}

  // Returns its id.
  absl::StatusOr<std::string> Add(const Principal& owner, std::shared_ptr<Session> session);
  // Aborted if `owner` has no such session.
  absl::StatusOr<std::shared_ptr<Session>> Find(const Principal& owner, std::string_view id);
  // Counts a request of a transaction, which may keep all of its bytes. Once the transactions hold
  // more than the budget, only the largest may grow, so that one of them can always finish.
  absl::Status Charge(std::string_view id, size_t bytes);
  void Remove(std::string_view id);

  // Ends those that no call has used for the timeout.
  void EndIdle();
  void EndAll();

 private:
  struct Entry {
    const Principal* owner = nullptr;
    std::shared_ptr<Session> session;
    Clock::time_point used;
    size_t bytes = 0;
  };

  const Clock::duration idle_timeout_;
  const size_t memory_budget_;
  internal::Mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_SESSIONS_H_
