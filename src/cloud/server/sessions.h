#ifndef WIDETABLE_CLOUD_SERVER_SESSIONS_H_
#define WIDETABLE_CLOUD_SERVER_SESSIONS_H_

#include <map>
#include <memory>
#include <optional>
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
  // For the transaction, its readers, and the savepoints.
  internal::Mutex mutex;
  std::optional<Transaction> transaction;
  // The place before each of its writes.
  std::vector<Savepoint> savepoints;
};

// Thread-safe.
class Sessions {
 public:
  explicit Sessions(Clock::duration idle_timeout) : idle_timeout_(idle_timeout) {}

  // Returns its id.
  absl::StatusOr<std::string> Add(const Principal& owner, std::shared_ptr<Session> session);
  // Aborted if `owner` has no such session.
  absl::StatusOr<std::shared_ptr<Session>> Find(const Principal& owner, std::string_view id);
  void Remove(std::string_view id);

  // Ends those that no call has used for the timeout.
  void EndIdle();
  void EndAll();

 private:
  struct Entry {
    const Principal* owner = nullptr;
    std::shared_ptr<Session> session;
    Clock::time_point used;
  };

  const Clock::duration idle_timeout_;
  internal::Mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_SESSIONS_H_
