#ifndef WIDETABLE_TABLET_ROW_MERGER_H_
#define WIDETABLE_TABLET_ROW_MERGER_H_

#include <cstddef>
#include <memory>

#include "absl/container/inlined_vector.h"
#include "base/ids.h"
#include "memtable/memtable.h"
#include "model/entry.h"
#include "model/key_range.h"
#include "sstable/sorted_file.h"
#include "tablet/row_fold.h"
#include "tablet/tablet.h"

namespace widetable::internal {

// Goes through the rows that several memtables and runs have in a key range.
class RowMerger {
 public:
  // What one source is at.
  class Lane;

  RowMerger(bool reversed, FamilyTest families, ReadContext& context);
  ~RowMerger();

  // Forgets the sources. The bytes of `range` must last until the next call.
  void Reset(const KeyRange& range);

  // Sources come newest first, and must last until the next Reset.
  void Add(const Memtable& memtable, TableId table, Sequence visible);
  void Add(const Run& run);

  // Gives the next row's sources to `row`. They last until the next call. False at the end, and if
  // the context has failed.
  bool Next(RowFold& row);

 private:
  bool Precedes(const Lane& a, const Lane& b) const;
  void Sink(size_t position);
  void Insert(std::unique_ptr<Lane> lane);

  const bool reversed_;
  const FamilyTest families_;
  ReadContext& context_;
  KeyRange range_;
  // Those that have not ended, by key and then newest first. There are few, and one often stays
  // first for many rows, so a sorted array does better than a heap.
  absl::InlinedVector<std::unique_ptr<Lane>, 8> lanes_;
  size_t sources_ = 0;
  size_t lanes_at_row_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TABLET_ROW_MERGER_H_
