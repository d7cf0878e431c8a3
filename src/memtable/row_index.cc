#include "memtable/row_index.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "base/arena.h"
#include "base/coding.h"
#include "base/hash.h"
#include "base/ids.h"

namespace widetable::internal {
namespace {

uint8_t HashByte(const HashedKey& key) { return static_cast<uint8_t>(key.hash >> 56); }

}  // namespace

RowIndex::RowIndex(Arena& arena, size_t expected_rows)
    : arena_(arena), bucket_mask_(std::bit_floor(expected_rows + 1) - 1) {}

RowIndex::Node& RowIndex::FindOrAdd(TableId table, const HashedKey& key) {
  if (Node* found = FindNode(table, key)) return *found;
  Node* head = head_.load(std::memory_order_relaxed);
  if (head == nullptr) head = Initialize();

  Path path;
  Search(head, table, key.bytes, path);
  // One node in four reaches each further level.
  const int height = std::min(kMaxHeight, 1 + std::countr_zero(heights_()) / 2);
  Node* node = NewNode(key.bytes, height);
  std::atomic<Node*>& bucket = buckets_[BucketOf(table, key)];
  node->table_ = table;
  node->hash_byte_ = HashByte(key);
  node->next_in_bucket_ = bucket.load(std::memory_order_relaxed);
  for (int level = 0; level < height; ++level) {
    std::atomic<Node*>& link = path[level]->links()[level];
    node->links()[level].store(link.load(std::memory_order_relaxed), std::memory_order_relaxed);
    link.store(node, std::memory_order_release);
  }
  bucket.store(node, std::memory_order_release);
  return *node;
}

const RowIndex::Node* RowIndex::FirstFrom(TableId table, std::string_view key) const {
  Node* head = head_.load(std::memory_order_acquire);
  Path path;
  return head != nullptr ? Search(head, table, key, path) : nullptr;
}

const RowIndex::Node* RowIndex::LastBefore(TableId table, std::string_view key) const {
  Node* head = head_.load(std::memory_order_acquire);
  if (head == nullptr) return nullptr;
  Path path;
  Search(head, table, key, path);
  return path[0] != head ? path[0] : nullptr;
}

RowIndex::Node* RowIndex::FindNode(TableId table, const HashedKey& key) const {
  if (head_.load(std::memory_order_acquire) == nullptr) return nullptr;
  Node* node = buckets_[BucketOf(table, key)].load(std::memory_order_acquire);
  while (node != nullptr &&
         (node->hash_byte_ != HashByte(key) || node->table_ != table || node->key() != key.bytes)) {
    node = node->next_in_bucket_;
  }
  return node;
}

RowIndex::Node* RowIndex::Search(Node* head, TableId table, std::string_view key,
                                 Path& path) const {
  Node* node = head;
  Node* limit = nullptr;  // Known not to be before the key.
  for (int level = kMaxHeight - 1; level >= 0; --level) {
    while (true) {
      Node* next = node->links()[level].load(std::memory_order_acquire);
      if (next == limit) break;
      // If `next` is too far, this is the node after it to look at. Both misses then overlap.
      if (level > 0) __builtin_prefetch(node->links()[level - 1].load(std::memory_order_relaxed));
      if (next->table_ != table ? next->table_ > table : next->key() >= key) {
        limit = next;
        break;
      }
      node = next;
    }
    path[level] = node;
  }
  return limit;
}

RowIndex::Node* RowIndex::NewNode(std::string_view key, int height) {
  const size_t key_offset = sizeof(Node) + height * sizeof(std::atomic<Node*>);
  char* memory = arena_.Allocate(key_offset + key.size());
  Node* node = new (memory) Node;
  node->key_size_ = static_cast<uint16_t>(key.size());
  node->height_ = static_cast<uint8_t>(height);
  std::uninitialized_value_construct_n(node->links(), height);
  StoreBytes(memory + key_offset, key);
  return node;
}

RowIndex::Node* RowIndex::Initialize() {
  const size_t buckets = bucket_mask_ + 1;
  buckets_ = reinterpret_cast<std::atomic<Node*>*>(arena_.Allocate(buckets * sizeof(*buckets_)));
  std::uninitialized_value_construct_n(buckets_, buckets);
  Node* head = NewNode("", kMaxHeight);
  head_.store(head, std::memory_order_release);
  return head;
}

}  // namespace widetable::internal
