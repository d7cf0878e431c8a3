#ifndef WIDETABLE_STORAGE_SSTABLE_ROW_CURSOR_H_
#define WIDETABLE_STORAGE_SSTABLE_ROW_CURSOR_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "common/base/cache.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/time.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/index_cursor.h"
#include "storage/sstable/page.h"
#include "storage/sstable/sorted_file.h"

namespace widetable::internal {

// A row as one section holds it, or the first piece of one that spans blocks. It is a view of a
// block.
struct StoredRow {
  Fragment fragment = {};
  const Section* section = nullptr;
  uint8_t flags = 0;

  bool deletes_row() const { return (flags & kDeletesRow) != 0; }
  bool continues() const { return (flags & kRowContinues) != 0; }
  bool continued() const { return (flags & kRowContinued) != 0; }

  // Reads a block's record. False if it is malformed.
  bool Parse(const Page& block, std::string_view value) {
    ByteReader in(value);
    ByteReader extra(block.extra());
    fragment.base = FromMicros(DecodeDelta(extra.Fixed<int64_t>(), in.Varint()));
    const uint64_t head = in.Varint();
    extra.Bytes(head >> kRowFlagBits);
    fragment.layout = extra.Sized();
    fragment.data = in.rest();
    flags = head & ((1 << kRowFlagBits) - 1);
    fragment.plain = (flags & kPlainRow) != 0;
    return in.ok() && extra.ok() && fragment.base >= kFirstTime;
  }
};

// Looks for one row. If it is there, sets `row`, and returns the block that holds it.
Cached<Page> FindRow(const Section& section, const HashedKey& key, ReadContext& context,
                     StoredRow& row);

// The last step of FindRow, for an `index` that is at the block where the row would be.
Cached<Page> FindRowInBlock(IndexCursor& index, std::string_view key, ReadContext& context,
                            StoredRow& row);

// Moves among the rows of a section. Each move returns whether it is at a row: it is not if it went
// past an end, or failed the context.
class RowCursor {
 public:
  RowCursor(const Section& section, ReadContext& context) : index_(section, context) {
    row_.section = &section;
  }

  // To the first row from `key` on.
  bool Seek(std::string_view key);
  // To the last row before `key`, or the last of all.
  bool SeekBefore(std::optional<std::string_view> key);

  bool Next() {
    if (position_ + 1 == block_->count()) [[unlikely]]
      return NextInAnotherBlock();
    ++position_;
    return Load();
  }
  bool Previous();

  // These last until the cursor moves.
  std::string_view key() const { return {key_.data(), key_size_}; }
  const StoredRow& row() const { return row_; }

 private:
  bool NextInAnotherBlock();
  bool StepBack();
  bool EnterBlock();
  bool Load() {
    const Page::Record record = block_->at(position_);
    const size_t prefix_size = block_->prefix().size();
    key_size_ = prefix_size + record.suffix.size();
    if (key_size_ > key_.size()) [[unlikely]]
      key_.resize(key_size_);
    StoreBytes(key_.data() + prefix_size, record.suffix);
    return row_.Parse(*block_, record.value) || index_.Fail("a row is malformed");
  }

  IndexCursor index_;
  Cached<Page> block_;
  size_t position_ = 0;
  absl::InlinedVector<char, 64> key_;  // It only grows.
  size_t key_size_ = 0;
  StoredRow row_;
};

// Moves forward among the pieces of a row that spans blocks. Each move returns whether it is at a
// piece: it is not if the row has ended, or it failed the context.
class PieceCursor {
 public:
  // `key`, and the block of the `first` piece, must outlast it.
  PieceCursor(std::string_view key, const StoredRow& first, ReadContext& context)
      : key_(key), index_(*first.section, context), piece_(first) {}

  const StoredRow& piece() const { return piece_; }
  bool Next();
  // Whether the entries up to the end of this piece all come before `target`, and more follow.
  bool EndsBefore(const EntryKey& target) {
    return piece_.continues() && Locate() && index_.value().EndsBefore(target);
  }
  // After EndsBefore: goes by the index, straight to the piece with `target` or else the last one.
  bool Seek(const EntryKey& target);

 private:
  bool Locate();
  bool EnterBlock();

  std::string_view key_;
  IndexCursor index_;
  bool located_ = false;  // Whether index_ is at the current piece's block.
  Cached<Page> block_;
  StoredRow piece_;
};

// The entries of a row that spans blocks.
class WideRowCursor final : public EntryCursor {
 public:
  // The arguments are as for PieceCursor.
  WideRowCursor(std::string_view key, const StoredRow& first, ReadContext& context);

  void Next() override;
  void Seek(const EntryKey& target) override;

 private:
  void EnterPiece(bool found);
  void SkipEndedPieces();

  ReadContext* context_;
  PieceCursor pieces_;
  FragmentCursor entries_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_ROW_CURSOR_H_
