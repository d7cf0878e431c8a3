#ifndef WIDETABLE_COMMON_BASE_HUGE_PAGE_H_
#define WIDETABLE_COMMON_BASE_HUGE_PAGE_H_

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <memory>
#include <new>

namespace widetable::internal {

inline constexpr size_t kHugePageBytes = size_t{2} << 20;

// Memory that the system is asked to back with huge pages.
inline void* AllocateHugePage(size_t bytes = kHugePageBytes) {
  void* memory = ::operator new(bytes, std::align_val_t{kHugePageBytes});
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

// The allocator may keep the addresses, but the memory goes back to the system.
inline void FreeHugePage(void* memory, size_t bytes = kHugePageBytes) {
  madvise(memory, bytes, MADV_DONTNEED);
  ::operator delete(memory, std::align_val_t{kHugePageBytes});
}

// Gives the system back the whole pages within `memory`, whose contents are lost. Call it before
// freeing memory that the allocator would otherwise keep.
inline void DiscardPages(void* memory, size_t bytes) {
  const auto page = static_cast<size_t>(getpagesize());
  if (std::align(page, page, memory, bytes) != nullptr)
    madvise(memory, bytes - bytes % page, MADV_DONTNEED);
}

// For a table that is read at random, and may be large.
template <class T>
struct HugePageAllocator {
  using value_type = T;

  static bool IsHuge(size_t count) { return count * sizeof(T) >= kHugePageBytes; }
  T* allocate(size_t count) {
    return IsHuge(count) ? static_cast<T*>(AllocateHugePage(count * sizeof(T)))
                         : std::allocator<T>().allocate(count);
  }
  void deallocate(T* memory, size_t count) {
    IsHuge(count) ? FreeHugePage(memory, count * sizeof(T))
                  : std::allocator<T>().deallocate(memory, count);
  }
  friend bool operator==(HugePageAllocator, HugePageAllocator) = default;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_HUGE_PAGE_H_
