#include "storage/memtable/row_index.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/arena.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/mutex.h"
#include "common/base/threads.h"
#include "common/model/aggregate.h"

namespace widetable::internal {
namespace {

uint8_t HashByte(const HashedKey& key) { return static_cast<uint8_t>(key.hash >> 56); }

// The key's two bits in its bucket's filter.
uint8_t FilterBits(const HashedKey& key) {
  return static_cast<uint8_t>(1 << (key.hash >> 48 & 7) | 1 << (key.hash >> 52 & 7));
}

// Whether `node`, which is null past the end, comes before the key.
bool IsBefore(const RowIndex::Node* node, TableId table, std::string_view key) {
  return node != nullptr && (node->table() != table ? node->table() < table : node->key() < key);
}

// A node's key often reaches into the next cache line. Where it lies is known only once the node
// has been loaded, so without this the two misses would come one after the other.
void PrefetchWithKey(const RowIndex::Node* node) {
  __builtin_prefetch(node);
  __builtin_prefetch(std::bit_cast<const char*>(std::bit_cast<uintptr_t>(node) + kCacheLineBytes));
}

// A node and a radix-sort digit taken from its key. The sort compares digits, so it seldom has to
// load the nodes.
struct Sortable {
  uint64_t digit;
  RowIndex::Node* node;
};

constexpr size_t kDigitBytes = 7;

// Packs the seven key bytes at `offset` into the high bytes of a digit. The low byte is the number
// of key bytes from `offset` on, capped at eight.
uint64_t DigitAt(std::string_view key, size_t offset) {
  const std::string_view rest = key.substr(std::min(offset, key.size()));
  const auto bytes = static_cast<uint64_t>(rest.size() > kDigitBytes
                                               ? __builtin_bswap64(LoadFixed<uint64_t>(rest.data()))
                                               : BigEndian(rest).number());
  return (bytes & ~uint64_t{0xff}) | std::min(rest.size(), kDigitBytes + 1);
}

// Sorts `nodes` by their current digits. Then sorts each group with equal digits recursively, by
// the key bytes from `offset` on.
void Sort(std::span<Sortable> nodes, size_t offset) {
  if (!std::ranges::is_sorted(nodes, {}, &Sortable::digit)) {
    std::ranges::sort(nodes, {}, &Sortable::digit);
  }
  while (!nodes.empty()) {
    size_t equal = 1;
    while (equal < nodes.size() && nodes[equal].digit == nodes[0].digit) ++equal;
    const std::span<Sortable> group = nodes.first(equal);
    nodes = nodes.subspan(equal);
    if (equal == 1) continue;
    for (Sortable& member : group) member.digit = DigitAt(member.node->key(), offset);
    Sort(group, offset + kDigitBytes);
  }
}

}  // namespace

RowIndex::RowIndex(Arena& arena, size_t expected_rows)
    : arena_(arena), first_{.mask = std::bit_floor(expected_rows + 1) - 1} {}

RowIndex::Node& RowIndex::FindOrAdd(TableId table, const HashedKey& key) {
  if (Node* found = FindNode(table, key)) return *found;
  if (room_ == 0) AddHashTable();
  --room_;
  // One node in four reaches each further level.
  const int height = std::min(kMaxHeight, 1 + std::countr_zero(heights_()) / 2);
  Node* node = NewNode(key.bytes, height);
  std::atomic<Node*>& bucket = last_->buckets[last_->BucketOf(table, key)];
  node->table_ = table;
  node->hash_byte_ = HashByte(key);
  node->next_in_bucket_ = bucket.load(std::memory_order_relaxed);
  node->links()[0].store(newest_.load(std::memory_order_relaxed), std::memory_order_relaxed);
  newest_.store(node, std::memory_order_release);
  bucket.store(node, std::memory_order_release);
  std::atomic<uint8_t>& filter = last_->filters[last_->BucketOf(table, key)];
  filter.store(filter.load(std::memory_order_relaxed) | FilterBits(key), std::memory_order_relaxed);
  return *node;
}

void RowIndex::Order() const {
  Node* const wanted = newest_.load(std::memory_order_acquire);
  if (wanted == newest_ordered_.load(std::memory_order_acquire)) return;
  const MutexLock lock(order_mutex_);
  Node* const newest = newest_.load(std::memory_order_acquire);
  std::vector<Sortable> nodes;
  for (Node* node = newest; node != newest_ordered_.load(std::memory_order_relaxed);
       node = node->links()[0].load(std::memory_order_relaxed)) {
    nodes.push_back({Number(node->table_), node});
  }
  std::ranges::reverse(nodes);  // Keys often come in order.
  Sort(nodes, 0);

  constexpr size_t kAhead = 8;
  Path path;
  path.fill(head_.load(std::memory_order_relaxed));
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (i + kAhead < nodes.size()) __builtin_prefetch(nodes[i + kAhead].node);
    Link(*nodes[i].node, path);
  }
  newest_ordered_.store(newest, std::memory_order_release);
}

