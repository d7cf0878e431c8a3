// Checking that no two rows have the same value in a unique index.
#ifndef WIDETABLE_STORAGE_INDEXING_UNIQUENESS_H_
#define WIDETABLE_STORAGE_INDEXING_UNIQUENESS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "storage/clock/clock_watch.h"
#include "storage/indexing/indexed_row.h"
#include "storage/read/table_reading.h"

namespace widetable::internal {

// The time at which to judge whether a holder's cell has expired. After a large leap the clock may
// be wrong, and the holder would come back once it is corrected.
inline Timestamp TimeForUniqueness(Timestamp now, Timestamp trusted) {
  return now - trusted > kUnusualPause ? trusted : now;
}

// The entries under `code`, in a reading of a unique index. The qualifier of each is its row's key.
// `visit` returns whether to go on. Returns how many dead entries and tombstones were in the way.
absl::StatusOr<uint64_t> ForEachEntry(
    const TableReading& index, std::string_view code,
    absl::FunctionRef<absl::StatusOr<bool>(const EntryKey&)> visit);

// The AlreadyExists for a write that would give the row `key` the value of the row `holder`.
absl::Status ValueTaken(const TableDefinition& table, const IndexedColumn& column,
                        std::string_view value, std::string_view key, std::string_view holder);

// Finds the values that several rows share, in a unique index that was written without checks.
class DuplicateFinder {
 public:
  // The readings are of one moment, and must outlast this.
  DuplicateFinder(const TableReading& table, const TableReading& index)
      : table_(table), index_(index), column_(*index.table->definition.index) {}

  // Looks at the rows that have an entry under `code`.
  absl::Status Check(std::string_view code);
  // AlreadyExists, with the first few values and their rows, if Check has found any.
  absl::Status result() const;

 private:
  const TableReading& table_;
  const TableReading& index_;
  const IndexedColumn& column_;
  size_t count_ = 0;
  std::string examples_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_INDEXING_UNIQUENESS_H_
