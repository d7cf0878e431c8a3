#ifndef WIDETABLE_STORAGE_COMMIT_PENDING_ROWS_H_
#define WIDETABLE_STORAGE_COMMIT_PENDING_ROWS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_set>

#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/model/time.h"
#include "storage/memtable/memtable.h"
#include "storage/read/table_reading.h"

namespace widetable::internal {

// Shows reads the changes that a batch has so far. Most batches never read a row that they have
// written, so it does its work only when it is asked.
//
// Each call is given the batch's payload, which may only have grown since the last Clear.
class PendingRows {
 public:
  void Clear() {
    if (noted_bytes_ > 0 || !rows_.empty() || !tables_with_drops_.empty()) *this = PendingRows();
  }

  // Whether the batch may have changed the row. It goes by hashes, so it errs towards true.
  bool MayHave(std::string_view payload, TableId table, const HashedKey& key) {
    return !payload.empty() && Search(payload, table, key);
  }
  // The changes as a source for reads, which later calls leave as it is. `time` is that of tick 0.
  PendingWrites Get(std::string_view payload, Timestamp time);

 private:
  void Note(std::string_view payload);
  bool Search(std::string_view payload, TableId table, const HashedKey& key);

  size_t noted_bytes_ = 0;
  std::unordered_set<uint64_t> rows_;
  std::unordered_set<TableId> tables_with_drops_;

  size_t applied_bytes_ = 0;
  std::shared_ptr<Memtable> memtable_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_PENDING_ROWS_H_
