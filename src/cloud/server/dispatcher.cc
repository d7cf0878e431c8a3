#include "cloud/server/dispatcher.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <exception>
#include <new>
#include <optional>
#include <utility>

#include "cloud/server/overload.h"
#include "cloud/wire/names.h"
#include "common/base/mutex.h"
#include "common/base/out_of_memory.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/value_memory.h"

namespace widetable::server {
namespace {

constexpr const char* kStopping = "the server is stopping";
constexpr const char* kStalled = "the scan waited too long for its client; resume it";
constexpr const char* kDisplaced = "the scan was waiting, and another call needed its thread";

// A scan holds a value as it was stored, as it was decompressed, and in a Row.
constexpr size_t kCopiesOfValue = 3;
// A write is held as a message, as a Mutation, packed for the commit, and in the log's buffer.
constexpr size_t kCopiesOfRequest = 4;
// A smaller request reserves nothing, so it never waits for a large one's memory.
constexpr size_t kLargeRequestBytes = size_t{64} << 10;

}  // namespace

class Dispatcher::ActiveCall final : public internal::ValueMemory {
 public:
  ActiveCall(std::shared_ptr<Call> started, const Method& called, const Principal& caller,
             MemoryPool& value_memory)
      : call(std::move(started)), method(called), principal(caller), values(value_memory) {}

  absl::Status Reserve(size_t value_bytes) override {
    const bool reserved = values.GrowTo(kCopiesOfValue * value_bytes, call->stop_token());
    return reserved ? absl::OkStatus() : internal::ReaderStopped();
  }
  void Release() override { values.Release(); }

  const std::shared_ptr<Call> call;
  const Method& method;
  const Principal& principal;
  const Clock::time_point start = Clock::now();
  MemoryPool::Reservation values;
  std::list<std::shared_ptr<ActiveCall>>::iterator place;
  bool counted = false;  // Whether it is in counted_calls_. Guarded by the dispatcher's mutex.
  // Statistics::flushes when it was first seen waiting. Only the supervisor uses it.
  std::optional<uint64_t> flushes_before;
};

Dispatcher::Dispatcher(Services& services, ServerOptions options,
                       std::function<bool(size_t)> reserve_threads)
    : services_(services),
      options_(std::move(options)),
      limits_(MemoryLimits::Divide(options_.memory_budget)),
      reserve_threads_(std::move(reserve_threads)),
      uploads_(limits_.uploads),
      request_memory_(limits_.request_bytes),
      value_memory_(limits_.value_bytes),
      supervisor_([this](const std::stop_token& stop) { Supervise(stop); }) {}

void Dispatcher::Dispatch(std::shared_ptr<Call> call) {
  const Method* method = FindMethod(call->method());
  const Principal* principal = services_.policy.Authenticate(call->Header("authorization"));
  if (principal == nullptr) {
    return Refuse(
        *call, method,
        absl::UnauthenticatedError(
            "this server needs one of its tokens, in the header \"authorization: Bearer TOKEN\""));
  }
  if (method == nullptr) return Refuse(*call, method, NoSuchMethod(call->method()));
  const auto active =
      std::make_shared<ActiveCall>(std::move(call), *method, *principal, value_memory_);
  {
    internal::MutexLock lock(mutex_);
    if (draining_) {
      lock.Unlock();
      return Refuse(*active->call, method, Overloaded(kStopping));
    }
    active->place = calls_.insert(calls_.end(), active);
  }
  if (method->kind != Method::Kind::kUpload) return Receive(active, nullptr);
  uploads_.Add([this, active](std::shared_ptr<UploadQueue::Turn> turn) {
    Receive(active, std::move(turn));
  });
}

void Dispatcher::Refuse(Call& call, const Method* method, const absl::Status& status) {
  metrics_.Count(method, status.code(), {});
  call.Finish(status);
}

void Dispatcher::Receive(const std::shared_ptr<ActiveCall>& active,
                         std::shared_ptr<UploadQueue::Turn> turn) {
  active->call->Receive([this, active, turn = std::move(turn)](bool received) {
    Handle(*active, received, turn.get());
  });
}

void Dispatcher::Handle(ActiveCall& active, bool received, UploadQueue::Turn* turn) {
  Call& call = *active.call;
  if (turn != nullptr) turn->MarkReceived();
  // If the request was too large, gRPC has already ended the call and said so.
  absl::Status status = received ? internal::CatchOutOfMemory([&] { return Admit(active); })
                                 : absl::InternalError("the call has no request");
  const bool admitted = status.ok();
  grpc::ByteBuffer last;
  {
    MemoryPool::Reservation memory(request_memory_);
    const size_t bytes = call.request().Length();
    if (admitted && bytes >= kLargeRequestBytes) {
      status = internal::CatchOutOfMemory([&] {
        return memory.GrowTo(kCopiesOfRequest * bytes, call.stop_token())
                   ? absl::OkStatus()
                   : internal::ReaderStopped();
      });
    }
    if (turn != nullptr) turn->End();
    if (status.ok()) status = Run(active, last);
    active.Release();
  }
  // The thread is given back first, or a client's next call could find none.
  if (admitted) {
    const internal::MutexLock lock(mutex_);
    --running_;
    if (std::exchange(active.counted, false)) --counted_calls_;
    if (draining_) call_ended_.NotifyAll();
  }
  metrics_.Count(&active.method, status.code(), Clock::now() - active.start);
  call.Finish(status, last, [this, place = active.place] {
    const internal::MutexLock lock(mutex_);
    calls_.erase(place);
    if (draining_) call_ended_.NotifyAll();
  });
}

absl::Status Dispatcher::Admit(ActiveCall& active) {
  const internal::MutexLock lock(mutex_);
  if (active.call->stop_token().stop_requested()) return internal::ReaderStopped();
  if (std::cmp_greater_equal(counted_calls_, options_.max_calls)) {
    const ActiveCalls calls(calls_.begin(), calls_.end());
    const std::optional<size_t> displaced = ScanToDisplace(StatesOf(calls));
    if (!displaced) {
      return Overloaded(
          internal::Sprintf("the server is running its limit of %d calls", options_.max_calls));
    }
    // The scan is waiting, so it returns at once, and the new call need not wait for that.
    calls[*displaced]->call->Stop(kDisplaced);
    if (std::exchange(calls[*displaced]->counted, false)) --counted_calls_;
  }
  if (!reserve_threads_(running_ + 1)) {
    return Overloaded("the server cannot start another thread");
  }
  ++running_;
  ++counted_calls_;
  active.counted = true;
  return absl::OkStatus();
}

absl::Status Dispatcher::Run(ActiveCall& active, grpc::ByteBuffer& last) {
  const Served served{
      services_,
      active.principal,
      active.call->Header(wire::kSessionHeader),
      active.call->Header(wire::kFeaturesHeader),
      active.call->Header(wire::kRoleHeader),
      {.sync = services_.write.sync || !active.call->Header(wire::kSyncHeader).empty()},
      active.call->request().Length(),
      active.call->stop_token(),
      active};
  try {
    WT_RETURN_IF_ERROR(served.CheckRole());
    return active.method.run(served, *active.call, last);
  } catch (const std::exception& error) {
    // As a rule it is a failed allocation. A write may have taken effect before it.
    last.Clear();
    return absl::UnknownError(internal::Sprintf("the call failed: %s", error.what()));
  }
}

void Dispatcher::Drain(Clock::time_point deadline) {
  // For the statuses of stopped calls to go out. Those of stalled clients never would.
  constexpr std::chrono::milliseconds kStatusTime(200);
  internal::MutexLock lock(mutex_);
  draining_ = true;
  const auto await_all = [this](Clock::time_point until) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    while (!calls_.empty() && call_ended_.WaitUntil(mutex_, until)) {
    }
  };
  for (const std::shared_ptr<ActiveCall>& active : calls_) {
    if (active->method.kind == Method::Kind::kEndless) active->call->Stop(kStopping);
  }
  await_all(deadline);
  for (const std::shared_ptr<ActiveCall>& active : calls_) active->call->Stop(kStopping);
  while (running_ > 0) call_ended_.Wait(mutex_);
  await_all(Clock::now() + kStatusTime);
}

