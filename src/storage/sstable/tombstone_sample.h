#ifndef WIDETABLE_STORAGE_SSTABLE_TOMBSTONE_SAMPLE_H_
#define WIDETABLE_STORAGE_SSTABLE_TOMBSTONE_SAMPLE_H_

#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/entry.h"
#include "common/model/time.h"

namespace widetable::internal {

// An even random sample of the tombstones in a sorted file.
class TombstoneSample {
 public:
  struct Tombstone {
    std::string row = {};
    // The first is absent if it deletes the row, and the second if it deletes a family.
    std::optional<std::string> family = std::nullopt;
    std::optional<std::string> qualifier = std::nullopt;
    Interval times = {};
  };

  // `entry` is null for the row's own tombstone.
  void Add(std::string_view row, const Entry* entry) {
    constexpr size_t kSize = 64;
    const uint64_t place = ++count_ <= kSize ? count_ - 1 : random_() % count_;
    if (place >= kSize) return;
    Tombstone& kept = place < sample_.size() ? sample_[place] : sample_.emplace_back();
    kept = {std::string(row)};
    if (entry == nullptr) return;
    kept.family = entry->key.family;
    if (entry->key.kind == EntryKind::kDeleteFamily) return;
    kept.qualifier = entry->key.qualifier;
    kept.times = entry->deleted();
  }

  std::span<const Tombstone> sample() const { return sample_; }
  uint64_t count() const { return count_; }

 private:
  std::vector<Tombstone> sample_;
  uint64_t count_ = 0;
  std::minstd_rand random_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_TOMBSTONE_SAMPLE_H_
