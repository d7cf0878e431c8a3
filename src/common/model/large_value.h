#ifndef WIDETABLE_COMMON_MODEL_LARGE_VALUE_H_
#define WIDETABLE_COMMON_MODEL_LARGE_VALUE_H_

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "common/base/cache.h"
#include "common/base/huge_page_heap.h"

namespace widetable::internal {

// A value that is stored outside its block, once it has been read. The cache and any number of Rows
// share one copy, which may outlive the database. It does not change after it has been filled.
class alignas(std::max_align_t) LargeValue final : public Cache::Item {
 public:
  // A frame that is not compressed has this much before and after its value. There is room for
  // both, so that such a frame can be read straight into place.
  static constexpr size_t kRoomBefore = 1;
  static constexpr size_t kRoomAfter = 8;

  // `heap` may be null.
  static std::unique_ptr<LargeValue> Allocate(size_t size, HugePageHeap* heap) {
    return std::unique_ptr<LargeValue>(
        ::new (HugePageHeap::Allocate(heap, kOffset + size + kRoomAfter)) LargeValue(size));
  }
  // NOLINTNEXTLINE(misc-new-delete-overloads): Allocate is the other half.
  static void operator delete(void* memory) { HugePageHeap::Free(memory); }

  // The object whose bytes() begin at `bytes`.
  static const LargeValue& Holding(const char* bytes) {
    return *reinterpret_cast<const LargeValue*>(bytes - kOffset);
  }

  std::string_view bytes() const { return {reinterpret_cast<const char*>(this) + kOffset, size_}; }
  std::span<char> buffer() { return {reinterpret_cast<char*>(this) + kOffset, size_}; }
  std::span<char> buffer_with_room() {
    return {buffer().data() - kRoomBefore, kRoomBefore + size_ + kRoomAfter};
  }
  size_t charge() const { return HugePageHeap::Footprint(kOffset + size_ + kRoomAfter); }

 private:
  static const size_t kOffset;

  explicit LargeValue(size_t size) : size_(size) {}

  const size_t size_;
};

inline constexpr size_t LargeValue::kOffset = sizeof(LargeValue) + alignof(std::max_align_t);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_LARGE_VALUE_H_
