#include "storage/commit/pending_rows.h"

#include <algorithm>
#include <utility>

#include "common/base/arena.h"
#include "storage/commit/commit_record.h"

namespace widetable::internal {
namespace {

// Later than every commit, so that no retired rule applies to the pending rows.
constexpr Sequence kPendingEpoch{uint64_t{1} << 63};

uint64_t HashOfRow(TableId table, const HashedKey& key) { return key.hash + Number(table); }

std::shared_ptr<Memtable> MemtableFor(std::string_view payload) {
  constexpr size_t kLargestArena = 1 << 20;
  const size_t bytes = std::min(4 * payload.size() + 4096, kLargestArena);
  return std::make_shared<Memtable>(std::make_shared<ChunkPool>(bytes, 0), bytes, kPendingEpoch);
}

}  // namespace

void PendingRows::Note(std::string_view payload) {
  if (payload.size() == noted_bytes_) return;
  ForEachWrite(
      payload.substr(noted_bytes_),
      [this](TableId table, std::string_view key) {
        rows_.insert(HashOfRow(table, HashedKey(key)));
      },
      [this](TableId table, const KeyRange& /*range*/) { tables_with_drops_.insert(table); });
  noted_bytes_ = payload.size();
}

bool PendingRows::Search(std::string_view payload, TableId table, const HashedKey& key) {
  Note(payload);
  return rows_.contains(HashOfRow(table, key)) || tables_with_drops_.contains(table);
}

PendingWrites PendingRows::Get(std::string_view payload, Timestamp time) {
  if (payload.empty()) return {};
  Note(payload);
  if (memtable_ == nullptr) {
    memtable_ = MemtableFor(payload);
    applied_bytes_ = 0;
  }
  if (applied_bytes_ < payload.size()) {
    // If this throws, the memtable holds part of a change, and must not be used again.
    std::shared_ptr<Memtable> memtable = std::move(memtable_);
    ApplyUnfinished(payload.substr(applied_bytes_), time, *memtable);
    memtable_ = std::move(memtable);
    applied_bytes_ = payload.size();
  }
  return {memtable_, memtable_->last()};
}

}  // namespace widetable::internal
