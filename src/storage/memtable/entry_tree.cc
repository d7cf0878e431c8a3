#include "storage/memtable/entry_tree.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>

#include "common/base/assert.h"
#include "common/base/coding.h"
#include "common/base/threads.h"
#include "common/model/aggregate.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/time.h"
#include "widetable/schema.h"
#include "widetable/timestamp.h"

namespace widetable::internal {
namespace {

// The values of a distinct count's cell, newest first. The last is the result of the latest merge.
struct SketchList {
  UnmergedValue newest;
  // How many more bytes of values it takes before they are all merged.
  size_t room;
};

// The family, the qualifier and the value follow it in memory. In place of its value, the cell of a
// distinct count has the address of its SketchList.
struct TreeEntry {
  Timestamp time;
  Timestamp oldest_deleted;
  uint32_t value_size;
  uint16_t qualifier_size;
  uint8_t family_size;
  EntryKind kind : 4;
  Aggregation aggregation : 4;

  const char* bytes() const { return reinterpret_cast<const char*>(this + 1); }
  EntryKey key() const {
    return {{bytes(), family_size}, {bytes() + family_size, qualifier_size}, kind, time};
  }
  std::string_view value() const { return {bytes() + family_size + qualifier_size, value_size}; }
  bool is_sketch() const {
    return aggregation == Aggregation::kDistinctCount && kind == EntryKind::kCell;
  }
  const SketchList& sketches() const {
    return *std::bit_cast<const SketchList*>(LoadFixed<uintptr_t>(value().data()));
  }
};

}  // namespace

struct TreeNode {
  const TreeNode* left;
  const TreeNode* right;
  const void* stored;
  uint32_t priority;  // No lower than its children's.
  uint32_t mutation;  // The number of the mutation that created this node.

