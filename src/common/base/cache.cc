#include "common/base/cache.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "common/base/ids.h"
#include "common/base/threads.h"

namespace widetable::internal {

// Holds a bucket's lock.
class Cache::Bucket {
 public:
  explicit Bucket(std::atomic<uintptr_t>& slot) : slot_(slot) {
    uintptr_t value = slot.load(std::memory_order_relaxed) & ~kLocked;
    // Prefetch the first item, so that its cache misses overlap each other and the wait for the
    // lock.
    Prefetch(value);
    for (Backoff backoff; !slot.compare_exchange_weak(
             value, value | kLocked, std::memory_order_acquire, std::memory_order_relaxed);) {
      value &= ~kLocked;
      backoff.Wait();
    }
    first = std::bit_cast<Item*>(value);
  }
  Bucket(const Bucket&) = delete;
  Bucket& operator=(const Bucket&) = delete;
  ~Bucket() { slot_.store(std::bit_cast<uintptr_t>(first), std::memory_order_release); }

  // For the first item of the bucket whose slot holds `value`.
  static void Prefetch(uintptr_t value) {
    value &= ~kLocked;
    for (size_t line = 0; value != 0 && line < kPrefetchedLines; ++line) {
      __builtin_prefetch(std::bit_cast<const char*>(value) + line * kCacheLineBytes);
    }
  }

  Item* Find(Key key) const {
    Item* item = first;
    while (item != nullptr && item->key_ != key) item = item->next_;
    return item;
  }

  Item* first = nullptr;

 private:
  static constexpr uintptr_t kLocked = 1;
  static constexpr size_t kPrefetchedLines = 5;

  std::atomic<uintptr_t>& slot_;
};

Cache::Cache(size_t capacity, size_t usual_charge)
    : capacity_(capacity),
      slots_(std::bit_ceil(std::min(capacity / usual_charge + 1, kMaxSlots))) {}

template <class Predicate>
void Cache::RemoveIf(std::atomic<uintptr_t>& slot, Predicate remove) {
  if (slot.load(std::memory_order_relaxed) == 0) return;
  Item* removed = nullptr;
  {
    Bucket bucket(slot);
    for (Item** link = &bucket.first; *link != nullptr;) {
      Item* item = *link;
      if (remove(*item)) {
        *link = std::exchange(item->next_, removed);
        removed = item;
      } else {
        link = &item->next_;
      }
    }
  }
  while (removed != nullptr) {
    usage_.fetch_sub(removed->charge_, std::memory_order_relaxed);
    Release(*std::exchange(removed, removed->next_));
  }
}

void Cache::Erase(Key key) {
  RemoveIf(SlotOf(key), [key](const Item& item) { return item.key_ == key; });
}

void Cache::EraseIf(absl::FunctionRef<bool(Key, const Item&, CachePriority)> chosen) {
  for (std::atomic<uintptr_t>& slot : slots_) {
    RemoveIf(slot, [&](const Item& item) { return chosen(item.key_, item, item.priority_); });
  }
}

void Cache::PrefetchItem(Key key) { Bucket::Prefetch(SlotOf(key).load(std::memory_order_relaxed)); }

void Cache::Clear() {
  for (std::atomic<uintptr_t>& slot : slots_) RemoveIf(slot, [](const Item&) { return true; });
}

bool Cache::TryReserve(size_t charge, size_t limit) {
  if (reserved_.load() + charge > limit) return false;
  const bool fits = reserved_.fetch_add(charge) + charge <= limit;
  usage_.fetch_add(charge);
  if (!fits) Unreserve(charge);
  return fits;
}

void Cache::Unreserve(size_t charge) {
  reserved_.fetch_sub(charge);
  usage_.fetch_sub(charge);
}

std::atomic<uintptr_t>& Cache::SlotOf(Key key) {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  const uint64_t mixed = ((Number(key.file) << 32) + Number(key.file) + key.offset) * kOdd;
  return slots_[(mixed >> 32) & (slots_.size() - 1)];
}

Cache::Item* Cache::FindItem(Key key) {
  const Bucket bucket(SlotOf(key));
  Item* item = bucket.Find(key);
  if (item == nullptr) return nullptr;
  Share(*item);
  item->credit_ = static_cast<uint8_t>(item->priority_);
  return item;
}

void Cache::InsertItem(Key key, Item& item, size_t charge, CachePriority priority) {
  if (charge > capacity_) return;
  {
    Bucket bucket(SlotOf(key));
    if (bucket.Find(key) != nullptr) return;
    Share(item);
    item.key_ = key;
    item.charge_ = charge;
    item.priority_ = priority;
    // A new block of rows starts with no credit, and is evicted first unless it is read again. So a
    // scan does not push out hot blocks.
    item.credit_ = static_cast<uint8_t>(priority) - 1;
    item.next_ = std::exchange(bucket.first, &item);
    usage_.fetch_add(charge, std::memory_order_relaxed);
  }
  EvictToLimit();
}

void Cache::SetLoan(size_t bytes) {
  loan_.store(bytes, std::memory_order_relaxed);
  EvictToLimit();
}

void Cache::EvictToLimit() {
  while (usage() > std::max(limit(), reserved())) {
    const size_t hand = hand_.fetch_add(1, std::memory_order_relaxed);
    RemoveIf(slots_[hand & (slots_.size() - 1)],
             [](Item& visited) { return visited.credit_-- == 0; });
  }
}

}  // namespace widetable::internal
