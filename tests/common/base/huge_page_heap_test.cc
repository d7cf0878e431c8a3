#include "common/base/huge_page_heap.h"

#include <cstddef>
#include <cstring>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/huge_page.h"
#include "gtest/gtest.h"
#include "support/random.h"

namespace widetable::test {
namespace {

using internal::HugePageHeap;
using internal::kHugePageBytes;

struct Allocation {
  char* memory;
  size_t size;
  char fill;
};

TEST(HugePageHeapTest, AllocationsNeverOverlapAndFreedMemoryIsReused) {
  constexpr size_t kLive = 2000;
  constexpr size_t kLargest = 20'000;
  const HugePageHeap::Owner heap =
      HugePageHeap::Make(SIZE_MAX, std::make_shared<internal::HugePageSupply>());
  Random random(1);
  std::vector<Allocation> live(kLive, {nullptr, 0, 0});
  std::set<uintptr_t> pages;
  for (int step = 0; step < 50'000; ++step) {
    Allocation& slot = live[random.Bits() % kLive];
    if (slot.memory != nullptr) {
      ASSERT_EQ(std::string_view(slot.memory, slot.size), std::string(slot.size, slot.fill));
      HugePageHeap::Free(slot.memory);
    }
    slot.size = random.Bits() % (random.OneIn(20) ? kLargest : 4000);
    slot.fill = static_cast<char>(step);
    slot.memory = static_cast<char*>(HugePageHeap::Allocate(heap.get(), slot.size));
    std::memset(slot.memory, slot.fill, slot.size);
    if (slot.size < 4000) pages.insert(reinterpret_cast<uintptr_t>(slot.memory) / kHugePageBytes);
  }
  // About 5 MB are live at a time, of 120 MB in all.
  EXPECT_LE(pages.size(), 4);
  for (const Allocation& allocation : live) HugePageHeap::Free(allocation.memory);
}

TEST(HugePageHeapTest, MemoryOfAnySizeMayOutliveItsHeap) {
  HugePageHeap::Owner heap =
      HugePageHeap::Make(SIZE_MAX, std::make_shared<internal::HugePageSupply>());
  std::vector<Allocation> live;
  for (size_t size = 1; size < 2 * HugePageHeap::kMaxBytes; size += 1 + size / 8) {
    live.push_back({static_cast<char*>(HugePageHeap::Allocate(heap.get(), size)), size,
                    static_cast<char>(size)});
    std::memset(live.back().memory, live.back().fill, size);
    EXPECT_LE(HugePageHeap::Footprint(size), size + size / 30 + 128);
  }
  heap.reset();
  for (const Allocation& allocation : live) {
    EXPECT_EQ(std::string_view(allocation.memory, allocation.size),
              std::string(allocation.size, allocation.fill));
    HugePageHeap::Free(allocation.memory);
  }
}

}  // namespace
}  // namespace widetable::test
