#ifndef WIDETABLE_MEMTABLE_ROW_INDEX_H_
#define WIDETABLE_MEMTABLE_ROW_INDEX_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string_view>

#include "base/arena.h"
#include "base/hash.h"
#include "base/ids.h"

namespace widetable::internal {

struct RowVersion;

// The rows of a memtable: a skiplist for their order, and a hash table for finding one. One thread
// adds rows while any number read, without locks.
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

  // It takes no memory until the first row comes.
  RowIndex(Arena& arena, size_t expected_rows);

  // A new node has no version.
  Node& FindOrAdd(TableId table, const HashedKey& key);

  // These return null if there is no such row. The last two may return another table's.
  const Node* Find(TableId table, const HashedKey& key) const { return FindNode(table, key); }
  const Node* FirstFrom(TableId table, std::string_view key) const;
  const Node* LastBefore(TableId table, std::string_view key) const;

 private:
  static constexpr int kMaxHeight = 12;
  using Path = std::array<Node*, kMaxHeight>;

  size_t BucketOf(TableId table, const HashedKey& key) const {
    return (key.hash + Number(table)) & bucket_mask_;
  }
  Node* FindNode(TableId table, const HashedKey& key) const;
  // Fills `path` with the last node before the key at each level, and returns the node after it.
  Node* Search(Node* head, TableId table, std::string_view key, Path& path) const;
  Node* NewNode(std::string_view key, int height);
  Node* Initialize();

  Arena& arena_;
  const size_t bucket_mask_;
  std::atomic<Node*>* buckets_ = nullptr;  // Set before head_.
  std::atomic<Node*> head_ = nullptr;
  std::minstd_rand heights_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): only for balance.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_MEMTABLE_ROW_INDEX_H_
