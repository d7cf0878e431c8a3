#include "cloud/remote/responses.h"

#include <stop_token>

#include "common/base/status.h"

namespace widetable::remote {

absl::StatusOr<bool> Responses::Next(absl::FunctionRef<const Message*()> request,
                                     Message& response) {
  const std::chrono::milliseconds timeout = table_.client->options().timeout;
  std::optional<Attempts> attempts;
  for (absl::Status failure;;) {
    WT_RETURN_IF_ERROR(table_.CheckOpen());
    if (rpc_.stop.stop_requested()) return internal::ReaderStopped();
    if (call_ == nullptr) {
      const Message* message = request();
      if (message == nullptr) return failure;
      WT_ASSIGN_OR_RETURN(
          call_, table_.client->Start(rpc_, *message, cookies_,
                                      attempts ? attempts->deadline() : Clock::now() + timeout,
                                      std::nullopt));
    }
    {
      const std::stop_callback cancel(rpc_.stop, [this] { call_->Cancel(); });
      if (call_->Read(response, Clock::now() + timeout + quiet_)) return true;
    }
    call_->TakeCookies(cookies_);
    failure = std::exchange(call_, nullptr)->status();
    if (failure.ok()) return false;
    if (rpc_.stop.stop_requested()) return internal::ReaderStopped();
    if (!attempts) attempts.emplace(timeout);
    if (!rpc_.MayRetryAfter(failure) || !attempts->AwaitNext(failure, rpc_.stop))
      return table_.Noted(failure);
  }
}

}  // namespace widetable::remote
