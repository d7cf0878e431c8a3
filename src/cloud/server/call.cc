#include "cloud/server/call.h"

#include <grpc/grpc.h>

#include <utility>

#include "cloud/wire/status.h"
#include "common/base/mutex.h"

namespace widetable::server {

void* Call::Prepare(Callback& slot, Callback done) {
  slot = [self = shared_from_this(), done = std::move(done)](bool ok) { done(ok); };
  return &slot;
}

void Call::Complete(void* tag, bool ok) {
  std::exchange(*static_cast<Callback*>(tag), nullptr)(ok);
}

void Call::Accept(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue,
                  Callback done) {
  context_.AsyncNotifyWhenDone(Prepare(ended_, [this](bool /*ok*/) { stop_.request_stop(); }));
  void* const tag = Prepare(accepted_, [this, done = std::move(done)](bool ok) {
    if (!ok) ended_ = nullptr;  // gRPC does not report the end of a call that never began.
    done(ok);
  });
  service.RequestCall(&context_, &stream_, &queue, &queue, tag);
}

std::string_view Call::Header(const char* name) const {
  const auto found = context_.client_metadata().find(name);
  if (found == context_.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

void Call::Receive(Callback done) { stream_.Read(&request_, Prepare(received_, std::move(done))); }

bool Call::AwaitIdle() {
  if (writing_) {
    const Clock::time_point start = Clock::now();
    waiting_since_ = start;
    idle_.wait(mutex_, stop_.get_token(),
               [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !writing_; });
    waiting_since_.reset();
    total_wait_ += Clock::now() - start;
  }
  return !stop_.stop_requested();
}

bool Call::Send(const grpc::ByteBuffer& response) {
  {
    const internal::MutexLock lock(mutex_);
    if (!AwaitIdle()) return false;
    Prepare(written_, [this](bool ok) { OnWritten(ok); });
    writing_ = true;
    backlog_bytes_ = response.Length();
    backlog_since_ = Clock::now();
  }
  stream_.Write(response, &written_);
  return true;
}

bool Call::Flush() {
  const internal::MutexLock lock(mutex_);
  return AwaitIdle();
}

void Call::OnWritten(bool ok) {
  if (!ok) stop_.request_stop();
  bool finished = false;
  {
    const internal::MutexLock lock(mutex_);
    writing_ = false;
    finished = status_.has_value();
    backlog_bytes_ = last_.Length();
    backlog_since_ = Clock::now();
  }
  idle_.notify_all();
  if (finished) SendStatus();
}

void Call::Finish(const absl::Status& status, const grpc::ByteBuffer& last,
                  std::function<void()> sent) {
  Prepare(finished_, [sent = std::move(sent)](bool /*ok*/) {
    if (sent != nullptr) sent();
  });
  request_.Clear();
  {
    const internal::MutexLock lock(mutex_);
    status_ =
        wire::ToWire(absl::IsCancelled(status) ? absl::UnavailableError(stop_reason_) : status);
    last_ = last;
    backlog_bytes_ += last.Length();
    if (writing_) return;
    backlog_since_ = Clock::now();
  }
  SendStatus();
}

void Call::SendStatus() {
  const grpc::Status status = status_.value_or(grpc::Status());
  if (last_.Valid()) {
    stream_.WriteAndFinish(last_, {}, status, &finished_);
  } else {
    stream_.Finish(status, &finished_);
  }
}

void Call::Stop(const char* reason) {
  {
    const internal::MutexLock lock(mutex_);
    stop_reason_ = reason;
  }
  stop_.request_stop();
}

void Call::Abort() {
  // ServerContext::TryCancel would send CANCELLED.
  grpc_call_cancel_with_status(context_.c_call(), GRPC_STATUS_UNAVAILABLE,
                               "the client took no responses, and the server needed their room",
                               nullptr);
}

Call::Backlog Call::GetBacklog(Clock::time_point now) const {
  const internal::MutexLock lock(mutex_);
  return {.bytes = backlog_bytes_,
          .age = backlog_bytes_ > 0 ? now - backlog_since_ : Clock::duration(),
          .blocks_handler = waiting_since_.has_value(),
          .total_wait = total_wait_ + (now - waiting_since_.value_or(now)),
          .finished = status_.has_value()};
}

}  // namespace widetable::server
