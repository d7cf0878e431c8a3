#include "cloud/remote/table_ref.h"

#include <chrono>

#include "cloud/wire/messages.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"

namespace widetable::remote {

absl::StatusOr<std::shared_ptr<Session>> Session::Begin(std::shared_ptr<Client> client,
                                                        bool transaction) {
  native::SessionRequest request;
  request.set_transaction(transaction);
  WT_ASSIGN_OR_RETURN(
      const native::Session begun,
      client->Ask<native::Session>(Rpc::Native("BeginSession"), Effect::kRead, request));
  return std::make_shared<Session>(std::move(client), begun.id());
}

absl::Status Session::CheckOpen() const {
  return ended_ ? internal::FailedPrecondition("the transaction has ended") : client_->CheckOpen();
}

absl::Status Session::RollBackTo(std::uint64_t writes) {
  native::SessionRequest request;
  request.set_writes(writes);
  absl::Status status =
      client_->Ask<native::Nothing>(Method("RollBack"), Effect::kRead, request).status();
  Note(status);
  return status;
}

absl::Status Session::Commit(std::uint64_t writes, bool sync) {
  WT_RETURN_IF_ERROR(CheckOpen());
  ended_ = true;
  native::SessionRequest request;
  request.set_commit(true);
  request.set_writes(writes);
  request.set_sync(sync);
  return client_->Ask<native::Nothing>(Method("EndSession"), Effect::kSingleWrite, request)
      .status();
}

void Session::Abandon() noexcept {
  if (ended_.exchange(true)) return;
  internal::IgnoreOutOfMemory([this] {
    Rpc rpc = Method("EndSession");
    rpc.timeout = std::chrono::seconds(1);
    client_->Ask<native::Nothing>(rpc, Effect::kSingleWrite, native::SessionRequest())
        .IgnoreError();
  });
}

}  // namespace widetable::remote
