#include "storage/sstable/section_writer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/time.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/file_shape.h"
#include "storage/sstable/frame_writer.h"
#include "widetable/schema.h"

namespace widetable::internal {

namespace {

// By how much a key is longer than the ordinary ones that the sizes of blocks were chosen for.
size_t LongKeyBytes(size_t size) {
  constexpr size_t kOrdinaryBytes = 64;
  return size - std::min(size, kOrdinaryBytes);
}

}  // namespace

void SectionWriter::StartRow(const HashedKey& key, bool deletes_row) {
  key_ = &key;
  flags_ = deletes_row ? kDeletesRow : 0;
  // A key that does not share the block's long prefix would make every row there store it.
  if (page_.GrowthWith(key.bytes) > shape_.block_bytes) EndBlock();
}

void SectionWriter::Add(const Entry& entry) {
  MakeRoomInPiece();
  piece_.Add(entry);
  NotePieceSize(entry.key);
}

void SectionWriter::AddReference(const EntryKey& cell, const ValueReference& reference) {
  MakeRoomInPiece();
  block_.large_value_bytes += reference.extent.size;
  piece_.Add({.key = cell, .value = reference.Encode()}, /*large=*/true);
  NotePieceSize(cell);
}

void SectionWriter::MakeRoomInPiece() {
  if (!piece_full_) return;
  AddPiece(piece_.Finish(), flags_ | kRowContinues);
  piece_.Clear();
  flags_ = kRowContinued;
}

void SectionWriter::NotePieceSize(const EntryKey& last) {
  piece_full_ = piece_.size() >= PieceLimit();
  if (piece_full_) block_.last_entry = IndexValue::EncodeEntry(last);
}

void SectionWriter::EndRow() {
  piece_full_ = false;
  block_.last_entry.clear();
  if (piece_.empty() && flags_ == 0) return;
  AddPiece(piece_.Finish(), flags_);
  piece_.Clear();
}

bool SectionWriter::TakesWhole(const Fragment& fragment) const {
  return fragment.data.size() <= shape_.large_value_bytes &&
         fragment.size() <= 2 * shape_.block_bytes;
}

void SectionWriter::AddRow(const HashedKey& key, bool deletes_row, const Fragment& fragment) {
  StartRow(key, deletes_row);
  AddPiece(fragment, flags_);
}

std::optional<SectionInfo> SectionWriter::Finish() {
  if (page_.count() > 0) EndBlock();
  return blocks_.Finish();
}

// The size at which a row is cut. The limit for the first piece is generous, so that most rows stay
// whole. A row that is cut may be very wide, and a seek scans a piece from its start, so later
// pieces are short. Each piece repeats the key, so a long key makes them longer.
size_t SectionWriter::PieceLimit() const {
  return std::max(flags_ == kRowContinued ? shape_.block_bytes / 2 : 2 * shape_.block_bytes,
                  2 * LongKeyBytes(key_->bytes.size()));
}

void SectionWriter::AddPiece(const Fragment& fragment, uint8_t flags) {
  if (page_.count() == 0) AppendFixed(extra_, Micros(fragment.base));
  if (fragment.plain) flags |= kPlainRow;
  char head[2 * kMaxVarintBytes];
  char* end =
      StoreVarint(head, EncodeDelta(LoadFixed<int64_t>(extra_.data()), Micros(fragment.base)));
  end = StoreVarint(end, LayoutOffset(fragment.layout) << kRowFlagBits | flags);
  page_.Add(key_->bytes, {head, end}, fragment.data);
  if ((flags & kRowContinued) == 0) block_.hashes.push_back(key_->hash);

  // Large values are stored outside the block, but a fraction of their size counts towards it. This
  // keeps the index fine enough to estimate the size of a key range.
  const size_t weight = page_.size() + extra_.size() + block_.large_value_bytes / 128;
  // The prefix is stored once, so a long one is spread over more rows.
  const size_t limit = shape_.block_bytes + 2 * LongKeyBytes(page_.prefix_size());
  if ((flags & kRowContinues) != 0 || weight >= limit) EndBlock();
}

size_t SectionWriter::LayoutOffset(std::string_view layout) {
  const std::string_view layouts = std::string_view(extra_).substr(sizeof(int64_t));
  if (!layouts.empty() && ByteReader(layouts.substr(last_layout_)).Sized() == layout) {
    return last_layout_;
  }
  for (ByteReader in(layouts); !in.empty();) {
    last_layout_ = in.rest().data() - layouts.data();
    if (in.Sized() == layout) return last_layout_;
  }
  last_layout_ = layouts.size();
  AppendSized(extra_, layout);
  return last_layout_;
}

void SectionWriter::EndBlock() {
  block_.count = page_.count();
  block_.last_key = page_.last_key();
  page_.Finish(extra_, block_.bytes);
  blocks_.Add(block_);
  block_.last_entry.clear();
  block_.hashes.clear();
  block_.large_value_bytes = 0;
  extra_.clear();
}

}  // namespace widetable::internal
