#ifndef WIDETABLE_CLOUD_SERVER_CALL_H_
#define WIDETABLE_CLOUD_SERVER_CALL_H_

#include <grpcpp/completion_queue.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/support/byte_buffer.h>

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "cloud/server/clock.h"
#include "common/base/mutex.h"

namespace widetable::server {

// One call from a client: a request, any number of responses, and a status.
//
// It uses gRPC's asynchronous API, because a synchronous write can be interrupted only by resetting
// the stream in the middle of a message, which Google's Go client reports as INTERNAL. Here the
// handler of a stalled scan can return and free what it holds, while the response that was on its
// way and a status stay queued for the client.
//
// It is thread-safe, but only one thread at a time may receive, send and finish. It keeps itself
// alive while an operation is in flight, and it must be finished.
class Call : public std::enable_shared_from_this<Call> {
 public:
  // Told whether an operation succeeded, on a thread that polls the completion queue.
  using Callback = std::function<void(bool)>;

  // How the client is keeping up with the responses.
  struct Backlog {
    // Of the response that is on its way, and of one that is queued behind it.
    size_t bytes = 0;
    // How long the client has left them untaken.
    Clock::duration age = {};
    // Whether the handler is waiting in Send, and how long it has done so over the whole call.
    bool blocks_handler = false;
    Clock::duration total_wait = {};
    bool finished = false;
  };

  // Waits for a client to start this call. It fails if the server shuts down first.
  void Accept(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue,
              Callback done);
  // Runs the callback for a tag from the completion queue.
  static void Complete(void* tag, bool ok);

  const std::string& method() const { return context_.method(); }
  // The same for all calls of a connection.
  std::string peer() const { return context_.peer(); }
  // Empty if there is none.
  std::string_view Header(const char* name) const;

  // Until this is called, flow control keeps all but the start of the request with the client.
  void Receive(Callback done);
  grpc::ByteBuffer& request() { return request_; }

  // Waits until the client has taken the response before this one. Returns false if the call has
  // been stopped.
  bool Send(const grpc::ByteBuffer& response);
  // Waits until the client has taken every response. Returns false if the call has been stopped.
  bool Flush();
  // Queues `last`, if it is valid, and the status. It does not wait. Cancelled goes out as the
  // reason for the stop, since some clients take a CANCELLED that they did not cause for success.
  void Finish(const absl::Status& status, const grpc::ByteBuffer& last = {},
              std::function<void()> sent = nullptr);

  // Asks the handler to return. The call then ends with Unavailable and this text, which must be a
  // literal. A call also stops when its client cancels it or its deadline passes.
  void Stop(const char* reason);
  std::stop_token stop_token() const { return stop_.get_token(); }
  // Drops the backlog and ends the call with Unavailable at once, perhaps within a message.
  void Abort();

  Backlog GetBacklog(Clock::time_point now) const;

 private:
  void* Prepare(Callback& slot, Callback done);
  bool AwaitIdle() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void OnWritten(bool ok);
  // Nothing changes status_ or last_ once the call is finished, so this takes no lock.
  void SendStatus() ABSL_NO_THREAD_SAFETY_ANALYSIS;

  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  grpc::ByteBuffer request_;
  std::stop_source stop_;
  // The tags of the operations, each of which holds a reference to the call while it is in flight.
  Callback accepted_, ended_, received_, written_, finished_;

  mutable internal::Mutex mutex_;
  std::condition_variable_any idle_;
  const char* stop_reason_ ABSL_GUARDED_BY(mutex_) = "the call was stopped";
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  size_t backlog_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  Clock::time_point backlog_since_ ABSL_GUARDED_BY(mutex_);
  std::optional<Clock::time_point> waiting_since_ ABSL_GUARDED_BY(mutex_);
  Clock::duration total_wait_ ABSL_GUARDED_BY(mutex_) = {};
  // From Finish. They go out once no write is in flight.
  std::optional<grpc::Status> status_ ABSL_GUARDED_BY(mutex_);
  grpc::ByteBuffer last_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_CALL_H_