  const TreeEntry& entry() const { return *static_cast<const TreeEntry*>(stored); }
  EntryKey key() const { return entry().key(); }
};

namespace {

// A node's entry follows it in memory, unless the node is a copy.
void Prefetch(const TreeNode* node) {
  __builtin_prefetch(node);
  __builtin_prefetch(std::bit_cast<const char*>(std::bit_cast<uintptr_t>(node) + kCacheLineBytes));
}

const TreeNode* Find(const TreeNode* node, const EntryKey& key) {
  while (node != nullptr) {
    const int order = Compare(key, node->key());
    if (order == 0) break;
    node = order < 0 ? node->left : node->right;
  }
  return node;
}

// The first entry from `key` on, if that is a cell of the same column.
const TreeNode* FindNextVersion(const TreeNode* node, const EntryKey& key) {
  const TreeNode* next = nullptr;
  while (node != nullptr) {
    const bool after = Compare(key, node->key()) <= 0;
    if (after) next = node;
    node = after ? node->left : node->right;
  }
  const bool found =
      next != nullptr && next->entry().kind == EntryKind::kCell && next->key().SameColumn(key);
  return found ? next : nullptr;
}

const TreeNode* Last(const TreeNode* node) {
  while (node != nullptr && node->right != nullptr) node = node->right;
  return node;
}

}  // namespace

const TreeNode* TreeEditor::Apply(const TreeNode* root, const Fragment& mutation,
                                  bool collects_older) {
  ++mutation_;
  count_ = static_cast<uint32_t>(random_());
  ReadContext context;
  for (FragmentCursor cursor(mutation, nullptr, context); cursor.valid(); cursor.Next()) {
    const Entry& entry = cursor.entry();
    if (entry.key.kind == EntryKind::kCell) {
      root = Put(root, entry, collects_older);
    } else if (entry.key.kind == EntryKind::kDeleteVersions) {
      root = DeleteVersions(root, entry);
    } else {
      root = DeleteFamily(root, entry);
    }
  }
  return root;
}

const TreeNode* TreeEditor::Put(const TreeNode* root, Entry cell, bool collects_older) {
  const TreeNode* replaced =
      collects_older ? FindNextVersion(root, cell.key) : Find(root, cell.key);
  BigEndian total;
  const bool is_sketch = cell.aggregation == Aggregation::kDistinctCount;
  if (replaced != nullptr && cell.aggregation != Aggregation::kNone && !is_sketch) {
    total = Combine(cell.aggregation, replaced->entry().value(), cell.value);
    cell.value = total.bytes();
  }
  TreeNode* added = is_sketch ? NewSketchNode(cell, replaced) : NewNode(cell);

  const TreeNode** link = &root;
  while (*link != replaced && (replaced != nullptr || (*link)->priority >= added->priority)) {
    TreeNode* parent = Own(*link);
    *link = parent;
    link = Compare(cell.key, parent->key()) < 0 ? &parent->left : &parent->right;
  }
  if (replaced != nullptr) {
    added->priority = replaced->priority;
    added->left = replaced->left;
    added->right = replaced->right;
  } else {
    std::tie(added->left, added->right) = Split(*link, cell.key);
  }
  *link = added;
  return root;
}

// The list is merged when its newer values outweigh the result of the last merge. So merging costs
// a write time and memory in proportion to its own size, and a read has at most about twice the
// bytes of the sketch to go through.
TreeNode* TreeEditor::NewSketchNode(Entry cell, const TreeNode* replaced) {
  constexpr size_t kLeastRoom = 256;
  const SketchList* before = replaced != nullptr && replaced->entry().is_sketch()
                                 ? &replaced->entry().sketches()
                                 : nullptr;
  SketchList list;
  if (before != nullptr && cell.value.size() <= before->room) {
    list = {{arena_.Copy(cell.value), &before->newest}, before->room - cell.value.size()};
  } else {
    if (before != nullptr) {
      accumulator_.Start(cell.aggregation);
      accumulator_.Add(cell.value);
      accumulator_.Add(&before->newest);
      WT_ASSERT(accumulator_.ok());  // They were checked when written, or when read from the log.
      cell.value = accumulator_.Finish();
    }
    list = {{arena_.Copy(cell.value), nullptr}, std::max(cell.value.size(), kLeastRoom)};
  }
  char address[sizeof(uintptr_t)];
  cell.value = {address, StoreFixed(address, std::bit_cast<uintptr_t>(arena_.New(list)))};
  return NewNode(cell);
}

const TreeNode* TreeEditor::DeleteVersions(const TreeNode* root, Entry tombstone) {
  const EntryKey column = tombstone.key;
  const Interval deleted = tombstone.deleted();
  const Timestamp older = deleted.oldest - kTick;
  auto [before, from_tombstone] = Split(root, column);
  const auto [overlapped, after_tombstone] =
      Split(from_tombstone, column.At(EntryKind::kDeleteVersions, older));
  const auto [between, from_cells] =
      Split(after_tombstone, column.At(EntryKind::kCell, deleted.newest));
  const TreeNode* after = Split(from_cells, column.At(EntryKind::kCell, older)).second;

  // The tombstones of a column stay disjoint.
  const auto absorb = [&tombstone](const TreeEntry& other) {
    tombstone.key.time = std::max(tombstone.key.time, other.time);
    tombstone.oldest_deleted = std::min(tombstone.oldest_deleted, other.oldest_deleted);
  };
  if (overlapped != nullptr) absorb(Last(overlapped)->entry());
  if (const TreeNode* newer = Last(before);
      newer != nullptr && newer->entry().kind == EntryKind::kDeleteVersions &&
      newer->key().SameColumn(column) && newer->entry().oldest_deleted <= deleted.newest) {
    absorb(newer->entry());
    before = Split(before, newer->key()).first;
  }
  return Join(Join(before, NewNode(tombstone)), Join(between, after));
}

const TreeNode* TreeEditor::DeleteFamily(const TreeNode* root, const Entry& tombstone) {
  const auto [before, rest] = Split(root, tombstone.key);
  const TreeNode* after = Split(rest, EntryKey::FamilyEnd(tombstone.key.family)).second;
  return Join(Join(before, NewNode(tombstone)), after);
}

TreeEditor::Halves TreeEditor::Split(const TreeNode* node, const EntryKey& key) {
  Halves halves = {nullptr, nullptr};
  const TreeNode** before = &halves.first;
  const TreeNode** rest = &halves.second;
  while (node != nullptr) {
    TreeNode* owned = Own(node);
    const bool is_before = Compare(owned->key(), key) < 0;
    const TreeNode**& link = is_before ? before : rest;
    *link = owned;
    link = is_before ? &owned->right : &owned->left;
    node = std::exchange(*link, nullptr);
  }
  return halves;
}

const TreeNode* TreeEditor::Join(const TreeNode* left, const TreeNode* right) {
  if (left == nullptr) return right;
  if (right == nullptr) return left;
  if (left->priority >= right->priority) {
    TreeNode* top = Own(left);
    top->right = Join(top->right, right);
    return top;
  }
  TreeNode* top = Own(right);
  top->left = Join(left, top->left);
  return top;
}

TreeNode* TreeEditor::NewNode(const Entry& entry) {
  const EntryKey& key = entry.key;
  TreeNode* node = arena_.New(TreeNode{nullptr, nullptr, nullptr, NextPriority(), mutation_});
  char* memory = arena_.Allocate(sizeof(TreeEntry) + key.family.size() + key.qualifier.size() +
                                 entry.value.size());
  node->stored = new (memory) TreeEntry{key.time,
                                        entry.oldest_deleted,
                                        static_cast<uint32_t>(entry.value.size()),
                                        static_cast<uint16_t>(key.qualifier.size()),
                                        static_cast<uint8_t>(key.family.size()),
                                        key.kind,
                                        entry.aggregation};
  StoreBytes(StoreBytes(StoreBytes(memory + sizeof(TreeEntry), key.family), key.qualifier),
             entry.value);
  return node;
}

// A mutation's entries arrive in key order. Every second entry gets a higher priority than its
// neighbours, every fourth a higher one still, and so on, which balances the tree better than
// random priorities would. The count starts at a random value for each mutation, so that repeated
// writes do not always give the same column the same priority.
uint32_t TreeEditor::NextPriority() {
  constexpr int kRandomBits = 26;
  const auto rank = static_cast<uint32_t>(std::countr_zero(++count_));
  return rank << kRandomBits | static_cast<uint32_t>(random_() % (1U << kRandomBits));
}

TreeNode* TreeEditor::Own(const TreeNode* node) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): no reader has seen this node yet.
  if (node->mutation == mutation_) return const_cast<TreeNode*>(node);
  TreeNode* copy = arena_.New(*node);
  copy->mutation = mutation_;
  return copy;
}

