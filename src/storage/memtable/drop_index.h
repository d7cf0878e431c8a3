#ifndef WIDETABLE_STORAGE_MEMTABLE_DROP_INDEX_H_
#define WIDETABLE_STORAGE_MEMTABLE_DROP_INDEX_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/base/arena.h"
#include "common/base/ids.h"
#include "common/model/key_range.h"

namespace widetable::internal {

// The key-range deletes of a memtable. One thread adds while any number read, without locks.
//
// Delete number n gets a node that describes the last 2^k deletes, where 2^k is the largest power
// of two that divides n, as in a Fenwick tree. So the first n deletes are described by at most log
// n nodes: those for 11 deletes are nodes 11, 10 and 8. Each node has sorted ranges that do not
// overlap, and never changes.
class DropIndex {
 public:
  void Add(Arena& arena, TableId table, const KeyRange& range, Sequence sequence);
  // For the writer.
  size_t count() const;

  // The sequence of the newest visible delete that covers the key, if there is one.
  std::optional<Sequence> Find(TableId table, std::string_view key, Sequence visible) const {
    const Node* newest = newest_.load(std::memory_order_acquire);
    return newest != nullptr ? FindFrom(newest, table, key, visible) : std::nullopt;
  }
  // The part at the start of `range`, or at its end, inside which no visible delete begins or ends.
  KeyRange FirstPart(TableId table, KeyRange range, Sequence visible) const;
  KeyRange LastPart(TableId table, KeyRange range, Sequence visible) const;
  // All that the visible deletes cover. The ranges may overlap.
  std::vector<KeyRange> Ranges(TableId table, Sequence visible) const;

 private:
  struct Piece {
    TableId table{};
    KeyRange range = {};
    Sequence sequence{};
  };
  struct Node {
    std::span<const Piece> pieces;
    Sequence sequence;
    size_t number;
    const Node* previous;  // Number n - 1.
    const Node* rest;      // Number n - 2^k, which leads to all earlier deletes.

    // Those of the table that overlap `range`.
    std::span<const Piece> Overlapping(TableId table, const KeyRange& range) const;
  };

  static std::vector<Piece> Overlay(std::span<const Piece> newer, std::span<const Piece> older);
  static const Node* NewestVisible(const Node* node, Sequence visible);
  static std::optional<Sequence> FindFrom(const Node* newest, TableId table, std::string_view key,
                                          Sequence visible);
  const Node* NewestVisible(Sequence visible) const {
    return NewestVisible(newest_.load(std::memory_order_acquire), visible);
  }

  std::atomic<const Node*> newest_ = nullptr;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MEMTABLE_DROP_INDEX_H_
