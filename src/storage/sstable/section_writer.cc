#include "storage/sstable/section_writer.h"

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

SectionWriter::SectionWriter(FrameWriter& frames, const FileShape& shape, Compression compression)
    : frames_(frames), shape_(shape), blocks_(frames, shape, compression) {
  if (compression == Compression::kZstd) large_values_.emplace();
}

void SectionWriter::StartRow(const HashedKey& key, bool deletes_row) {
  key_ = &key;
  flags_ = deletes_row ? kDeletesRow : 0;
}

void SectionWriter::Add(const Entry& entry) {
  if (piece_full_) {
    AddPiece(piece_.Finish(), flags_ | kRowContinues);
    piece_.Clear();
    flags_ = kRowContinued;
  }
  // The fold combines aggregates without reading files, so they stay in the block.
  if (entry.value.size() > shape_.large_value_bytes && entry.aggregation == Aggregation::kNone) {
    const Extent extent = frames_.Write(entry.value, 0, large_values_ ? &*large_values_ : nullptr);
    block_.large_value_bytes += extent.size;
    std::string reference;
    extent.AppendTo(reference);
    piece_.Add({.key = entry.key, .value = reference}, /*large=*/true);
  } else {
    piece_.Add(entry);
  }
  piece_full_ = piece_.size() >= PieceLimit();
  if (piece_full_) block_.last_entry = IndexValue::EncodeEntry(entry.key);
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
// pieces are short.
size_t SectionWriter::PieceLimit() const {
  return flags_ == kRowContinued ? shape_.block_bytes / 2 : 2 * shape_.block_bytes;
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
  if ((flags & kRowContinues) != 0 || weight >= shape_.block_bytes) EndBlock();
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
