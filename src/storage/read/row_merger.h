#ifndef WIDETABLE_STORAGE_READ_ROW_MERGER_H_
#define WIDETABLE_STORAGE_READ_ROW_MERGER_H_

#include <cstddef>
#include <memory>

#include "absl/container/inlined_vector.h"
#include "common/base/ids.h"
#include "common/model/entry.h"
#include "common/model/key_range.h"
#include "storage/memtable/memtable.h"
#include "storage/memtable/visible_rows.h"
#include "storage/read/row_fold.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/tablet.h"

namespace widetable::internal {

// Goes through the rows that several memtables and runs have in a key range.
class RowMerger {
 public:
  // A cursor over the rows of one memtable or one run.
  class MergeSource;

  RowMerger(bool reversed, FamilyTest families, ReadContext& context);
  ~RowMerger();

  // Forgets the sources. The bytes of `range` must last until the next call.
  void Reset(const KeyRange& range);

  // Sources come newest first, and must last until the next Reset.
  void Add(const Memtable& memtable, TableId table, Sequence visible,
           VisibleRows* of_snapshot = nullptr);
  void Add(const Run& run);

  // Gives the next row's sources to `row`. They last until the next call. False at the end, and if
  // the context has failed.
  bool Next(RowFold& row);

 private:
  bool Precedes(const MergeSource& a, const MergeSource& b) const;
  void Sink(size_t position);
  void Insert(std::unique_ptr<MergeSource> source);

  const bool reversed_;
  const FamilyTest families_;
  ReadContext& context_;
  KeyRange range_;
  // Those that have not ended, by key and then newest first. There are few, and one often stays
  // first for many rows, so a sorted array does better than a heap.
  absl::InlinedVector<std::unique_ptr<MergeSource>, 8> sources_;
  size_t sources_added_ = 0;
  size_t sources_at_row_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_READ_ROW_MERGER_H_
