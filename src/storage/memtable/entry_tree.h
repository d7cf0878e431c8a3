#ifndef WIDETABLE_STORAGE_MEMTABLE_ENTRY_TREE_H_
#define WIDETABLE_STORAGE_MEMTABLE_ENTRY_TREE_H_

#include <cstdint>
#include <random>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "common/base/arena.h"
#include "common/model/accumulator.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"

namespace widetable::internal {

// A row's entries in a search tree (a treap) that never changes: a mutation makes a new tree that
// shares most nodes with the old. So a reader needs no lock, and the cost of a read depends on what
// the row holds, not on how often it was written. Null is the empty tree.
struct TreeNode;

class TreeEditor {
 public:
  explicit TreeEditor(Arena& arena) : arena_(arena) {}

  // The tree after a mutation. Its tombstones remove the cells in `root` that they cover, and stay
  // for older sources; its aggregates are folded into those there, or listed with them (see
  // UnmergedValue). With `collects_older`, each of its cells takes the place of an older one, if
  // the column has any.
  const TreeNode* Apply(const TreeNode* root, const Fragment& mutation,
                        bool collects_older = false);

 private:
  using Halves = std::pair<const TreeNode*, const TreeNode*>;

  const TreeNode* Put(const TreeNode* root, Entry cell, bool collects_older);
  // A node for the cell of a distinct count, with the values of `replaced` too unless that is null.
  TreeNode* NewSketchNode(Entry cell, const TreeNode* replaced);
  const TreeNode* DeleteVersions(const TreeNode* root, Entry tombstone);
  const TreeNode* DeleteFamily(const TreeNode* root, const Entry& tombstone);

  // The entries before `key`, and the rest.
  Halves Split(const TreeNode* node, const EntryKey& key);
  const TreeNode* Join(const TreeNode* left, const TreeNode* right);
  TreeNode* NewNode(const Entry& entry);
  uint32_t NextPriority();
  // Returns a node that may be modified: `node` itself if the current mutation created it, and
  // otherwise a copy.
  TreeNode* Own(const TreeNode* node);

  Arena& arena_;
  Accumulator accumulator_;
  uint32_t mutation_ = 0;
  uint32_t count_ = 0;       // See NextPriority.
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): only for balance.
};

class TreeCursor final : public EntryCursor {
 public:
  explicit TreeCursor(const TreeNode* root);

  void Next() override;
  void Seek(const EntryKey& target) override;

 private:
  void DescendLeft(const TreeNode* node);
  void Load();

  // The current node, last, and those of its ancestors that come after it.
  absl::InlinedVector<const TreeNode*, 24> path_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MEMTABLE_ENTRY_TREE_H_
