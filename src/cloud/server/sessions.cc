#include "cloud/server/sessions.h"

#include <algorithm>
#include <utility>

#include "cloud/server/overload.h"
#include "cloud/wire/random_id.h"

namespace widetable::server {

absl::StatusOr<std::string> Sessions::Add(const Principal& owner,
                                          std::shared_ptr<Session> session) {
  constexpr ptrdiff_t kMostOfOneOwner = 1000;
  std::string id = wire::RandomId();
  const internal::MutexLock lock(mutex_);
  if (std::ranges::count(entries_, &owner, [](const auto& entry) { return entry.second.owner; }) >=
      kMostOfOneOwner)
    return Overloaded("the server has too many snapshots and transactions open");
  entries_[id] = {&owner, std::move(session), Clock::now()};
  return id;
}

absl::StatusOr<std::shared_ptr<Session>> Sessions::Find(const Principal& owner,
                                                        std::string_view id) {
  const internal::MutexLock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.owner != &owner) {
    return absl::AbortedError(
        "the server has ended the snapshot or transaction, because it was unused for too long or "
        "the server has restarted");
  }
  found->second.used = Clock::now();
  return found->second.session;
}

absl::Status Sessions::Charge(std::string_view id, size_t bytes) {
  // So little cannot add up to much, and is not worth a look at all the others.
  constexpr size_t kAlwaysAllowed = 16 << 10;
  const internal::MutexLock lock(mutex_);
  const auto own = entries_.find(id);
  if (own == entries_.end()) return absl::OkStatus();
  if (own->second.bytes + bytes > kAlwaysAllowed) {
    size_t total = bytes;
    size_t largest = 0;
    for (const auto& [other, entry] : entries_) {
      total += entry.bytes;
      largest = std::max(largest, entry.bytes);
    }
    if (total > memory_budget_ && own->second.bytes < largest)
      return Overloaded("the server's open transactions take all of its memory");
  }
  own->second.bytes += bytes;
  return absl::OkStatus();
}

void Sessions::Remove(std::string_view id) {
  const internal::MutexLock lock(mutex_);
  if (const auto found = entries_.find(id); found != entries_.end()) entries_.erase(found);
}

void Sessions::EndIdle() {
  const Clock::time_point now = Clock::now();
  const internal::MutexLock lock(mutex_);
  for (auto& [id, entry] : entries_) {
    if (entry.session.use_count() > 1) entry.used = now;
  }
  std::erase_if(entries_,
                [&](const auto& entry) { return now - entry.second.used > idle_timeout_; });
}

void Sessions::EndAll() {
  const internal::MutexLock lock(mutex_);
  entries_.clear();
}

}  // namespace widetable::server
