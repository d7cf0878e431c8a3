#ifndef WIDETABLE_STORAGE_MEMTABLE_MEMTABLE_MAKER_H_
#define WIDETABLE_STORAGE_MEMTABLE_MEMTABLE_MAKER_H_

#include <cstddef>
#include <memory>
#include <utility>

#include "common/base/arena.h"
#include "common/base/ids.h"
#include "storage/memtable/memtable.h"

namespace widetable::internal {

// The memtable that takes writes, and those that wait to be flushed. Each has a log file.
inline constexpr size_t kMemtables = 3;

// Makes a database's memtables, which reuse each other's memory.
class MemtableMaker {
 public:
  explicit MemtableMaker(size_t capacity,
                         std::shared_ptr<HugePageSupply> pages = std::make_shared<HugePageSupply>())
      : capacity_(capacity),
        pool_(std::make_shared<ChunkPool>(capacity, kMemtables, std::move(pages))) {}

  std::shared_ptr<Memtable> Make(Sequence first) const {
    return std::make_shared<Memtable>(pool_, capacity_, first);
  }

  size_t capacity() const { return capacity_; }
  // The memory held by all memtables from this maker that are still alive.
  size_t bytes_held() const { return pool_->bytes_lent(); }
  ChunkPool& pool() const { return *pool_; }

 private:
  size_t capacity_;
  std::shared_ptr<ChunkPool> pool_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MEMTABLE_MEMTABLE_MAKER_H_
