#include "cloud/server/operations.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "cloud/server/clock.h"
#include "cloud/server/overload.h"
#include "cloud/wire/random_id.h"
#include "cloud/wire/status.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"

namespace widetable::server {
namespace {

wire::v2::Status::Any PackAs(const std::string& type,
                             const google::protobuf::MessageLite& message) {
  wire::v2::Status::Any any;
  any.set_type_url("type.googleapis.com/google.bigtable.admin.v2." + type);
  any.set_value(message.SerializeAsString());
  return any;
}

}  // namespace

wire::v2::Status::Any Operations::Pack(const wire::admin::Table& table) {
  return PackAs("Table", table);
}
wire::v2::Status::Any Operations::Pack(const wire::admin::Backup& backup) {
  return PackAs("Backup", backup);
}

// Each method has its own message, and in all of them the name is the first field.
wire::v2::Status::Any Operations::Metadata(const std::string& method, const std::string& name) {
  wire::admin::NamedRequest named;
  named.set_name(name);
  return PackAs(method + "Metadata", named);
}

absl::StatusOr<wire::admin::Operation> Operations::Start(const Principal& owner,
                                                         wire::v2::Status::Any metadata,
                                                         Work work) {
  constexpr ptrdiff_t kMostRunning = 8;
  const auto is_done = [](const Entry& entry) { return entry.state.done(); };
  const std::string name = "operations/" + wire::RandomId();
  const Clock::time_point patience = Clock::now() + std::chrono::seconds(1);
  const internal::MutexLock lock(mutex_);
  if (std::ranges::count_if(entries_, std::not_fn(is_done)) >= kMostRunning)
    return Overloaded("the server is running its limit of long operations");
  ForgetOldest();

  // It joins the others only once it has a thread.
  std::list<Entry> added(1);
  Entry& entry = added.front();
  entry.owner = &owner;
  entry.state.set_name(name);
  *entry.state.mutable_metadata() = std::move(metadata);
  entry.thread = std::jthread([this, &entry, work = std::move(work)](const std::stop_token& stop) {
    Result result = internal::CatchOutOfMemory([&] { return work(stop); });
    const internal::MutexLock ending(mutex_);
    internal::IgnoreOutOfMemory([&] {
      if (result.ok()) {
        *entry.state.mutable_response() = *std::move(result);
      } else {
        wire::ToWire(result.status(), *entry.state.mutable_error());
      }
    });
    entry.state.set_done(true);
    ended_.NotifyAll();
  });
  entries_.splice(entries_.end(), added);
  // The entry is looked up anew after each wait, since it may be forgotten once it is done.
  const auto state = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return Find(owner, name); };
  while (state().ok() && !state()->done() && ended_.WaitUntil(mutex_, patience)) {
  }
  WT_ASSIGN_OR_RETURN(wire::admin::Operation operation, state());
  WT_RETURN_IF_ERROR(wire::FromWire(operation.error()));
  return operation;
}

wire::admin::Operation Operations::AddDone(const Principal& owner, wire::v2::Status::Any metadata,
                                           wire::v2::Status::Any response) {
  wire::admin::Operation state;
  state.set_name("operations/" + wire::RandomId());
  state.set_done(true);
  *state.mutable_metadata() = std::move(metadata);
  *state.mutable_response() = std::move(response);
  const internal::MutexLock lock(mutex_);
  ForgetOldest();
  entries_.push_back({&owner, state, {}});
  return state;
}

void Operations::ForgetOldest() {
  constexpr size_t kMostKept = 1000;
  for (Entry& entry : entries_) {
    if (entry.state.done() && entry.thread.joinable()) entry.thread.join();
  }
  if (entries_.size() >= kMostKept)
    entries_.erase(
        std::ranges::find_if(entries_, [](const Entry& entry) { return entry.state.done(); }));
}

absl::StatusOr<wire::admin::Operation> Operations::Get(const Principal& owner,
                                                       std::string_view name) {
  const internal::MutexLock lock(mutex_);
  return Find(owner, name);
}

absl::StatusOr<wire::admin::Operation> Operations::Find(const Principal& owner,
                                                        std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.owner == &owner && entry.state.name() == name) return entry.state;
  }
  return internal::NotFound("there is no operation %s; the server forgets them when it restarts",
                            internal::Quote(name));
}

void Operations::Stop() {
  std::list<Entry> ending;
  {
    const internal::MutexLock lock(mutex_);
    ending.swap(entries_);
  }
  for (Entry& entry : ending) entry.thread.request_stop();
}

}  // namespace widetable::server
