#ifndef WIDETABLE_STORAGE_COMMIT_REPEAT_FINDER_H_
#define WIDETABLE_STORAGE_COMMIT_REPEAT_FINDER_H_

#include <cstddef>
#include <cstdint>
#include <unordered_set>
#include <vector>

#include "common/base/hash.h"
#include "widetable/mutation.h"

namespace widetable::internal {

// Notices when the entries of one batch come back to a row, or set a column again without a
// timestamp. It goes by hashes, so it may see a repeat where there is none, but never misses one.
class RepeatFinder {
 public:
  // Forgets everything, and makes room for this many entries.
  void Reset(size_t entries);

  bool HasRow(const HashedKey& key) { return SlotOf(key).used; }

  // Records an entry, whose mutation must stay valid until Reset. Returns true if the entry sets a
  // column without a timestamp, and an earlier entry of the current round did the same to that
  // column. A new round then begins.
  bool Add(const HashedKey& key, const Mutation& mutation) {
    Slot& slot = SlotOf(key);
    if (slot.used) return AddToKnownRow(slot, mutation);
    slot = {key.hash, &mutation, round_, true};
    return false;
  }

 private:
  // Most rows come only once, so a row's columns are not looked at until it comes again.
  struct Slot {
    uint64_t hash = 0;
    const Mutation* unexamined = nullptr;
    uint32_t round = 0;  // In which that mutation came.
    bool used = false;
  };

  Slot& SlotOf(const HashedKey& key) {
    const size_t mask = slots_.size() - 1;
    size_t index = key.hash & mask;
    while (slots_[index].used && slots_[index].hash != key.hash) index = (index + 1) & mask;
    return slots_[index];
  }
  bool AddToKnownRow(Slot& slot, const Mutation& mutation);
  void AddColumns(uint64_t row_hash, const Mutation& mutation);

  std::vector<Slot> slots_;
  // A round lasts from one repeat to the next. These are the columns that it has set.
  std::unordered_set<uint64_t> columns_;
  uint32_t round_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_REPEAT_FINDER_H_
