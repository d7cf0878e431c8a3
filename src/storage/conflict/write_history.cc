#include "storage/conflict/write_history.h"

#include <algorithm>
#include <new>
#include <ranges>
#include <utility>

#include "common/base/coding.h"

namespace widetable::internal {

void WriteHistory::Watcher::Stop() {
  WriteHistory* const history = std::exchange(history_, nullptr);
  if (history == nullptr) return;
  const MutexLock lock(history->lock_);
  Watcher* const last = history->watchers_.back();
  last->position_ = position_;
  history->watchers_[position_] = last;
  history->watchers_.pop_back();
}

WriteHistory::~WriteHistory() { Free(kLastSequence); }

bool WriteHistory::TryWatch(Watcher& watcher) {
  const MutexLock lock(lock_);
  if (!recording_ || clock_.published() < complete_after_) return false;
  Enroll(watcher);
  return true;
}

void WriteHistory::Watch(Watcher& watcher) {
  const Sequence last = clock_.last();
  const MutexLock lock(lock_);
  Enroll(watcher);
  if (!std::exchange(recording_, true)) complete_after_ = last;
}

void WriteHistory::Enroll(Watcher& watcher) {
  watchers_.push_back(&watcher);
  watcher.history_ = this;
  watcher.position_ = watchers_.size() - 1;
  watcher.published_ = clock_.published();
  watcher.overtaken_ = false;
}

void WriteHistory::Add(Sequence commit, TableId table, std::string_view key) noexcept {
  Append({commit, table, static_cast<uint16_t>(key.size()), kSingleKey}, key, {});
}

void WriteHistory::Add(Sequence commit, TableId table, const KeyRange& range) noexcept {
  const KeyRange keys = range.Shortened();
  const std::string_view end = keys.end.value_or("");
  Append(
      {commit, table, static_cast<uint16_t>(keys.start.size()), static_cast<uint16_t>(end.size())},
      keys.start, end);
}

void WriteHistory::Append(const Trailer& trailer, std::string_view start,
                          std::string_view end) noexcept {
  const size_t size = start.size() + end.size() + sizeof(Trailer);
  if (blocks_.empty() || blocks_.back().writes.size() + size > kBlockBytes) [[unlikely]] {
    Trim();
    if (!recording_) return;
    try {
      AddBlock();
    } catch (const std::bad_alloc&) {
      return ForgetThrough(trailer.commit);
    }
  }
  Block& block = blocks_.back();
  block.writes.append(start).append(end).append(reinterpret_cast<const char*>(&trailer),
                                                sizeof(Trailer));
  block.last = trailer.commit;
}

void WriteHistory::AddBlock() {
  // So few are not worth counting, and they let short transactions work even without a cache.
  constexpr size_t kFreeBlocks = 4;
  Block block;
  block.writes.reserve(kBlockBytes);
  block.last = kLastSequence;
  blocks_.push_back(std::move(block));
  while (blocks_.size() > kFreeBlocks) {
    blocks_.back().reserved =
        blocks_.size() * kBlockBytes <= limit_bytes_ &&
        cache_.TryReserve(kBlockBytes, cache_.capacity() - cache_.capacity() / 4);
    if (blocks_.back().reserved) return;
    ForgetThrough(blocks_.front().last);
  }
}

std::optional<WriteHistory::Conflict> WriteHistory::FindAfter(Sequence snapshot,
                                                              const KeySet& keys) const {
  for (const Block& block : std::views::reverse(blocks_)) {
    for (const char* at = block.writes.data() + block.writes.size(); at != block.writes.data();) {
      const auto write = LoadFixed<Trailer>(at -= sizeof(Trailer));
      if (write.commit <= snapshot) return std::nullopt;
      const bool single = write.end_size == kSingleKey;
      KeyRange range;
      if (!single && write.end_size > 0) range.end.emplace(at -= write.end_size, write.end_size);
      range.start = {at -= write.start_size, write.start_size};
      if (single ? keys.Contains(write.table, range.start) : keys.Overlaps(write.table, range))
        return Conflict{write.table, range.start};
    }
  }
  return std::nullopt;
}

void WriteHistory::Trim() {
  if (!recording_) return;
  MutexLock lock(lock_);
  Sequence unneeded = clock_.published();
  bool watched = false;
  for (const Watcher* watcher : watchers_) {
    // The history is of no use to one that it has overtaken, such as a forgotten transaction.
    if (watcher->overtaken_) continue;
    unneeded = std::min(unneeded, watcher->published_);
    watched = true;
  }
  recording_ = watched;
  lock.Unlock();
  Free(watched ? unneeded : kLastSequence);
}

void WriteHistory::ForgetThrough(Sequence commit) {
  {
    const MutexLock lock(lock_);
    complete_after_ = std::max(complete_after_, commit);
    for (Watcher* watcher : watchers_) watcher->overtaken_ |= watcher->published_ < commit;
  }
  Free(commit);
}

void WriteHistory::Free(Sequence through) {
  for (; !blocks_.empty() && blocks_.front().last <= through; blocks_.pop_front()) {
    if (blocks_.front().reserved) cache_.Unreserve(kBlockBytes);
  }
}

}  // namespace widetable::internal
