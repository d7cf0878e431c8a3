#include "storage/memtable/memtable.h"

#include <atomic>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "common/base/arena.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/threads.h"
#include "common/model/fragment.h"
#include "common/model/key_range.h"
#include "common/model/moment.h"
#include "common/model/mutation_packer.h"
#include "storage/memtable/row_index.h"

namespace widetable::internal {
namespace {

constexpr size_t kBytesPerBucket = 128;

// Whether the fragment is small enough for linear search, and so need not be put in a tree.
bool IsSmall(const Fragment& fragment) {
  constexpr size_t kColumns = 64;
  constexpr size_t kBytes = 1024;
  return fragment.plain ? fragment.columns() <= kColumns : fragment.size() <= kBytes;
}

// Whether no cell of `older` is left after the mutation.
bool Replaces(const PackedMutation& mutation, const Fragment& older) {
  return mutation.collects_older && older.plain && older.base <= mutation.fragment.base &&
         older.layout == mutation.fragment.layout;
}

// Skew-binary jumps, as in Myers's applicative stack.
void Link(RowVersion& version, const RowVersion& previous) {
  version.previous = &previous;
  version.depth = previous.depth + 1;
  const RowVersion* once = previous.jump;
  const RowVersion* twice = once != nullptr ? once->jump : nullptr;
  const bool even = twice != nullptr && previous.depth - once->depth == once->depth - twice->depth;
  version.jump = even ? twice : &previous;
}

}  // namespace

Memtable::Memtable(std::shared_ptr<ChunkPool> pool, size_t capacity, Sequence first)
    : capacity_(capacity),
      first_(first),
      nodes_(pool),
      contents_(std::move(pool)),
      rows_(nodes_, capacity / kBytesPerBucket),
      trees_(contents_),
      last_(Before(first)) {}

void Memtable::Begin(Moment commit) {
  if (empty()) first_time_.store(commit.time, std::memory_order_relaxed);
  last_.store(commit.sequence, std::memory_order_release);
}

void Memtable::Apply(TableId table, const HashedKey& key, const PackedMutation& mutation) {
  TableWrites& writes = tables_[table];
  writes.bytes += key.bytes.size() + mutation.fragment.size();
  writes.row_deletes += mutation.deletes_row ? 1 : 0;
  RowIndex::Node& node = rows_.FindOrAdd(table, key);
  RowVersion version{.sequence = last(), .deletes_row = mutation.deletes_row};
  if (const RowVersion* before = VersionOf(node, kLastSequence);
      before != nullptr && !mutation.deletes_row) {
    version.packed = before->packed;
    version.tree = before->tree;
    version.deletes_row = before->deletes_row;
  }
  if (const RowVersion* previous = node.latest()) Link(version, *previous);

  if (version.packed != nullptr && Replaces(mutation, *version.packed)) version.packed = nullptr;
  if (version.packed != nullptr || version.tree != nullptr || !IsSmall(mutation.fragment)) {
    version.tree = trees_.Apply(version.tree, mutation.fragment, mutation.collects_older);
  } else if (!mutation.fragment.empty()) {
    version.packed = Keep(mutation.fragment);
  }
  node.set_latest(contents_.New(version));
}

void Memtable::Drop(TableId table, const KeyRange& range) {
  tables_.try_emplace(table);
  drops_.Add(contents_, table, range, last());
}

bool Memtable::ChangedAfter(TableId table, const HashedKey& key, Sequence sequence) const {
  if (last() <= sequence) return false;
  const RowIndex::Node* node = rows_.Find(table, key);
  return (node != nullptr && node->latest()->sequence > sequence) ||
         drops_.Find(table, key.bytes, kLastSequence) > sequence;
}

const RowVersion* Memtable::VersionOf(const RowIndex::Node& node, Sequence visible) const {
  const RowVersion* version = node.latest();
  while (version != nullptr && version->sequence > visible) {
    const RowVersion* jump = version->jump;
    version = jump != nullptr && jump->sequence > visible ? jump : version->previous;
  }
  if (version == nullptr) return nullptr;
  return drops_.Find(node.table(), node.key(), visible) > version->sequence ? nullptr : version;
}

void Memtable::PrefetchAfter(const RowIndex::Node& node) {
  constexpr int kLines = 5;
  const RowIndex::Node* next = node.next();
  if (next == nullptr) return;
  __builtin_prefetch(next->next());
  next->PrefetchAhead();
  // A row's packed cells usually lie just before its version.
  const auto version = std::bit_cast<uintptr_t>(next->latest());
  for (int line = 0; line < kLines; ++line) {
    __builtin_prefetch(std::bit_cast<const char*>(version + 32 - line * kCacheLineBytes));
  }
}

const Fragment* Memtable::Keep(const Fragment& fragment) {
  std::string_view& layout = recent_layouts_[fragment.layout.size() % recent_layouts_.size()];
  if (layout != fragment.layout) layout = contents_.Copy(fragment.layout);
  return contents_.New(
      Fragment{layout, contents_.Copy(fragment.data), fragment.base, fragment.plain});
}

}  // namespace widetable::internal
