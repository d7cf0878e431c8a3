#include "storage/sstable/row_cursor.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "common/base/cache.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/key_range.h"
#include "storage/sstable/index_cursor.h"
#include "storage/sstable/page.h"
#include "storage/sstable/sorted_file.h"

namespace widetable::internal {

Cached<Page> FindRow(const Section& section, const HashedKey& key, ReadContext& context,
                     StoredRow& row) {
  IndexCursor index(section, context);
  if (!index.SeekPartition(key.bytes)) return {};
  ++context.bloom_checks;
  if (!index.MayContain(key)) {
    ++context.bloom_negatives;
    return {};
  }
  if (!index.SeekInPartition(key.bytes)) return {};
  return FindRowInBlock(index, key.bytes, context, row);
}

Cached<Page> FindRowInBlock(IndexCursor& index, std::string_view key, ReadContext& context,
                            StoredRow& row) {
  Cached<Page> block = index.FetchBlock();
  if (!block) return {};
  const size_t position = block->LowerBound(key);
  if (position < block->count()) block->PrefetchRecord(position);
  if (position == block->count() || !block->KeyIs(position, key)) {
    ++context.bloom_false_positives;
    return {};
  }
  row.section = &index.section();
  if (row.Parse(*block, block->at(position).value)) return block;
  index.Fail("a row is malformed");
  return {};
}

bool RowCursor::Seek(std::string_view key) {
  if (!index_.Seek(key) || !EnterBlock()) return false;
  position_ = block_->LowerBound(key);
  if (position_ == block_->count()) return index_.Fail("an index and a block disagree");
  block_->PrefetchFrom(position_);
  return Load();
}

bool RowCursor::SeekBefore(std::optional<std::string_view> key) {
  const Page& root = *row_.section->root;
  if (key && root.LowerBound(*key) < root.count()) return Seek(*key) && Previous();
  if (!index_.SeekLast() || !EnterBlock()) return false;
  position_ = block_->count();
  return StepBack();
}

bool RowCursor::Previous() {
  if (position_ > 1) return StepBack();
  const std::string before(key());
  if (position_ == 0) {
    if (!index_.Previous() || !EnterBlock()) return false;
    position_ = block_->count();
  }
  return StepBack() && (key() < before || index_.Fail("its rows are out of order"));
}

bool RowCursor::NextInAnotherBlock() {
  if (row_.continues()) return Seek(Successor(key()));
  const absl::InlinedVector<char, 64> before = key_;
  const std::string_view key_before(before.data(), key_size_);
  position_ = 0;
  return index_.Next() && EnterBlock() && Load() &&
         (key() > key_before || index_.Fail("its rows are out of order"));
}

// To the record before, or to where that record's row begins.
bool RowCursor::StepBack() {
  --position_;
  return Load() && (!row_.continued() || Seek(std::string(key())));
}

bool RowCursor::EnterBlock() {
  block_ = index_.FetchBlock();
  if (!block_) return false;
  const std::string_view prefix = block_->prefix();
  if (prefix.size() > key_.size()) key_.resize(prefix.size());
  StoreBytes(key_.data(), prefix);
  return true;
}

bool PieceCursor::Next() {
  return piece_.continues() && Locate() && (index_.Next() || index_.Fail("a row is cut short")) &&
         EnterBlock();
}

bool PieceCursor::Seek(const EntryKey& target) {
  const uint64_t offset = index_.value().extent.offset;
  return ((index_.Seek(key_, target) && index_.value().extent.offset > offset) ||
          index_.Fail("a row is cut short")) &&
         EnterBlock();
}

bool PieceCursor::Locate() {
  return located_ = located_ || index_.Seek(key_) || index_.Fail("a row is cut short");
}

bool PieceCursor::EnterBlock() {
  block_ = index_.FetchBlock();
  return block_ && ((block_->KeyIs(0, key_) && piece_.Parse(*block_, block_->at(0).value)) ||
                    index_.Fail("a row is cut short"));
}

WideRowCursor::WideRowCursor(std::string_view key, const StoredRow& first, ReadContext& context)
    : context_(&context),
      pieces_(key, first, context),
      entries_(first.fragment, first.section->file, context) {
  valid_ = true;
  SkipEndedPieces();
}

void WideRowCursor::Next() {
  entries_.Next();
  SkipEndedPieces();
}

void WideRowCursor::Seek(const EntryKey& target) {
  if (Compare(entry_.key, target) >= 0) return;
  if (pieces_.EndsBefore(target)) EnterPiece(pieces_.Seek(target));
  if (valid_) entries_.Seek(target);
  SkipEndedPieces();
}

void WideRowCursor::EnterPiece(bool found) {
  valid_ = found;
  const StoredRow& piece = pieces_.piece();
  if (valid_) entries_ = FragmentCursor(piece.fragment, piece.section->file, *context_);
}

void WideRowCursor::SkipEndedPieces() {
  while (valid_ && !entries_.valid()) EnterPiece(context_->ok() && pieces_.Next());
  if (valid_) entry_ = entries_.entry();
}

}  // namespace widetable::internal
