#ifndef WIDETABLE_STORAGE_TRANSACTION_READ_SET_H_
#define WIDETABLE_STORAGE_TRANSACTION_READ_SET_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "storage/clock/commit_clock.h"
#include "storage/conflict/key_set.h"
#include "storage/conflict/range_lock.h"
#include "storage/conflict/write_history.h"
#include "storage/version/version_set.h"
#include "storage/version/view.h"

namespace widetable::internal {

// How far a scan has come.
struct ScanProgress {
  TableId table{};
  std::vector<RowRange> ranges = {};
  bool reversed = false;
  // Its reader knows about the keys up to and including this one. It is empty until it has had a
  // row, and nullopt once it knows about all.
  std::optional<std::string> through = "";

  size_t bytes() const;
};

// All that a transaction has learned from its snapshot, and that must still be true at its commit.
//
// It holds the keys and ranges that were asked for, and not the rows that came back. Otherwise a
// row that is written where there was none would go unnoticed.
class ReadSet {
 public:
  // The transaction depends on the table's definition.
  void AddTable(const TableState& table);
  void AddKey(TableId table, std::string_view key) { keys_.Add(table, key); }
  // The scan may go on after this call. It counts as far as it has come by Finish.
  void AddScan(std::shared_ptr<const ScanProgress> scan);
  // For TableReading::valid_until, in a read of a table whose cells can expire.
  Timestamp* valid_until() {
    depends_on_time_ = true;
    return &valid_until_;
  }
  size_t bytes() const { return keys_.bytes() + scan_bytes_; }

  // Call this after the last read. The rest needs it.
  void Finish();
  const KeySet& keys() const { return keys_; }

  // These run under the commit lock, in this order, and return Aborted if the reads are out of
  // date.
  absl::Status CheckTables(const View& current) const;
  absl::Status CheckKeys(const View& current, Sequence snapshot, const WriteHistory& history,
                         const WriteHistory::Watcher& watcher, const RangeLock* lock) const;
  absl::Status CheckTime(Timestamp read_at, const Stamp& stamp) const;

 private:
  void Fold(const ScanProgress& scan);

  KeySet keys_;
  std::vector<std::shared_ptr<const ScanProgress>> scans_;  // Not in keys_ yet.
  size_t scan_bytes_ = 0;
  size_t scans_kept_ = 0;                             // When they were last gone through.
  absl::InlinedVector<const TableState*, 4> tables_;  // In the snapshot.
  bool depends_on_time_ = false;
  Timestamp valid_until_ = kLastTime;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_TRANSACTION_READ_SET_H_