// It ticks even when idle, because waking it would slow every point read.
void Dispatcher::Supervise(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kIdleTick(100);
  constexpr std::chrono::milliseconds kBusyTick(10);
  // Statistics take long in a large database, and must not take more than a tenth of a core.
  constexpr int kRestPerWork = 9;
  Clock::duration tick = kIdleTick;
  while (internal::SleepUntil(Clock::now() + tick, stop)) {
    try {
      const Clock::time_point start = Clock::now();
      const Clock::duration least = Evict() ? kBusyTick : kIdleTick;
      uploads_.Advance();
      services_.sessions.EndIdle();
      tick = std::max(least, kRestPerWork * (Clock::now() - start));
    } catch (const std::bad_alloc&) {
      continue;  // The next tick does the same work.
    }
  }
}

bool Dispatcher::Evict() {
  ActiveCalls calls;
  {
    const internal::MutexLock lock(mutex_);
    calls.assign(calls_.begin(), calls_.end());
  }
  std::vector<CallState> states = StatesOf(calls);
  MemoryPressure pressure{.value_memory_wanted = value_memory_.HasWaiters()};
  // One scan alone cannot pin more than its share.
  const bool several_wait = std::ranges::count_if(states, &CallState::waits_for_client) > 1;
  if (several_wait) {
    const Statistics statistics = services_.database.GetStatistics().value_or(Statistics());
    pressure.pinned_bytes = statistics.pinned_memory_bytes;
    for (size_t i = 0; i < calls.size(); ++i) {
      if (!states[i].waits_for_client) continue;
      std::optional<uint64_t>& before = calls[i]->flushes_before;
      if (!before) before = statistics.flushes;
      states[i].outlived_flush = statistics.flushes > *before;
    }
  }
  for (const size_t i : ScansToStop(states, pressure, limits_, options_.stall_timeout)) {
    calls[i]->call->Stop(kStalled);
  }
  for (const size_t i : CallsToAbort(states, limits_)) calls[i]->call->Abort();
  return several_wait;
}

std::vector<CallState> Dispatcher::StatesOf(const ActiveCalls& calls) {
  const Clock::time_point now = Clock::now();
  std::vector<CallState> states;
  states.reserve(calls.size());
  for (const std::shared_ptr<ActiveCall>& active : calls) {
    const Call::Backlog backlog = active->call->GetBacklog(now);
    CallState& state = states.emplace_back(CallState{
        .finished = backlog.finished, .backlog_bytes = backlog.bytes, .stalled_for = backlog.age});
    if (calls.size() >= kCallsPerConnection) state.peer = active->call->peer();
    if (active->call->stop_token().stop_requested()) continue;  // It is already leaving.
    state.waits_for_client = backlog.blocks_handler;
    state.resumable = active->method.kind != Method::Kind::kUpload;
    state.total_wait = backlog.total_wait;
    state.holds_value_memory = active->values.bytes() > 0;
    state.memory_wait = now - active->values.waiting_since().value_or(now);
  }
  return states;
}

}  // namespace widetable::server
