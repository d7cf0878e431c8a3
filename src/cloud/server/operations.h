#ifndef WIDETABLE_CLOUD_SERVER_OPERATIONS_H_
#define WIDETABLE_CLOUD_SERVER_OPERATIONS_H_

#include <condition_variable>
#include <functional>
#include <list>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cloud/server/policy.h"
#include "cloud/wire/messages.h"
#include "common/base/mutex.h"

namespace widetable::server {

// Work that may outlast the call that asks for it, as google.longrunning has it. The results are
// kept in memory only. Thread-safe.
class Operations {
 public:
  using Result = absl::StatusOr<wire::v2::Status::Any>;
  using Work = std::function<Result(const std::stop_token&)>;

  static wire::v2::Status::Any Pack(const wire::admin::Table& table);
  static wire::v2::Status::Any Pack(const wire::admin::Backup& backup);
  // The metadata of an operation of `method`, such as "CreateBackup", on the resource `name`.
  static wire::v2::Status::Any Metadata(const std::string& method, const std::string& name);

  // Runs `work` on a thread of its own. If that ends within a moment, the operation is done, and
  // if it has failed by then, this is its error.
  absl::StatusOr<wire::admin::Operation> Start(const Principal& owner,
                                               wire::v2::Status::Any metadata, Work work);
  // For work that the call has done itself.
  wire::admin::Operation AddDone(const Principal& owner, wire::v2::Status::Any metadata,
                                 wire::v2::Status::Any response);
  absl::StatusOr<wire::admin::Operation> Get(const Principal& owner, std::string_view name);

  // Asks all work to stop, and waits for it.
  void Stop();
  ~Operations() { Stop(); }

 private:
  struct Entry {
    const Principal* owner = nullptr;
    wire::admin::Operation state;
    std::jthread thread;
  };

  absl::StatusOr<wire::admin::Operation> Find(const Principal& owner, std::string_view name) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ForgetOldest() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  internal::Mutex mutex_;
  internal::CondVar ended_;
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);  // Oldest first.
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_OPERATIONS_H_