TreeCursor::TreeCursor(const TreeNode* root) {
  DescendLeft(root);
  Load();
}

void TreeCursor::Next() {
  const TreeNode* node = path_.back();
  path_.pop_back();
  DescendLeft(node->right);
  Load();
}

void TreeCursor::Seek(const EntryKey& target) {
  const auto not_before = [&](const TreeNode* node) { return Compare(node->key(), target) >= 0; };
  if (path_.empty() || not_before(path_.back())) return;
  // The path is in descending order. The target lies under the greatest node that is before it.
  const auto* const passed = std::partition_point(path_.begin(), path_.end() - 1, not_before);
  const TreeNode* node = (*passed)->right;
  path_.erase(passed, path_.end());
  while (node != nullptr) {
    Prefetch(node->left);
    Prefetch(node->right);
    const bool after = not_before(node);
    if (after) path_.push_back(node);
    node = after ? node->left : node->right;
  }
  Load();
}

void TreeCursor::DescendLeft(const TreeNode* node) {
  for (; node != nullptr; node = node->left) path_.push_back(node);
}

void TreeCursor::Load() {
  valid_ = !path_.empty();
  if (!valid_) return;
  const TreeEntry& stored = path_.back()->entry();
  entry_.key = stored.key();
  entry_.oldest_deleted = stored.oldest_deleted;
  entry_.value = stored.value();
  entry_.aggregation = stored.aggregation;
  entry_.unmerged = nullptr;
  if (stored.is_sketch()) [[unlikely]] {
    entry_.value = stored.sketches().newest.value;
    entry_.unmerged = stored.sketches().newest.earlier;
  }
}

}  // namespace widetable::internal
