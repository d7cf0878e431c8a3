#ifndef WIDETABLE_STORAGE_SSTABLE_FILE_SHAPE_H_
#define WIDETABLE_STORAGE_SSTABLE_FILE_SHAPE_H_

#include <cstddef>

namespace widetable::internal {

// The sizes that a writer aims for. Readers need not know them. Each may be as small as 1, which
// tests use to reach every boundary with little data.
struct FileShape {
  // A block ends once it holds this much, before compression. At most 16 KiB.
  size_t block_bytes = 1536;
  // The blocks that one index partition, with its Bloom filter, covers.
  size_t partition_blocks = 128;
  // A longer value is stored outside its block. At most 16 KiB.
  size_t large_value_bytes = 2048;
  // A section's first blocks, up to this size, train its zstd dictionary. A smaller one has none.
  size_t training_bytes = size_t{128} << 10;
  // A block is compressed only if that saves at least one byte in this many.
  size_t worthwhile = 16;
  // A compaction leaves large values where they are only if it has this much of them in one file.
  // That bounds the number of files that a tablet's values are spread over.
  size_t least_linked_bytes = size_t{1} << 20;
  // Small sorted files share a data file, if at least this many are written at once.
  size_t least_packed_files = 8;
  // A flush or a compaction is divided into parts of this much input, for other threads to help
  // with.
  size_t part_bytes = size_t{4} << 20;
  // A flush cuts this many adjacent deleted rows out of the older runs, and writes no tombstones.
  size_t least_cut_rows = 16;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_FILE_SHAPE_H_
