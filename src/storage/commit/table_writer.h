// The writing calls of Table, each as one commit or several.

#ifndef WIDETABLE_STORAGE_COMMIT_TABLE_WRITER_H_
#define WIDETABLE_STORAGE_COMMIT_TABLE_WRITER_H_

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "storage/commit/batch_builder.h"
#include "storage/commit/committer.h"
#include "storage/commit/repeat_finder.h"
#include "storage/metrics/load.h"
#include "storage/read/table_reading.h"
#include "widetable/byte_range.h"
#include "widetable/filter.h"
#include "widetable/mutation.h"
#include "widetable/row.h"
#include "widetable/table.h"

namespace widetable::internal {

class TableWriter {
 public:
  // The arguments must outlast it.
  TableWriter(Committer& committer, LoadSampler& load, const TableName& table)
      : committer_(committer), load_(load), table_(table) {}
  TableWriter(const TableWriter&) = delete;
  TableWriter& operator=(const TableWriter&) = delete;
  ~TableWriter() {
    if (builder_ != nullptr) committer_.builders().Return(std::move(builder_));
  }

  absl::Status Apply(std::string_view key, const Mutation& mutation, const WriteOptions& options);
  std::vector<absl::Status> BulkApply(std::span<const RowMutation> entries,
                                      const WriteOptions& options);
  // The caller must pass the result to RemoveEntriesOf.
  absl::StatusOr<std::vector<DroppedRows>> DropRows(const RowRange& range,
                                                    const WriteOptions& options);

  // These two read the row from `earlier` first, outside the commit lock, and again under it only
  // if the row may have changed. So other writers seldom wait for their disk reads.
  absl::StatusOr<bool> CheckAndMutate(const TableReading& earlier, std::string_view key,
                                      const Filter& predicate, const Branches& branches,
                                      const WriteOptions& options);
  absl::StatusOr<Row> ReadModifyWrite(const TableReading& earlier, std::string_view key,
                                      const RowUpdate& update, const WriteOptions& options);

 private:
  // Commits what `prepare` adds to builder_.
  template <class Prepare>
  absl::Status Commit(const WriteOptions& options, Prepare prepare);
  // Adds entries from the front until the batch is large enough, and returns how many it took.
  size_t AddEntries(const TableState& table, std::span<const RowMutation> entries,
                    std::span<absl::Status> statuses, size_t commit_bytes);
  void CountWrite(std::string_view key) { load_.Count(table_.id, key, RowUse::kWrite); }

  Committer& committer_;
  LoadSampler& load_;
  const TableName& table_;
  std::unique_ptr<BatchBuilder> builder_;  // Null until the first Commit.
  RepeatFinder repeats_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_TABLE_WRITER_H_
