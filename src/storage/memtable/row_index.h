#ifndef WIDETABLE_STORAGE_MEMTABLE_ROW_INDEX_H_
#define WIDETABLE_STORAGE_MEMTABLE_ROW_INDEX_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/arena.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/mutex.h"

namespace widetable::internal {

struct RowVersion;

// The rows of a memtable: a hash table for finding one, and a skiplist for their order. One thread
// adds rows while any number read, without locks.
//
// Inserting into the skiplist would be the most expensive part of a write. So a new row goes only
// into the hash table. When a scan or a flush needs the order, all new rows are sorted and linked
// into the skiplist together, which is much cheaper.
class RowIndex {
 public:
  // Its links and then its key follow it in memory.
  class Node {
   public:
    TableId table() const { return table_; }
    std::string_view key() const {
      return {reinterpret_cast<const char*>(links() + height_), key_size_};
    }
    const Node* next() const { return links()[0].load(std::memory_order_acquire); }

    // Starts to load some rows that lie further on than the next.
    void PrefetchAhead() const {
      for (int level = 1; level < std::min<int>(height_, 3); ++level) {
        __builtin_prefetch(links()[level].load(std::memory_order_relaxed));
      }
    }

    const RowVersion* latest() const { return latest_.load(std::memory_order_acquire); }
    void set_latest(const RowVersion* version) {
      latest_.store(version, std::memory_order_release);
    }

   private:
    friend class RowIndex;

    const std::atomic<Node*>* links() const {
      return reinterpret_cast<const std::atomic<Node*>*>(this + 1);
    }
    std::atomic<Node*>* links() { return reinterpret_cast<std::atomic<Node*>*>(this + 1); }

    std::atomic<const RowVersion*> latest_ = nullptr;
    Node* next_in_bucket_ = nullptr;
    TableId table_{};
    uint16_t key_size_ = 0;
    uint8_t height_ = 0;
    uint8_t hash_byte_ = 0;
  };

  // It takes no memory until the first row comes. It stays quick with far more rows than expected,
  // as one large commit can bring.
  RowIndex(Arena& arena, size_t expected_rows);

  // For the writer. A new node has no version.
  Node& FindOrAdd(TableId table, const HashedKey& key);

  void Prefetch(TableId table, const HashedKey& key) const {
    if (head_.load(std::memory_order_acquire) == nullptr) return;
    __builtin_prefetch(&first_.filters[first_.BucketOf(table, key)]);
    __builtin_prefetch(&first_.buckets[first_.BucketOf(table, key)]);
  }

  // Starts to load the first node that FindOrAdd will look at. Call it a while after Prefetch.
  void PrefetchNode(TableId table, const HashedKey& key) const {
    if (head_.load(std::memory_order_acquire) == nullptr) return;
    __builtin_prefetch(first_.buckets[first_.BucketOf(table, key)].load(std::memory_order_relaxed));
  }

  // Links the rows added so far into the skiplist, so that FirstFrom, LastBefore and Node::next see
  // them. Any thread may call this. Concurrent calls run one at a time.
  void Order() const;

  // These return null if there is no such row. The last two may return another table's.
  const Node* Find(TableId table, const HashedKey& key) const { return FindNode(table, key); }
  const Node* FirstFrom(TableId table, std::string_view key) const;
  const Node* LastBefore(TableId table, std::string_view key) const;
  // Keys that divide the table's ordered rows into about this many parts of similar size.
  std::vector<std::string> Divide(TableId table, size_t parts) const;

 private:
  static constexpr int kMaxHeight = 12;
  using Path = std::array<Node*, kMaxHeight>;

  // Readers take no lock, so a table cannot be resized. Once it is crowded, new rows go to a much
  // larger one that follows it.
  struct HashTable {
    size_t BucketOf(TableId table, const HashedKey& key) const {
      return (key.hash + Number(table)) & mask;
    }
    void Allocate(Arena& arena);
    Node* Find(TableId table, const HashedKey& key) const;

    size_t mask = 0;
    std::atomic<Node*>* buckets = nullptr;
    // A one-byte Bloom filter for each bucket. Most searches are for rows that are not here, and
    // these few bytes spare them the cache misses on the bucket and its nodes.
    std::atomic<uint8_t>* filters = nullptr;
    std::atomic<HashTable*> next = nullptr;
  };

  Node* FindNode(TableId table, const HashedKey& key) const;
  // From `level` down, moves `path` on to the last node before the key. Returns the node after it.
  static Node* Search(TableId table, std::string_view key, int level, Path& path);
  static void Link(Node& node, Path& path);
  Node* NewNode(std::string_view key, int height);
  void AddHashTable();

  Arena& arena_;
  HashTable first_;  // Allocated before head_ is set.
  HashTable* last_ = &first_;
  size_t room_ = 0;  // The rows that last_ can still take.
  std::atomic<Node*> head_ = nullptr;
  // Until a node is ordered, its first link leads to the node that was added before it.
  std::atomic<Node*> newest_ = nullptr;
  mutable std::atomic<Node*> newest_ordered_ = nullptr;
  mutable Mutex order_mutex_;  // Lets one thread at a time link new nodes.
  std::minstd_rand heights_;   // NOLINT(cert-msc32-c,cert-msc51-cpp): only for balance.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MEMTABLE_ROW_INDEX_H_
