#ifndef WIDETABLE_STORAGE_MEMTABLE_MEMTABLE_H_
#define WIDETABLE_STORAGE_MEMTABLE_MEMTABLE_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string_view>

#include "common/base/arena.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/model/fragment.h"
#include "common/model/key_range.h"
#include "common/model/moment.h"
#include "common/model/mutation_packer.h"
#include "common/model/time.h"
#include "storage/memtable/drop_index.h"
#include "storage/memtable/entry_tree.h"
#include "storage/memtable/row_index.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// What a memtable holds of a row after some commit. Immutable.
struct RowVersion {
  Sequence sequence{};
  // The row is stored in two parts, which are read as separate sources. If the first mutation was
  // small, `packed` holds it unchanged. `tree` holds all other mutations, and is the newer source.
  const Fragment* packed = nullptr;
  const TreeNode* tree = nullptr;
  bool deletes_row = false;  // It hides the row in older memtables and files.

  // Links to the row's earlier versions. `jump` skips over several of them, so that any version can
  // be found in logarithmic time.
  uint32_t depth = 0;
  const RowVersion* previous = nullptr;
  const RowVersion* jump = nullptr;
};

// What a memtable has taken for one table.
struct TableWrites {
  size_t bytes = 0;
  size_t row_deletes = 0;
};

// Holds the commits of one write-ahead log file, for all tables. One thread writes while any number
// read, without locks. Each read passes the sequence of the last commit that it may see.
class Memtable {
 public:
  // `first` is the first commit that it will take.
  Memtable(std::shared_ptr<ChunkPool> pool, size_t capacity, Sequence first);

  // Starts a commit. The following calls of Apply and Drop belong to it. `commit.time` must not be
  // later than the time against which the commit measured the ages of cells.
  void Begin(Moment commit);
  void Apply(TableId table, const HashedKey& key, const PackedMutation& mutation);
  void Drop(TableId table, const KeyRange& range);
  // Adds the size of a commit's log record. The log's size must be bounded too, so these bytes
  // count towards full().
  void CountLogged(size_t bytes) {
    logged_bytes_.store(logged_bytes() + bytes, std::memory_order_relaxed);
  }
  size_t logged_bytes() const { return logged_bytes_.load(std::memory_order_relaxed); }

  // These three are for the writing thread.
  bool full() const { return filled() >= capacity_ || drops_.count() >= kMaxDrops; }
  size_t filled() const { return std::max(bytes_used(), logged_bytes()); }
  bool ChangedAfter(TableId table, const HashedKey& key, Sequence sequence) const;

  // Returns null if the memtable has no visible version of the row, or if a later key-range delete
  // covers the row.
  const RowVersion* Find(TableId table, const HashedKey& key, Sequence visible) const {
    const RowIndex::Node* node = rows_.Find(table, key);
    return node != nullptr ? VersionOf(*node, visible) : nullptr;
  }
  const RowVersion* VersionOf(const RowIndex::Node& node, Sequence visible) const;
  const RowIndex& rows() const { return rows_; }
  // Starts to load the rows that a scan at `node` comes to next, which lie anywhere in memory.
  static void PrefetchAfter(const RowIndex::Node& node);

  // A key-range delete hides what older memtables and files have in its range.
  const DropIndex& drops() const { return drops_; }
  // The tables that it has changed. Call it only once the memtable takes no more commits.
  const std::map<TableId, TableWrites>& tables() const { return tables_; }

  Sequence first() const { return first_; }
  Sequence last() const { return last_.load(std::memory_order_acquire); }
  bool empty() const { return last() < first_; }
  // The time of its first commit, or kLastTime.
  Timestamp first_time() const { return first_time_.load(std::memory_order_relaxed); }

  size_t bytes_used() const { return nodes_.bytes_used() + contents_.bytes_used(); }
  size_t bytes_held() const { return nodes_.bytes_held() + contents_.bytes_held(); }

  // The work that reads have wasted on its tombstones. See TabletActivity::read_debt.
  std::atomic<uint64_t>& read_debt() const { return read_debt_; }

 private:
  // Each key-range delete makes the flush read some blocks, so their number is bounded too.
  static constexpr size_t kMaxDrops = 1024;

  const Fragment* Keep(const Fragment& fragment);

  const size_t capacity_;
  const Sequence first_;
  Arena nodes_;  // Apart from the contents, so that a search touches few pages.
  Arena contents_;
  RowIndex rows_;
  TreeEditor trees_;
  DropIndex drops_;
  std::map<TableId, TableWrites> tables_;
  std::atomic<Sequence> last_;
  std::atomic<Timestamp> first_time_ = kLastTime;
  mutable std::atomic<uint64_t> read_debt_ = 0;

  std::atomic<size_t> logged_bytes_ = 0;
  // Recently stored layouts, hashed by their size, so that rows with the same columns share one
  // copy.
  std::array<std::string_view, 16> recent_layouts_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MEMTABLE_MEMTABLE_H_
