#include "storage/conflict/key_set.h"

#include <algorithm>
#include <utility>

namespace widetable::internal {

void KeySet::Add(TableId table, std::string_view key) {
  DropRepeats();
  const uint32_t offset = Store(key);
  bytes_.push_back('\0');
  const auto size = static_cast<uint16_t>(key.size());
  items_.push_back({table, offset, offset, size, static_cast<uint16_t>(size + 1)});
}

void KeySet::Add(TableId table, const KeyRange& range) {
  DropRepeats();
  if (const KeyRange keys = range.Shortened(); !keys.empty()) Push(table, keys);
}

void KeySet::Add(const KeySet& other) {
  other.ForEach([this](TableId table, const KeyRange& range) { Add(table, range); });
}

void KeySet::Sort() {
  std::ranges::sort(
      items_, {}, [this](const Item& item) { return std::pair(item.table, RangeOf(item).start); });
  size_t count = 0;
  for (const Item& item : items_) {
    Item* last = count > 0 && items_[count - 1].table == item.table ? &items_[count - 1] : nullptr;
    if (last == nullptr || (last->end_size > 0 && *RangeOf(*last).end < RangeOf(item).start)) {
      items_[count++] = item;
    } else if (!RangeOf(*last).Covers(RangeOf(item))) {
      last->end = item.end;
      last->end_size = item.end_size;
    }
  }
  items_.erase(items_.begin() + count, items_.end());
}

bool KeySet::Contains(TableId table, std::string_view key) const {
  const Item* item = FirstEndingAfter(table, key);
  return item != nullptr && RangeOf(*item).start <= key;
}

bool KeySet::Overlaps(TableId table, const KeyRange& range) const {
  const Item* item = FirstEndingAfter(table, range.start);
  return item != nullptr && range.EndsAfter(RangeOf(*item).start);
}

bool KeySet::Covers(TableId table, const KeyRange& range) const {
  const Item* item = FirstEndingAfter(table, range.start);
  return item != nullptr && RangeOf(*item).Covers(range);
}

uint32_t KeySet::Store(std::string_view bytes) {
  const auto offset = static_cast<uint32_t>(bytes_.size());
  bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  return offset;
}

void KeySet::Push(TableId table, const KeyRange& range) {
  const std::string_view end = range.end.value_or("");
  const uint32_t end_offset = Store(end);
  items_.push_back({table, end.starts_with(range.start) ? end_offset : Store(range.start),
                    end_offset, static_cast<uint16_t>(range.start.size()),
                    static_cast<uint16_t>(end.size())});
}

// So that adding the same keys again and again takes no more memory.
void KeySet::DropRepeats() {
  constexpr size_t kFewItems = 1024;
  if (items_.size() < 2 * distinct_ + kFewItems) return;
  Sort();
  KeySet distinct;
  ForEach([&](TableId table, const KeyRange& range) { distinct.Push(table, range); });
  distinct.distinct_ = items_.size();
  *this = std::move(distinct);
}

const KeySet::Item* KeySet::FirstEndingAfter(TableId table, std::string_view key) const {
  const Item* found = std::ranges::partition_point(items_, [&](const Item& item) {
    return item.table != table ? item.table < table : !RangeOf(item).EndsAfter(key);
  });
  return found != items_.end() && found->table == table ? found : nullptr;
}

}  // namespace widetable::internal
