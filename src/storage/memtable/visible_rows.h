#ifndef WIDETABLE_STORAGE_MEMTABLE_VISIBLE_ROWS_H_
#define WIDETABLE_STORAGE_MEMTABLE_VISIBLE_ROWS_H_

#include <atomic>
#include <cstddef>
#include <optional>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "common/base/ids.h"
#include "common/base/mutex.h"
#include "storage/memtable/memtable.h"
#include "storage/memtable/row_index.h"

namespace widetable::internal {

// Spares the scans of one snapshot the rows that were added to its memtable afterwards. Once they
// have stepped over about as many of those as the memtable has rows, it lists the rows that the
// snapshot does see. Thread-safe.
class VisibleRows {
 public:
  using List = std::vector<const RowIndex::Node*>;  // By table and key.

  void CountSkipped(size_t rows) { skipped_.fetch_add(rows, std::memory_order_relaxed); }

  // Null while the list is not worth making. The arguments must be the same in each call.
  const List* Get(const Memtable& memtable, Sequence visible) {
    constexpr size_t kLeastSkipped = 256;
    constexpr size_t kUsualRowBytes = 512;
    if (const List* list = made_.load(std::memory_order_acquire)) return list;
    if (skipped_.load(std::memory_order_relaxed) <
        kLeastSkipped + memtable.bytes_used() / kUsualRowBytes)
      return nullptr;

    const MutexLock lock(mutex_);
    if (!list_) {
      List list;
      memtable.rows().Order();
      for (const RowIndex::Node* node = memtable.rows().FirstFrom(TableId{}, ""); node != nullptr;
           node = node->next()) {
        if (memtable.VersionOf(*node, visible) != nullptr) list.push_back(node);
      }
      made_.store(&list_.emplace(std::move(list)), std::memory_order_release);
    }
    return &*list_;
  }

 private:
  std::atomic<size_t> skipped_ = 0;
  std::atomic<const List*> made_ = nullptr;
  Mutex mutex_;
  std::optional<List> list_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MEMTABLE_VISIBLE_ROWS_H_
