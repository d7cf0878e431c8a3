#ifndef WIDETABLE_BASE_HUGE_PAGE_H_
#define WIDETABLE_BASE_HUGE_PAGE_H_

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace widetable::internal {

inline constexpr size_t kHugePageBytes = size_t{2} << 20;

// Memory that the system is asked to back with one huge page.
inline void* AllocateHugePage() {
  void* memory = ::operator new(kHugePageBytes, std::align_val_t{kHugePageBytes});
#ifdef MADV_HUGEPAGE
  madvise(memory, kHugePageBytes, MADV_HUGEPAGE);
#endif
  return memory;
}

// The allocator may keep the addresses, but the memory goes back to the system.
inline void FreeHugePage(void* memory) {
  madvise(memory, kHugePageBytes, MADV_DONTNEED);
  ::operator delete(memory, std::align_val_t{kHugePageBytes});
}

}  // namespace widetable::internal

#endif  // WIDETABLE_BASE_HUGE_PAGE_H_
