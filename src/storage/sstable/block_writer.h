#ifndef WIDETABLE_STORAGE_SSTABLE_BLOCK_WRITER_H_
#define WIDETABLE_STORAGE_SSTABLE_BLOCK_WRITER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/sstable/compression.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/file_shape.h"
#include "storage/sstable/frame_writer.h"
#include "storage/sstable/page.h"
#include "widetable/schema.h"

namespace widetable::internal {

// The rows of a block, before compression.
struct RawBlock {
  std::string bytes = {};
  size_t count = 0;
  std::string last_key = {};
  std::string last_entry = {};        // See IndexValue.
  std::vector<uint64_t> hashes = {};  // Of the rows that begin in it.
  uint64_t large_value_bytes = 0;     // What its rows have outside it.
};

// Compresses and writes the blocks of one section, and builds their index and Bloom filters.
class BlockWriter {
 public:
  BlockWriter(FrameWriter& frames, const FileShape& shape, Compression compression)
      : frames_(frames), shape_(shape), compressed_(compression == Compression::kZstd) {}

  void Add(const RawBlock& block);

  // The size of the blocks that are held back to train the dictionary.
  size_t held_bytes() const { return held_bytes_; }
  // Writes those blocks now, with a dictionary if they are enough to train one.
  void StartCompressing();

  // Nothing if there were no blocks. The caller adds the families.
  std::optional<SectionInfo> Finish();

 private:
  void Write(const RawBlock& block);
  void EndPartition();

  FrameWriter& frames_;
  const FileShape& shape_;
  const bool compressed_;
  std::optional<CompressionStream> stream_;
  std::vector<RawBlock> held_;  // The first blocks wait here, to train the dictionary.
  size_t held_bytes_ = 0;

  SectionInfo info_;
  PageBuilder root_;
  PageBuilder partition_;
  std::vector<uint64_t> hashes_;
  uint64_t last_bytes_before_ = 0;
  std::string last_entry_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_BLOCK_WRITER_H_
