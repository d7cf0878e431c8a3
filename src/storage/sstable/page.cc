#include "storage/sstable/page.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "common/base/coding.h"
#include "common/base/huge_page_heap.h"
#include "common/model/entry.h"

namespace widetable::internal {
namespace {

uint32_t Head(std::string_view suffix) {
  if (suffix.size() >= sizeof(uint32_t)) {
    return __builtin_bswap32(LoadFixed<uint32_t>(suffix.data()));
  }
  uint32_t head = 0;
  for (size_t i = 0; i < suffix.size(); ++i) {
    head |= uint32_t{static_cast<uint8_t>(suffix[i])} << (24 - 8 * i);
  }
  return head;
}

PageSizes ReadSizes(ByteReader& in) {
  const uint64_t head = in.Varint(UINT32_MAX);
  return {static_cast<uint32_t>(head >> 1), (head & 1) != 0};
}

PageSizes AppendSizes(std::string& page, size_t least, size_t most) {
  AppendVarint(page, least << 1 | (most > least ? 1 : 0));
  return {static_cast<uint32_t>(least), most > least};
}

}  // namespace

std::unique_ptr<Page> Page::Allocate(uint32_t count, uint32_t size, HugePageHeap* heap) {
  void* memory =
      HugePageHeap::Allocate(heap, sizeof(Page) + size_t{count} * 2 * sizeof(uint32_t) + size);
  return std::unique_ptr<Page>(::new (memory) Page(count, size));
}

size_t Page::charge() const {
  return HugePageHeap::Footprint(data() + size_ - reinterpret_cast<const char*>(this));
}

bool Page::Index() {
  ByteReader in({data(), size_});
  const auto offset_of = [this](std::string_view part) {
    return static_cast<uint32_t>(part.data() - data());
  };
  const std::string_view shared = in.Sized();
  prefix_offset_ = offset_of(shared);
  prefix_size_ = static_cast<uint32_t>(shared.size());
  const std::string_view common = in.Sized();
  extra_offset_ = offset_of(common);
  extra_size_ = static_cast<uint32_t>(common.size());
  suffix_sizes_ = ReadSizes(in);
  value_sizes_ = ReadSizes(in);

  std::string_view previous;
  for (size_t position = 0; position < count_; ++position) {
    heads()[count_ + position] = offset_of(in.rest());
    const uint64_t suffix_size = suffix_sizes_.Read(in);
    const uint64_t value_size = value_sizes_.Read(in);
    const std::string_view suffix = in.Bytes(suffix_size);
    in.Bytes(value_size);
    const uint32_t head = heads()[position] = Head(suffix);
    if (position > 0 && head <= heads()[position - 1] && suffix < previous) return false;
    previous = suffix;
  }
  return in.done() && count_ > 0;
}

inline const uint32_t* Page::FirstHeadFrom(uint32_t head) const {
  const uint32_t* first = heads();
  for (size_t left = count_; left > 1; left -= left / 2) {
    // A mask is used because g++ compiles a conditional expression to a branch, which is
    // mispredicted half of the time.
    first += left / 2 & (0 - size_t{first[left / 2 - 1] < head});
  }
  return first + (*first < head ? 1 : 0);
}

size_t Page::Guess(std::string_view key) const {
  return FirstHeadFrom(Head(key.substr(std::min<size_t>(prefix_size_, key.size())))) - heads();
}

size_t Page::LowerBound(std::string_view key) const {
  if (const int order = CompareNames(key.substr(0, prefix_size_), prefix()); order != 0) {
    return order < 0 ? 0 : count_;
  }
  const std::string_view suffix = key.substr(prefix_size_);
  // This is common: in the index of a very wide row, all keys of a page are equal.
  if (suffix.empty()) return 0;
  const uint32_t head = Head(suffix);

  const uint32_t* const end = heads() + count_;
  const uint32_t* first = FirstHeadFrom(head);

  // Keys that begin with a time often agree in their heads. Their records are then asked for all at
  // once, or each step of the search would wait for memory.
  constexpr ptrdiff_t kMostTies = 16;
  for (const uint32_t* tie = first; tie < first + std::min(kMostTies, end - first) && *tie == head;
       ++tie)
    __builtin_prefetch(data() + tie[count_]);
  const auto below = [&](const uint32_t& other) {
    return other == head && at(&other - heads()).suffix < suffix;
  };
  if (first == end || !below(*first)) return first - heads();
  return std::partition_point(first + 1, end, below) - heads();
}

void PageBuilder::Add(std::string_view key, std::string_view head, std::string_view rest) {
  prefix_size_ = sizes_.empty() ? key.size() : SharedWith(key);
  bytes_.append(key).append(head).append(rest);
  sizes_.emplace_back(key.size(), head.size() + rest.size());
}

void PageBuilder::Finish(std::string_view extra, std::string& page) {
  page.clear();
  AppendSized(page, std::string_view(bytes_).substr(0, prefix_size_));
  AppendSized(page, extra);
  size_t least_key = SIZE_MAX, most_key = 0, least_value = SIZE_MAX, most_value = 0;
  for (const auto& [key_size, value_size] : sizes_) {
    least_key = std::min(least_key, key_size);
    most_key = std::max(most_key, key_size);
    least_value = std::min(least_value, value_size);
    most_value = std::max(most_value, value_size);
  }
  const PageSizes suffixes = AppendSizes(page, least_key - prefix_size_, most_key - prefix_size_);
  const PageSizes values = AppendSizes(page, least_value, most_value);
  const char* next = bytes_.data();
  for (const auto& [key_size, value_size] : sizes_) {
    if (suffixes.vary) AppendVarint(page, key_size - least_key);
    if (values.vary) AppendVarint(page, value_size - least_value);
    page.append(next + prefix_size_, key_size - prefix_size_ + value_size);
    next += key_size + value_size;
  }
  bytes_.clear();
  sizes_.clear();
  prefix_size_ = 0;
}

}  // namespace widetable::internal
