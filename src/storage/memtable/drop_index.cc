#include "storage/memtable/drop_index.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

namespace widetable::internal {

void DropIndex::Add(Arena& arena, TableId table, const KeyRange& range, Sequence sequence) {
  Piece added{table, {arena.Copy(range.start)}, sequence};
  if (range.end) added.range.end = arena.Copy(*range.end);
  const Node* const previous = newest_.load(std::memory_order_relaxed);
  Node node{{}, sequence, count() + 1, previous, previous};
  std::vector<Piece> pieces = {added};
  for (size_t covered = 1; (node.number & covered) == 0; covered *= 2) {
    pieces = Overlay(pieces, node.rest->pieces);
    node.rest = node.rest->rest;
  }
  auto* stored = reinterpret_cast<Piece*>(arena.Allocate(pieces.size() * sizeof(Piece)));
  std::ranges::uninitialized_copy(pieces, std::span(stored, pieces.size()));
  node.pieces = {stored, pieces.size()};
  newest_.store(arena.New(node), std::memory_order_release);
}

size_t DropIndex::count() const {
  const Node* newest = newest_.load(std::memory_order_relaxed);
  return newest != nullptr ? newest->number : 0;
}

KeyRange DropIndex::FirstPart(TableId table, KeyRange range, Sequence visible) const {
  for (const Node* node = NewestVisible(visible); node != nullptr; node = node->rest) {
    const std::span<const Piece> pieces = node->Overlapping(table, range);
    if (pieces.empty()) continue;
    const KeyRange& first = pieces.front().range;
    range = range.Intersect({"", first.start > range.start ? first.start : first.end});
  }
  return range;
}

KeyRange DropIndex::LastPart(TableId table, KeyRange range, Sequence visible) const {
  for (const Node* node = NewestVisible(visible); node != nullptr; node = node->rest) {
    const std::span<const Piece> pieces = node->Overlapping(table, range);
    if (pieces.empty()) continue;
    const KeyRange& last = pieces.back().range;
    range.start =
        std::max(range.start, last.end && range.EndsAfter(*last.end) ? *last.end : last.start);
  }
  return range;
}

std::vector<KeyRange> DropIndex::Ranges(TableId table, Sequence visible) const {
  std::vector<KeyRange> ranges;
  for (const Node* node = NewestVisible(visible); node != nullptr; node = node->rest) {
    for (const Piece& piece : node->Overlapping(table, {})) ranges.push_back(piece.range);
  }
  return ranges;
}

std::span<const DropIndex::Piece> DropIndex::Node::Overlapping(TableId table,
                                                               const KeyRange& range) const {
  const auto first = std::ranges::partition_point(pieces, [&](const Piece& piece) {
    return piece.table != table ? piece.table < table : !piece.range.EndsAfter(range.start);
  });
  return {first, std::partition_point(first, pieces.end(), [&](const Piece& piece) {
            return piece.table == table && range.EndsAfter(piece.range.start);
          })};
}

// All of `newer`, and the parts of `older` that it does not cover.
std::vector<DropIndex::Piece> DropIndex::Overlay(std::span<const Piece> newer,
                                                 std::span<const Piece> older) {
  std::vector<Piece> uncovered;
  const Node covers{newer, {}, 0, nullptr, nullptr};
  for (const Piece& piece : older) {
    std::optional<std::string_view> start = piece.range.start;
    const auto keep_until = [&](std::optional<std::string_view> end) {
      if (start && !KeyRange{*start, end}.empty())
        uncovered.push_back({piece.table, {*start, end}, piece.sequence});
    };
    for (const Piece& cover : covers.Overlapping(piece.table, piece.range)) {
      keep_until(cover.range.start);
      start = cover.range.end;
    }
    keep_until(piece.range.end);
  }
  std::vector<Piece> merged;
  merged.reserve(newer.size() + uncovered.size());
  const auto start_of = [](const Piece& piece) {
    return std::pair(piece.table, piece.range.start);
  };
  std::ranges::merge(newer, uncovered, std::back_inserter(merged), {}, start_of, start_of);
  return merged;
}

const DropIndex::Node* DropIndex::NewestVisible(const Node* node, Sequence visible) {
  while (node != nullptr && node->sequence > visible) {
    node = node->rest != nullptr && node->rest->sequence > visible ? node->rest : node->previous;
  }
  return node;
}

std::optional<Sequence> DropIndex::FindFrom(const Node* newest, TableId table, std::string_view key,
                                            Sequence visible) {
  for (const Node* node = NewestVisible(newest, visible); node != nullptr; node = node->rest) {
    const auto found = std::ranges::partition_point(node->pieces, [&](const Piece& piece) {
      return piece.table != table ? piece.table < table : !piece.range.EndsAfter(key);
    });
    if (found != node->pieces.end() && found->table == table && found->range.start <= key)
      return found->sequence;
  }
  return std::nullopt;
}

}  // namespace widetable::internal
