#ifndef WIDETABLE_CLOUD_SERVER_DISPATCHER_H_
#define WIDETABLE_CLOUD_SERVER_DISPATCHER_H_

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <stop_token>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "cloud/server/call.h"
#include "cloud/server/eviction.h"
#include "cloud/server/memory_limits.h"
#include "cloud/server/memory_pool.h"
#include "cloud/server/methods.h"
#include "cloud/server/metrics.h"
#include "cloud/server/served.h"
#include "cloud/server/upload_queue.h"
#include "common/base/mutex.h"
#include "widetable/server.h"

namespace widetable::server {

// Takes each call from its headers to its status: checks its token, receives its request, finds it
// a thread and memory, and runs its method. It ends the scans that hold what others need.
// Thread-safe. It must outlast its calls.
class Dispatcher {
 public:
  // `reserve_threads` is as Transport::ReserveThreads. `services` must outlast this.
  Dispatcher(Services& services, ServerOptions options,
             std::function<bool(size_t)> reserve_threads);

  void Dispatch(std::shared_ptr<Call> call);
  const CallMetrics& metrics() const { return metrics_; }

  // Refuses new calls, waits until `deadline` for those in progress, and stops the rest. When it
  // returns, no method is running and none will.
  void Drain(Clock::time_point deadline);

 private:
  class ActiveCall;
  using ActiveCalls = std::vector<std::shared_ptr<ActiveCall>>;

  void Refuse(Call& call, const Method* method, const absl::Status& status);
  void Receive(const std::shared_ptr<ActiveCall>& active, std::shared_ptr<UploadQueue::Turn> turn);
  void Handle(ActiveCall& active, bool received, UploadQueue::Turn* turn);
  absl::Status Admit(ActiveCall& active);
  absl::Status Run(ActiveCall& active, grpc::ByteBuffer& last);

  void Supervise(const std::stop_token& stop);
  // Returns whether several scans are waiting for their clients.
  bool Evict();
  static std::vector<CallState> StatesOf(const ActiveCalls& calls);

  Services& services_;
  const ServerOptions options_;
  const MemoryLimits limits_;
  const std::function<bool(size_t)> reserve_threads_;
  UploadQueue uploads_;
  MemoryPool request_memory_;
  MemoryPool value_memory_;
  CallMetrics metrics_;

  internal::Mutex mutex_;  // It comes before the mutexes of calls and pools.
  internal::CondVar call_ended_;
  // Until their statuses are sent. Oldest first.
  std::list<std::shared_ptr<ActiveCall>> calls_ ABSL_GUARDED_BY(mutex_);
  size_t running_ ABSL_GUARDED_BY(mutex_) = 0;  // Those that have a thread.
  // The running calls that count against the limit. A displaced scan does not, or each call that
  // came before it had returned would displace another.
  size_t counted_calls_ ABSL_GUARDED_BY(mutex_) = 0;
  bool draining_ ABSL_GUARDED_BY(mutex_) = false;

  std::jthread supervisor_;  // Last, so that it ends first.
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_DISPATCHER_H_
