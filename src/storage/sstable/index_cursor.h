#ifndef WIDETABLE_STORAGE_SSTABLE_INDEX_CURSOR_H_
#define WIDETABLE_STORAGE_SSTABLE_INDEX_CURSOR_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "common/base/cache.h"
#include "common/base/hash.h"
#include "common/model/entry.h"
#include "storage/sstable/bloom.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/frame_reader.h"
#include "storage/sstable/page.h"
#include "storage/sstable/sorted_file.h"

namespace widetable::internal {

// Moves among the blocks of a section, by its two levels of index. Each move returns whether it is
// at a block: it is not if it went past an end, or failed the context.
class IndexCursor {
 public:
  IndexCursor(const Section& section, ReadContext& context)
      : section_(&section), context_(&context), reader_(*section.file->data(), &context) {}

  // To the block where the first row from `key` on begins.
  bool Seek(std::string_view key) { return SeekPartition(key) && SeekInPartition(key); }
  // The same in two steps, between which MayContain can be asked.
  bool SeekPartition(std::string_view key) { return Enter(section_->root->LowerBound(key)); }
  bool MayContain(const HashedKey& key) const {
    return BloomFilterMayContain(partition_->extra(), key.hash);
  }
  // Like SeekPartition, but false also if that partition is not resident.
  bool SeekResidentPartition(std::string_view key);
  bool SeekInPartition(std::string_view key);

  // Moves to the block with the first entry at or after `target` in row `key`, which must exist. If
  // the row has no such entry, moves to the row's last block.
  bool Seek(std::string_view key, const EntryKey& target);
  bool SeekLast();
  bool Next();
  bool Previous();

  std::string key() const { return partition_->KeyAt(position_); }
  IndexValue value() const { return IndexValue::Parse(partition_->at(position_).value); }
  // From the cache, or else the file. Nothing if it fails the context.
  Cached<Page> FetchBlock() {
    ++context_->stats.blocks_seen;
    Cached<Page> block = cache().Find<Page>(BlockKey(position_));
    return block ? std::move(block) : LoadBlock();
  }
  // For a reader of many rows, which takes each step for all of them before the next, so that their
  // waits for memory and for the disk overlap. The first two replace SeekPartition, and the next
  // two go before MayContain and SeekInPartition.
  void RequestPartition(std::string_view key);
  bool EnterRequestedPartition() { return Enter(root_position_); }
  void PrefetchFilter(const HashedKey& key) const {
    PrefetchBloomFilter(partition_->extra(), key.hash);
  }
  void PrefetchPartition() const { partition_->PrefetchHeads(); }
  void PrefetchCacheSlot() const { cache().PrefetchSlot(BlockKey(position_)); }
  void PrefetchCachedBlock() const { cache().PrefetchItem(BlockKey(position_)); }
  // False if the block is not cached.
  bool PrefetchCachedRow(std::string_view key) const;
  // The same, but asks the disk for a block that is not.
  void PrefetchRow(std::string_view key) const;

  const Section& section() const { return *section_; }

  // Fails the context, and returns false.
  bool Fail(std::string_view fault) const;

 private:
  bool Enter(size_t root_position);
  bool CheckPosition() const;
  Cache& cache() const { return section_->file->store().cache(); }
  Cache::Key BlockKey(size_t position) const;
  Cached<Page> FetchPartition();
  Cached<Page> LoadBlock();
  bool ShouldLoadNeighbours(size_t first, size_t end) const;
  bool ReadAhead();
  void LoadNeighbours(size_t first, size_t end);

  const Section* section_;
  ReadContext* context_;
  FrameReader reader_;
  size_t root_position_ = 0;
  const Page* partition_ = nullptr;
  Cached<Page> partition_owner_;  // Unless it is resident.
  size_t position_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_INDEX_CURSOR_H_
