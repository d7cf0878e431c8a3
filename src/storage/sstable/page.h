#ifndef WIDETABLE_STORAGE_SSTABLE_PAGE_H_
#define WIDETABLE_STORAGE_SSTABLE_PAGE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/cache.h"
#include "common/base/coding.h"
#include "common/base/huge_page_heap.h"
#include "common/base/threads.h"

namespace widetable::internal {

// How the sizes of a page's keys, or of its values, are encoded. A record stores only the amount by
// which its size exceeds `least`, and stores nothing if all sizes are equal. This matters even with
// compression, because zstd spends nearly a full byte on each literal byte between two matches.
struct PageSizes {
  uint32_t least = 0;
  bool vary = false;

  size_t Load(const char*& next) const { return least + (vary ? LoadVarint(next) : 0); }
  uint64_t Read(ByteReader& in) const { return least + (vary ? in.Varint(INT32_MAX) : 0); }
};

// A sorted list of keys with values, which is searched in place: a block of rows, or a part of an
// index. docs/file-formats.md gives the bytes.
class Page final : public Cache::Item {
 public:
  struct Record {
    std::string_view suffix;  // The key, without prefix().
    std::string_view value;
  };

  // The caller then fills bytes(), and calls Index.
  static std::unique_ptr<Page> Allocate(uint32_t count, uint32_t size,
                                        HugePageHeap* heap = nullptr);
  std::span<char> bytes() { return {reinterpret_cast<char*>(heads() + 2 * count_), size_}; }
  // False if the bytes are not `count` records in order.
  bool Index();

  // NOLINTNEXTLINE(misc-new-delete-overloads): Allocate is the other half.
  static void operator delete(void* memory) { HugePageHeap::Free(memory); }

  size_t count() const { return count_; }
  size_t charge() const;
  // What all the records share.
  std::string_view extra() const { return {data() + extra_offset_, extra_size_}; }
  std::string_view prefix() const { return {data() + prefix_offset_, prefix_size_}; }

  Record at(size_t position) const {
    const char* next = data() + heads()[count_ + position];
    const size_t suffix_size = suffix_sizes_.Load(next);
    const size_t value_size = value_sizes_.Load(next);
    return {{next, suffix_size}, {next + suffix_size, value_size}};
  }
  std::string KeyAt(size_t position) const {
    return std::string(prefix()).append(at(position).suffix);
  }
  bool KeyIs(size_t position, std::string_view key) const {
    return key.starts_with(prefix()) && key.substr(prefix_size_) == at(position).suffix;
  }

  // Starts to load what LowerBound will look at first.
  void PrefetchHeads() const {
    for (size_t i = 0; i < count_; i += kCacheLineBytes / sizeof(uint32_t)) {
      __builtin_prefetch(heads() + i);
    }
    __builtin_prefetch(prefix().data());
  }

  void PrefetchRecord(size_t position) const {
    constexpr size_t kMostBytes = 512;
    const size_t start = heads()[count_ + position];
    const size_t end = position + 1 < count_ ? heads()[count_ + position + 1] : size_;
    for (size_t i = start; i < std::min(end, start + kMostBytes); i += kCacheLineBytes) {
      __builtin_prefetch(data() + i);
    }
    __builtin_prefetch(data() + end - 1);
  }

  // Starts to load the next few records, for a scan that begins at `position`.
  void PrefetchFrom(size_t position) const {
    constexpr size_t kBytes = 1024;
    const size_t start = heads()[count_ + position];
    for (size_t i = start; i < std::min<size_t>(size_, start + kBytes); i += kCacheLineBytes) {
      __builtin_prefetch(data() + i);
    }
  }

  // The position of the first key that is not below `key`, or count().
  size_t LowerBound(std::string_view key) const;
  // What LowerBound would most likely return, for a key that has the page's prefix. It loads no
  // record.
  size_t Guess(std::string_view key) const;

 private:
  Page(uint32_t count, uint32_t size) : count_(count), size_(size) {}

  // The object is followed in memory by three arrays: the first four bytes of each key suffix, as
  // big-endian integers for quick comparison; the offset of each record; and the page's bytes.
  const uint32_t* heads() const { return reinterpret_cast<const uint32_t*>(this + 1); }
  uint32_t* heads() { return reinterpret_cast<uint32_t*>(this + 1); }
  const char* data() const { return reinterpret_cast<const char*>(heads() + 2 * count_); }
  const uint32_t* FirstHeadFrom(uint32_t head) const;

  const uint32_t count_;
  const uint32_t size_;
  uint32_t extra_offset_ = 0;
  uint32_t extra_size_ = 0;
  uint32_t prefix_offset_ = 0;
  uint32_t prefix_size_ = 0;
  PageSizes suffix_sizes_;
  PageSizes value_sizes_;
};

class PageBuilder {
 public:
  // Keys come in order, and may repeat. The value is `head` and then `rest`.
  void Add(std::string_view key, std::string_view head, std::string_view rest = {});

  size_t count() const { return sizes_.size(); }
  // About the size that the page would have.
  size_t size() const { return bytes_.size() + count() - (count() - 1) * prefix_size_; }
  size_t prefix_size() const { return prefix_size_; }
  // How much the records so far would grow if `key` were added, because it shares less of their
  // prefix.
  size_t GrowthWith(std::string_view key) const {
    return count() > 1 ? (count() - 1) * (prefix_size_ - SharedWith(key)) : 0;
  }
  std::string_view last_key() const {
    const auto [key_size, value_size] = sizes_.back();
    return {bytes_.data() + bytes_.size() - value_size - key_size, key_size};
  }

  // Replaces `page` with the bytes of the records so far, of which there must be one, and starts
  // anew.
  void Finish(std::string_view extra, std::string& page);

 private:
  size_t SharedWith(std::string_view key) const {
    const std::string_view prefix(bytes_.data(), prefix_size_);
    return key.starts_with(prefix) ? prefix_size_
                                   : std::ranges::mismatch(prefix, key).in1 - prefix.begin();
  }

  std::string bytes_;                             // Each key, whole, and its value.
  std::vector<std::pair<size_t, size_t>> sizes_;  // Of the same.
  size_t prefix_size_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_PAGE_H_