const RowIndex::Node* RowIndex::FirstFrom(TableId table, std::string_view key) const {
  Path path;
  path.back() = head_.load(std::memory_order_acquire);
  return path.back() != nullptr ? Search(table, key, kMaxHeight - 1, path) : nullptr;
}

const RowIndex::Node* RowIndex::LastBefore(TableId table, std::string_view key) const {
  Path path;
  Node* const head = path.back() = head_.load(std::memory_order_acquire);
  if (head == nullptr) return nullptr;
  Search(table, key, kMaxHeight - 1, path);
  return path[0] != head ? path[0] : nullptr;
}

// Each level of the skiplist is a random sample of the rows. This uses the smallest that is enough.
std::vector<std::string> RowIndex::Divide(TableId table, size_t parts) const {
  constexpr size_t kSamplesForEachPart = 16;
  Path path;
  path.back() = head_.load(std::memory_order_acquire);
  if (path.back() == nullptr || parts < 2) return {};
  Search(table, "", kMaxHeight - 1, path);
  std::vector<std::string_view> sample;
  for (int level = kMaxHeight - 1; level >= 0 && sample.size() < kSamplesForEachPart * parts;
       --level) {
    sample.clear();
    for (const Node* node = path[level]->links()[level].load(std::memory_order_acquire);
         node != nullptr && node->table() <= table;
         node = node->links()[level].load(std::memory_order_acquire)) {
      if (node->table() == table) sample.push_back(node->key());
    }
  }
  parts = std::min(parts, sample.size());
  std::vector<std::string> cuts;
  for (size_t part = 1; part < parts; ++part)
    cuts.emplace_back(sample[part * sample.size() / parts]);
  return cuts;
}

RowIndex::Node* RowIndex::FindNode(TableId table, const HashedKey& key) const {
  if (head_.load(std::memory_order_acquire) == nullptr) return nullptr;
  for (const HashTable* next = &first_; next != nullptr;
       next = next->next.load(std::memory_order_acquire)) {
    if (Node* node = next->Find(table, key)) return node;
  }
  return nullptr;
}

inline RowIndex::Node* RowIndex::HashTable::Find(TableId table, const HashedKey& key) const {
  const size_t bucket = BucketOf(table, key);
  const uint8_t bits = FilterBits(key);
  if ((filters[bucket].load(std::memory_order_relaxed) & bits) != bits) return nullptr;
  Node* node = buckets[bucket].load(std::memory_order_acquire);
  while (node != nullptr &&
         (node->hash_byte_ != HashByte(key) || node->table_ != table || node->key() != key.bytes)) {
    node = node->next_in_bucket_;
  }
  return node;
}

RowIndex::Node* RowIndex::Search(TableId table, std::string_view key, int level, Path& path) {
  Node* node = path[level];
  Node* limit = nullptr;  // Known not to be before the key.
  for (; level >= 0; --level) {
    Node* next = node->links()[level].load(std::memory_order_acquire);
    while (next != limit) {
      // This is the node to compare with next, if the search goes down here.
      if (level > 0) PrefetchWithKey(node->links()[level - 1].load(std::memory_order_relaxed));
      PrefetchWithKey(next);
      if (!IsBefore(next, table, key)) break;
      node = next;
      next = node->links()[level].load(std::memory_order_acquire);
    }
    limit = next;
    path[level] = node;
  }
  return limit;
}

// Inserts `node` into the skiplist. The search resumes from `path`, which the previous call left at
// a lower key.
void RowIndex::Link(Node& node, Path& path) {
  int stale = 0;
  while (stale < kMaxHeight && IsBefore(path[stale]->links()[stale].load(std::memory_order_relaxed),
                                        node.table_, node.key())) {
    ++stale;
  }
  if (stale > 0) Search(node.table_, node.key(), stale - 1, path);
  for (int level = 0; level < node.height_; ++level) {
    std::atomic<Node*>& link = std::exchange(path[level], &node)->links()[level];
    node.links()[level].store(link.load(std::memory_order_relaxed), std::memory_order_relaxed);
    link.store(&node, std::memory_order_release);
  }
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

void RowIndex::HashTable::Allocate(Arena& arena) {
  const size_t count = mask + 1;
  buckets = reinterpret_cast<std::atomic<Node*>*>(arena.Allocate(count * sizeof(*buckets)));
  std::uninitialized_value_construct_n(buckets, count);
  filters = reinterpret_cast<std::atomic<uint8_t>*>(arena.Allocate(count));
  std::uninitialized_value_construct_n(filters, count);
}

void RowIndex::AddHashTable() {
  constexpr size_t kRowsPerBucket = 4;
  constexpr size_t kGrowth = 16;
  if (head_.load(std::memory_order_relaxed) == nullptr) {
    first_.Allocate(arena_);
    head_.store(NewNode("", kMaxHeight), std::memory_order_release);
  } else {
    auto* larger =
        new (arena_.Allocate(sizeof(HashTable))) HashTable{.mask = kGrowth * (last_->mask + 1) - 1};
    larger->Allocate(arena_);
    last_->next.store(larger, std::memory_order_release);
    last_ = larger;
  }
  room_ = kRowsPerBucket * (last_->mask + 1);
}

}  // namespace widetable::internal
