#ifndef WIDETABLE_COMMON_BASE_CACHE_H_
#define WIDETABLE_COMMON_BASE_CACHE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/base/huge_page.h"
#include "common/base/ids.h"
#include "common/base/threads.h"

namespace widetable::internal {

// How many sweeps of CLOCK eviction an item survives after its last use.
enum class CachePriority : uint8_t { kRows = 1, kIndex = 3 };

// Keeps what was read from files, up to a capacity. Thread-safe.
//
// It is a hash table with a lock in each bucket, so readers of different items share no cache line.
// It evicts by CLOCK: a hand goes round the buckets, and evicts what has not been used since it
// last came by. A new block is evicted first unless it is read again, so a scan does not push out
// hot blocks.
class Cache {
 public:
  struct Key {
    FileId file{};
    uint64_t offset = 0;

    friend bool operator==(const Key&, const Key&) = default;
  };

  class Item {
   public:
    Item() = default;
    Item(const Item&) = delete;
    Item& operator=(const Item&) = delete;
    virtual ~Item() = default;

   private:
    friend class Cache;

    Key key_;
    Item* next_ = nullptr;
    size_t charge_ = 0;
    mutable std::atomic<uint32_t> owners_ = 1;
    CachePriority priority_ = CachePriority::kRows;
    uint8_t credit_ = 0;
  };

  // Shares the ownership of an item, which may or may not be in a cache.
  template <class T>
  class Handle {
   public:
    Handle() = default;
    explicit Handle(std::unique_ptr<T> item) : item_(item.release()) {}
    Handle(const Handle& other) : item_(other.item_) {
      if (item_ != nullptr) Share(*item_);
    }
    template <class Derived>
    Handle(Handle<Derived>&& other) noexcept  // NOLINT(google-explicit-constructor)
        : item_(std::exchange(other.item_, nullptr)) {}
    Handle(Handle&& other) noexcept : item_(std::exchange(other.item_, nullptr)) {}
    Handle& operator=(Handle other) noexcept {
      std::swap(item_, other.item_);
      return *this;
    }
    ~Handle() {
      if (item_ != nullptr) Release(*item_);
    }

    explicit operator bool() const { return item_ != nullptr; }
    const T& operator*() const { return *item_; }
    const T* operator->() const { return item_; }

    // For an owner that keeps a plain pointer. Leak gives up the handle but not its share, Adopt
    // makes a handle of such a share, and Copy makes one with a new share.
    const T* Leak() && { return std::exchange(item_, nullptr); }
    static Handle Adopt(const T& item) {
      Handle handle;
      handle.item_ = const_cast<T*>(&item);
      return handle;
    }
    static Handle Copy(const T& item) {
      Share(item);
      return Adopt(item);
    }

   private:
    friend class Cache;
    template <class Other>
    friend class Handle;

    T* item_ = nullptr;
  };

  Cache(size_t capacity, size_t usual_charge);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache() { Clear(); }

  // Empty if there is no such item, or it is of another type.
  template <class T>
  Handle<T> Find(Key key) {
    Handle<T> found;
    Item* item = FindItem(key);
    if (item != nullptr && typeid(*item) != typeid(T)) Release(*std::exchange(item, nullptr));
    found.item_ = static_cast<T*>(item);
    return found;
  }

  // Adds an item that was in no cache before, unless its key is already there.
  template <class T>
  void Insert(Key key, const Handle<T>& item, size_t charge, CachePriority priority) {
    InsertItem(key, *item.item_, charge, priority);
  }

  // Whether an item of usual size would evict nothing.
  bool HasRoom() const { return !is_paused() && usage() < limit() - capacity_ / 64; }

  // Starts to load the memory that Find will look at. Each step needs the one before to have ended,
  // so a caller with many keys takes each step for all of them.
  void PrefetchSlot(Key key) { __builtin_prefetch(&SlotOf(key)); }
  void PrefetchItem(Key key);

  // Whether to insert an item that may never be used again. Once the cache is nearly full, only one
  // such item in four is admitted. A hot item is offered often and so soon gets in, while most cold
  // items evict nothing.
  bool Admits() {
    constexpr size_t kOffersForEachAdmitted = 4;
    if (HasRoom()) return true;
    return !is_paused() &&
           offers_.fetch_add(1, std::memory_order_relaxed) % kOffersForEachAdmitted == 0;
  }

  // While it is paused, HasRoom and Admits say no.
  void set_paused(bool paused) { paused_.store(paused, std::memory_order_relaxed); }
  bool is_paused() const { return paused_.load(std::memory_order_relaxed); }

  // Lets it hold this much beyond its capacity, until the next call.
  void SetLoan(size_t bytes);

  void Erase(Key key);
  // It looks at every item. `chosen` must be quick, and may not use the cache.
  void EraseIf(absl::FunctionRef<bool(Key, const Item&, CachePriority)> chosen);
  void Clear();

  // Counts `charge` against the capacity, for memory that the caller keeps outside the cache.
  // Returns false if all reservations together would exceed `limit`, which must be below the
  // capacity.
  bool TryReserve(size_t charge, size_t limit);
  void Unreserve(size_t charge);

  size_t capacity() const { return capacity_; }
  size_t limit() const { return capacity_ + loan_.load(std::memory_order_relaxed); }
  size_t reserved() const { return reserved_.load(std::memory_order_relaxed); }
  size_t usage() const { return usage_.load(std::memory_order_relaxed); }

 private:
  class Bucket;

  // Enough slots for some tens of gigabytes. Without this cap, a huge capacity that is meant as "no
  // limit" would allocate a huge hash table.
  static constexpr size_t kMaxSlots = size_t{1} << 23;

  static void Share(const Item& item) { item.owners_.fetch_add(1, std::memory_order_relaxed); }
  static void Release(const Item& item) {
    if (item.owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete &item;
  }

  std::atomic<uintptr_t>& SlotOf(Key key);
  Item* FindItem(Key key);
  void InsertItem(Key key, Item& item, size_t charge, CachePriority priority);
  void EvictToLimit();
  template <class Predicate>
  void RemoveIf(std::atomic<uintptr_t>& slot, Predicate remove);

  const size_t capacity_;
  // Each is the first item of a chain, with the bucket's lock in its low bit.
  std::vector<std::atomic<uintptr_t>, HugePageAllocator<std::atomic<uintptr_t>>> slots_;
  std::atomic<size_t> loan_ = 0;
  std::atomic<bool> paused_ = false;
  alignas(kCacheLineBytes) std::atomic<size_t> usage_ = 0;
  std::atomic<size_t> reserved_ = 0;
  std::atomic<size_t> hand_ = 0;
  std::atomic<size_t> offers_ = 0;
};

template <class T>
using Cached = Cache::Handle<T>;

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_CACHE_H_
