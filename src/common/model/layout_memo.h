#ifndef WIDETABLE_COMMON_MODEL_LAYOUT_MEMO_H_
#define WIDETABLE_COMMON_MODEL_LAYOUT_MEMO_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace widetable::internal {

// Which columns of one layout are in a set.
struct LayoutMatch {
  struct Column {
    // The offsets are in the layout.
    uint32_t family = 0;
    uint32_t qualifier = 0;
    uint16_t qualifier_size = 0;
    uint8_t family_size = 0;
  };

  std::string layout;
  std::vector<Column> columns;
  std::vector<uint32_t> gaps;  // How many other columns come before each.
};

// The rows of a table tend to have one layout. This remembers how a set matched it, so that later
// reads need not compare each name again. Thread-safe.
class LayoutMemo {
 public:
  LayoutMemo() = default;
  // A copy starts with nothing.
  LayoutMemo(const LayoutMemo& /*other*/) {}
  LayoutMemo& operator=(const LayoutMemo&) = delete;
  ~LayoutMemo() { delete match_.load(); }

  const LayoutMatch* Find(std::string_view layout) const {
    const LayoutMatch* match = match_.load(std::memory_order_acquire);
    return match != nullptr && match->layout == layout ? match : nullptr;
  }
  // Says yes at most once, and not for a set that is used only a few times. Then call Keep.
  bool Wants() {
    constexpr uint32_t kUses = 4;
    return uses_.load(std::memory_order_relaxed) <= kUses &&
           uses_.fetch_add(1, std::memory_order_relaxed) == kUses;
  }
  void Keep(std::unique_ptr<const LayoutMatch> match) {
    match_.store(match.release(), std::memory_order_release);
  }

 private:
  std::atomic<const LayoutMatch*> match_ = nullptr;
  std::atomic<uint32_t> uses_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_LAYOUT_MEMO_H_
