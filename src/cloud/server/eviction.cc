#include "cloud/server/eviction.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

namespace widetable::server {
namespace {

constexpr std::chrono::milliseconds kSlowAfter(200);
// A client that takes nothing for this long is not merely slow.
constexpr std::chrono::seconds kStalledAfter(1);

// A scan that waits has sent something, so its client gets further each time that it is ended. Not
// so within a large value, which would have to be sent again. There the client must have stalled.
bool IsWaitingScan(const CallState& call) {
  return call.resumable && call.waits_for_client &&
         (!call.holds_value_memory || call.stalled_for >= kStalledAfter);
}

bool IsSlowScan(const CallState& call) {
  return IsWaitingScan(call) && call.total_wait >= kSlowAfter;
}

// It has no time of grace, because a busy writer fills a memtable in tens of milliseconds.
bool MayPinMemtables(const CallState& call) { return IsWaitingScan(call) && call.outlived_flush; }

// Counts down to 0, and says whether it was above that.
bool TakeOne(size_t& count) { return std::exchange(count, count > 0 ? count - 1 : 0) > 0; }

}  // namespace

std::vector<size_t> ScansToStop(std::span<const CallState> calls, const MemoryPressure& pressure,
                                const MemoryLimits& limits,
                                std::chrono::milliseconds stall_timeout) {
  const auto slow = static_cast<size_t>(std::ranges::count_if(calls, IsSlowScan));
  size_t slow_to_stop = slow - std::min(slow, limits.waiting_scans);
  // Which scan pins what is not known, so the older half goes, again and again.
  const auto pinning = static_cast<size_t>(std::ranges::count_if(calls, MayPinMemtables));
  size_t pinning_to_stop = pressure.pinned_bytes > limits.pinned_bytes ? (pinning + 1) / 2 : 0;

  std::vector<size_t> chosen;
  for (size_t i = 0; i < calls.size(); ++i) {
    const CallState& call = calls[i];
    const bool one_too_many = IsSlowScan(call) && TakeOne(slow_to_stop);
    const bool pins_too_much = MayPinMemtables(call) && TakeOne(pinning_to_stop);
    const bool blocks_others =
        pressure.value_memory_wanted && call.holds_value_memory && IsWaitingScan(call);
    const bool timed_out = call.waits_for_client && call.stalled_for >= stall_timeout;
    if (one_too_many || pins_too_much || blocks_others || timed_out) chosen.push_back(i);
  }
  return chosen;
}

std::optional<size_t> ScanToDisplace(std::span<const CallState> calls) {
  const auto slow = std::ranges::find_if(calls, IsSlowScan);
  if (slow != calls.end()) return slow - calls.begin();
  // Of those that wait for memory, the newest loses least.
  for (size_t i = calls.size(); i-- > 0;) {
    if (calls[i].memory_wait >= kSlowAfter) return i;
  }
  return std::nullopt;
}

std::vector<size_t> CallsToAbort(std::span<const CallState> calls, const MemoryLimits& limits) {
  const auto is_abandoned = [](const CallState& call) {
    return call.finished && call.stalled_for >= kStalledAfter;
  };
  std::map<std::string_view, int> calls_by_peer;
  size_t abandoned = 0;
  size_t abandoned_bytes = 0;
  for (const CallState& call : calls) {
    ++calls_by_peer[call.peer];
    if (!is_abandoned(call)) continue;
    ++abandoned;
    abandoned_bytes += call.backlog_bytes;
  }

  std::vector<size_t> chosen;
  for (size_t i = 0; i < calls.size(); ++i) {
    const CallState& call = calls[i];
    if (!is_abandoned(call)) continue;
    // The last is kept whatever its size, so that one large answer can reach a slow client.
    const bool too_large = abandoned_bytes > limits.backlog_bytes && abandoned > 1;
    if (!too_large && calls_by_peer[call.peer] < kCallsPerConnection) continue;
    chosen.push_back(i);
    --calls_by_peer[call.peer];
    --abandoned;
    abandoned_bytes -= call.backlog_bytes;
  }
  return chosen;
}

}  // namespace widetable::server
