#ifndef WIDETABLE_STORAGE_CONFLICT_KEY_SET_H_
#define WIDETABLE_STORAGE_CONFLICT_KEY_SET_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "common/base/ids.h"
#include "common/model/key_range.h"

namespace widetable::internal {

// Some rows of a database's tables, as key ranges. It owns its bytes.
class KeySet {
 public:
  // If these throw, the set is as it was.
  void Add(TableId table, std::string_view key);
  void Add(TableId table, const KeyRange& range);
  void Add(const KeySet& other);
  void Clear() {
    items_.clear();
    bytes_.clear();
    distinct_ = 0;
  }

  // The tests below need this to be called after the last Add.
  void Sort();
  bool Contains(TableId table, std::string_view key) const;
  bool Overlaps(TableId table, const KeyRange& range) const;
  bool Covers(TableId table, const KeyRange& range) const;
  bool Covers(const KeySet& other) const {
    return std::ranges::all_of(
        other.items_, [&](const Item& item) { return Covers(item.table, other.RangeOf(item)); });
  }

  bool empty() const { return items_.empty(); }
  size_t bytes() const { return bytes_.size() + items_.size() * sizeof(Item); }

  // Calls `visit` with the table and the range of each part.
  template <class Visit>
  void ForEach(Visit visit) const {
    for (const Item& item : items_) visit(item.table, RangeOf(item));
  }

 private:
  // Its bounds lie in bytes_. Those of a single key share their bytes.
  struct Item {
    TableId table;
    uint32_t start;
    uint32_t end;
    uint16_t start_size;
    uint16_t end_size;  // 0 if it has no end.
  };

  KeyRange RangeOf(const Item& item) const {
    KeyRange range{{bytes_.data() + item.start, item.start_size}};
    if (item.end_size > 0) range.end.emplace(bytes_.data() + item.end, item.end_size);
    return range;
  }
  uint32_t Store(std::string_view bytes);
  void Push(TableId table, const KeyRange& range);
  void DropRepeats();
  // The first part of the table that ends after `key`, or null.
  const Item* FirstEndingAfter(TableId table, std::string_view key) const;

  absl::InlinedVector<Item, 4> items_;
  absl::InlinedVector<char, 128> bytes_;
  size_t distinct_ = 0;  // The number of items after the last DropRepeats.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_CONFLICT_KEY_SET_H_
