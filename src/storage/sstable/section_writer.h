#ifndef WIDETABLE_STORAGE_SSTABLE_SECTION_WRITER_H_
#define WIDETABLE_STORAGE_SSTABLE_SECTION_WRITER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/hash.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "storage/sstable/block_writer.h"
#include "storage/sstable/compression.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/file_shape.h"
#include "storage/sstable/frame_writer.h"
#include "storage/sstable/page.h"
#include "widetable/schema.h"

namespace widetable::internal {

// Packs the rows of one section into blocks. A row that is too large for one is cut into pieces.
class SectionWriter {
 public:
  SectionWriter(FrameWriter& frames, const FileShape& shape, Compression compression)
      : shape_(shape), blocks_(frames, shape, compression) {}

  // Rows come in order. `key` must last until EndRow. A row with nothing in it is left out.
  void StartRow(const HashedKey& key, bool deletes_row);
  // Entries come in order, and have their values in them.
  void Add(const Entry& entry);
  // Adds a cell whose value is large.
  void AddReference(const EntryKey& cell, const ValueReference& reference);
  void EndRow();

  // Whether AddRow may be given this plain fragment.
  bool TakesWhole(const Fragment& fragment) const;
  // Equivalent to StartRow, Add for each entry, and EndRow.
  void AddRow(const HashedKey& key, bool deletes_row, const Fragment& fragment);

  // What it has not yet written.
  size_t held_bytes() const { return blocks_.held_bytes() + page_.size(); }
  BlockWriter& blocks() { return blocks_; }

  std::optional<SectionInfo> Finish();

 private:
  void MakeRoomInPiece();
  void NotePieceSize(const EntryKey& last);
  size_t PieceLimit() const;
  void AddPiece(const Fragment& fragment, uint8_t flags);
  size_t LayoutOffset(std::string_view layout);
  void EndBlock();

  const FileShape& shape_;
  BlockWriter blocks_;

  // The current row.
  const HashedKey* key_ = nullptr;
  uint8_t flags_ = 0;  // For its next piece.
  FragmentBuilder piece_;
  bool piece_full_ = false;

  // The current block.
  PageBuilder page_;
  std::string extra_;  // The base time, and the layouts.
  size_t last_layout_ = 0;
  RawBlock block_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_SECTION_WRITER_H_
