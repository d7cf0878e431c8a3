// Replaces the allocator of this test program with one that AllocationFaults can make fail.

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>

#include "support/allocation_faults.h"

namespace {

void* TryAllocate(std::size_t size,
                  std::align_val_t alignment = std::align_val_t{alignof(std::max_align_t)}) {
  if (widetable::test::AllocationFaults::ShouldFail()) return nullptr;
  void* memory = nullptr;
  const std::size_t boundary = std::max(static_cast<std::size_t>(alignment), sizeof(void*));
  return posix_memalign(&memory, boundary, size) == 0 ? memory : nullptr;
}

void* OrThrow(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

// NOLINTBEGIN(cppcoreguidelines-no-malloc,readability-named-parameter,readability-inconsistent-declaration-parameter-name)
void* operator new(std::size_t size) { return OrThrow(TryAllocate(size)); }
void* operator new[](std::size_t size) { return OrThrow(TryAllocate(size)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return OrThrow(TryAllocate(size, alignment));
}
void* operator new[](std::size_t size, std::align_val_t alignment) {
  return OrThrow(TryAllocate(size, alignment));
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return TryAllocate(size); }
void* operator new[](std::size_t size, const std::nothrow_t&) noexcept { return TryAllocate(size); }

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete[](void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }
// NOLINTEND(cppcoreguidelines-no-malloc,readability-named-parameter,readability-inconsistent-declaration-parameter-name)
