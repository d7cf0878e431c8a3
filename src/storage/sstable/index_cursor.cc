#include "storage/sstable/index_cursor.h"

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>

#include "common/model/entry.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/large_values.h"
#include "storage/sstable/page.h"

namespace widetable::internal {
namespace {

constexpr size_t kNeighbours = 32;

Extent ExtentAt(const Page& index, size_t position) {
  return IndexValue::Parse(index.at(position).value).extent;
}

Cached<Page> OrFail(absl::StatusOr<Cached<Page>> page, ReadContext& context) {
  if (page.ok()) return *std::move(page);
  context.Fail(page.status());
  return {};
}

// The first position of an index page that does not end before the entry `target` of row `key`.
size_t FindEntry(const Page& page, std::string_view key, const EntryKey& target) {
  size_t first = page.LowerBound(key);
  if (!key.starts_with(page.prefix())) return first;
  const std::string_view suffix = key.substr(page.prefix().size());
  for (size_t end = page.count(); first < end;) {
    const size_t middle = first + (end - first) / 2;
    const Page::Record record = page.at(middle);
    // Prefetch both records that the next step of the search may look at.
    page.PrefetchRecord((first + middle) / 2);
    page.PrefetchRecord(std::min((middle + 1 + end) / 2, end - 1));
    if (record.suffix == suffix && IndexValue::Parse(record.value).EndsBefore(target)) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

}  // namespace

bool IndexCursor::SeekInPartition(std::string_view key) {
  partition_->PrefetchHeads();
  position_ = partition_->LowerBound(key);
  return CheckPosition();
}

bool IndexCursor::Seek(std::string_view key, const EntryKey& target) {
  if (!Enter(FindEntry(*section_->root, key, target))) return false;
  position_ = FindEntry(*partition_, key, target);
  return CheckPosition();
}

bool IndexCursor::SeekLast() {
  if (!Enter(section_->root->count() - 1)) return false;
  position_ = partition_->count() - 1;
  return true;
}

bool IndexCursor::Next() {
  if (++position_ < partition_->count()) return true;
  position_ = 0;
  return Enter(root_position_ + 1);
}

bool IndexCursor::Previous() {
  if (position_ == 0) {
    if (root_position_ == 0 || !Enter(root_position_ - 1)) return false;
    position_ = partition_->count();
  }
  --position_;
  return true;
}

bool IndexCursor::SeekResidentPartition(std::string_view key) {
  root_position_ = section_->root->LowerBound(key);
  const bool may_be_resident =
      root_position_ < section_->root->count() && section_->resident != nullptr;
  partition_ = may_be_resident ? section_->resident->Find(root_position_) : nullptr;
  return partition_ != nullptr;
}

void IndexCursor::RequestPartition(std::string_view key) {
  if (SeekResidentPartition(key) || root_position_ >= section_->root->count()) return;
  const DataFile& file = *section_->file->data();
  const Extent extent = ExtentAt(*section_->root, root_position_);
  if (!cache().Find<Page>({file.id(), extent.offset})) file.WillRead(extent);
}

bool IndexCursor::PrefetchCachedRow(std::string_view key) const {
  const Cached<Page> block = cache().Find<Page>(BlockKey(position_));
  if (!block) return false;
  if (const size_t position = block->Guess(key); position < block->count())
    block->PrefetchRecord(position);
  return true;
}

void IndexCursor::PrefetchRow(std::string_view key) const {
  if (!PrefetchCachedRow(key)) section_->file->data()->WillRead(value().extent);
}

bool IndexCursor::Fail(std::string_view fault) const {
  context_->Fail(section_->file->Damage(fault));
  return false;
}

bool IndexCursor::Enter(size_t root_position) {
  if (root_position >= section_->root->count()) return false;
  if (partition_ != nullptr && root_position == root_position_) return true;
  root_position_ = root_position;
  partition_ = section_->resident != nullptr ? section_->resident->Find(root_position) : nullptr;
  if (partition_ == nullptr) {
    partition_owner_ = FetchPartition();
    if (partition_owner_) partition_ = &*partition_owner_;
  }
  return partition_ != nullptr;
}

// A block's cache key is its partition's offset plus one plus its position in the partition. That
// offset lies inside the partition's frame, so no other item uses it. The block's real offset would
// have to be loaded from the partition's record, which would add a CPU cache miss to every hit.
Cache::Key IndexCursor::BlockKey(size_t position) const {
  return {section_->file->data()->id(),
          ExtentAt(*section_->root, root_position_).offset + 1 + position};
}

Cached<Page> IndexCursor::FetchPartition() {
  const DataFile& file = *section_->file->data();
  const Extent extent = ExtentAt(*section_->root, root_position_);
  if (Cached<Page> page = cache().Find<Page>({file.id(), extent.offset})) return page;
  Cached<Page> page = OrFail(reader_.ReadIndex(extent, context_->fill_cache), *context_);
  if (page && context_->fill_cache &&
      (section_->resident == nullptr || !section_->resident->TryKeep(root_position_, page))) {
    file.Keep(extent.offset, page, CachePriority::kIndex);
  }
  return page;
}

Cached<Page> IndexCursor::LoadBlock() {
  ++context_->stats.blocks_read;
  const Extent extent = ExtentAt(*partition_, position_);
  const bool in_order = ReadAhead();
  const bool keep = in_order || ShouldCache(cache(), extent, *context_);
  const size_t first = position_ / kNeighbours * kNeighbours;
  if (keep && !in_order && ShouldLoadNeighbours(first, first + kNeighbours))
    LoadNeighbours(first, first + kNeighbours);
  Cached<Page> block =
      OrFail(reader_.ReadBlock(extent, section_->info.dictionary, keep), *context_);
  if (block && keep)
    section_->file->data()->Keep(BlockKey(position_).offset, block, CachePriority::kRows);
  return block;
}

// After a load, a compaction or a start, scattered reads would fill the cache one small block at a
// time. Loading a block along with its neighbours costs less than half as much for each, and far
// less from a disk. That is a bet that they will be read too. So it is made only once several of
// them have been, and only if all files would about fit in the cache.
bool IndexCursor::ShouldLoadNeighbours(size_t first, size_t end) const {
  constexpr uint64_t kLeastMisses = 256;
  constexpr size_t kLeastCached = 4;
  const SortedFile& file = *section_->file;
  if (context_->scans || !cache().HasRoom() || file.store().live_bytes() > cache().limit() / 2 ||
      file.CountMiss() <=
          std::max<uint64_t>(kLeastMisses, 2 * kLeastCached * section_->root->count())) {
    return false;
  }
  size_t cached = 0;
  for (size_t position = first; position < std::min(end, partition_->count()); ++position)
    cached += cache().Find<Page>(BlockKey(position)) ? 1 : 0;
  return cached >= kLeastCached;
}

// Point reads that go through the keys in order miss one block after another. Each such miss also
// loads the blocks that follow, as many as the partition has before it. Returns whether it was one.
bool IndexCursor::ReadAhead() {
  if (context_->scans || !context_->fill_cache || cache().is_paused()) return false;
  std::atomic<uint64_t>& next = section_->file->next_block_in_order();
  const bool in_order = next.load(std::memory_order_relaxed) == BlockKey(position_).offset;
  const size_t end = position_ + 1 + (in_order ? std::min(position_, kNeighbours) : 0);
  next.store(BlockKey(end).offset, std::memory_order_relaxed);
  if (in_order) LoadNeighbours(position_, end);
  return in_order;
}

// A fault here is left for the read that needs that block.
void IndexCursor::LoadNeighbours(size_t first, size_t end) {
  constexpr uint64_t kMostBytes = 128 << 10;
  end = std::min(end, partition_->count());
  const uint64_t start = ExtentAt(*partition_, first).offset;
  const Extent last = ExtentAt(*partition_, end - 1);
  const Extent all{start, last.offset + last.size - start};
  if (all.size > kMostBytes || !reader_.Buffer(all).ok()) return;
  for (size_t position = first; position < end; ++position) {
    const Cache::Key key = BlockKey(position);
    if (position == position_ || cache().Find<Page>(key)) continue;
    const absl::StatusOr<Cached<Page>> block = reader_.ReadBlock(
        ExtentAt(*partition_, position), section_->info.dictionary, /*lasting=*/true);
    if (!block.ok()) return;
    section_->file->data()->Keep(key.offset, *block, CachePriority::kRows);
  }
}

bool IndexCursor::CheckPosition() const {
  return position_ < partition_->count() || Fail("the levels of an index disagree");
}

}  // namespace widetable::internal
