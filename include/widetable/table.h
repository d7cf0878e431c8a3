#ifndef WIDETABLE_TABLE_H_
#define WIDETABLE_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/byte_range.h"
#include "widetable/changes.h"
#include "widetable/filter.h"
#include "widetable/ingest.h"
#include "widetable/internal/floating_point.h"
#include "widetable/mutation.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/row_set.h"
#include "widetable/schema.h"
#include "widetable/status.h"

namespace widetable {

namespace internal {
struct Access;
class TableBackend;
}  // namespace internal

struct WriteOptions {
  // A write that has returned always survives the death of the process. With `sync`, it and every
  // write before it also survive a power cut. Threads that sync at the same time share the cost.
  bool sync = false;
};

struct ReadOptions {
  Filter filter = {};
};

struct ScanOptions {
  Filter filter = {};
  // The most rows to return, counted after the filter.
  std::optional<std::size_t> limit = std::nullopt;
  // Returns rows in descending order. The cells of a row keep their order.
  bool reversed = false;
  // Leaves out this key and all that come before it in the scan's direction. To page, pass the last
  // key of the page before.
  std::optional<std::string> resume_after = std::nullopt;
  // Returns a row in pieces, so that a row of any size can be read. A piece ends with the cell that
  // takes it to this many bytes, counted as for kMaxRowBytes. All pieces of a row have its key, and
  // all but the last say Row::continues(). From 1 to half of kMaxRowBytes.
  std::optional<std::size_t> piece_bytes = std::nullopt;
  // A stop request, from any thread, ends the reader with Cancelled, even inside a wide row and
  // while the filter is letting nothing through.
  std::stop_token stop = {};
};

struct SampleOptions {
  // About how many bytes on disk lie between one sample and the next. At least 1.
  std::uint64_t spacing_bytes = std::uint64_t{8} << 20;
};

// A point that divides a table. See Table::SampleRowKeys.
struct KeySample {
  // There need not be a row with this key. Absent for the end of the table.
  std::optional<std::string> key = std::nullopt;
  // About how many bytes the rows before it take.
  std::uint64_t offset_bytes = 0;
};

// A key range of a table that is compacted by itself.
struct TabletInfo {
  RowRange rows = RowRange::All();
  // About how many bytes it has on disk. Writes that are still in memory are not counted.
  std::uint64_t disk_bytes = 0;
  // The sorted runs that a scan of it must merge.
  std::size_t runs = 0;
  // The rows that were read and written through this open database in the last 10 to 15 seconds,
  // estimated from a sample. A scan counts each row that it looks at.
  double reads_per_second = 0;
  double writes_per_second = 0;
};

struct HotRowOptions {
  // The most rows to return. The whole sample is a few thousand.
  std::size_t limit = 10;
};

// A row that was in the sample of recent reads and writes. See Table::ListHotRows.
struct HotRow {
  std::string key = {};
  // As in TabletInfo. A row that was sampled only once or twice stands for its neighbours too.
  double reads_per_second = 0;
  double writes_per_second = 0;
  // Whether this row alone takes more than an eighth of the table's load. A row is never split, so
  // no split will help: spread it over several keys.
  bool hotspot = false;
};

// A handle to a table, from Database::OpenTable and its like. It is cheap to copy, keeps its
// database open, and may be used by many threads at once. One that was moved from may only be
// assigned to or destroyed.
//
// These comments describe the embedded engine. docs/scaling-out.md lists what differs behind
// remote::Connect.
//
// Operations on one row are atomic and linearizable. Flushing, compacting, splitting, merging and
// reopening never change an answer.
//
// Errors that any call may return:
//   InvalidArgument     An empty row key, an argument past a limit (limits.h), or a malformed one.
//   NotFound            The table was dropped, or lacks a family that the call names.
//   FailedPrecondition  The database is closed, or a write was made through a read-only handle, or
//                       a wrong system clock would lose it (see ResetClock in maintenance.h).
//   AlreadyExists       A write would give two rows the same value in a unique index.
//   DataLoss            A file is damaged. The message names it.
//   ResourceExhausted   The disk is full, or the process is out of memory or file descriptors.
//   PermissionDenied    The system refuses access to a file, or the disk has become read-only.
//   Unavailable         Another I/O error.
//   Internal            widetable has found a bug of its own, and kept it off the disk.
// A write that fails has changed nothing, unless IsOutcomeUnknown(status). Then it may yet take
// effect, whole. Writing resumes by itself once the disk works again.
class Table {
 public:
  std::string_view name() const ABSL_ATTRIBUTE_LIFETIME_BOUND;

  // Writing.

  // Applies `mutation`, which may not be empty, to one row.
  absl::Status Apply(std::string_view key, const Mutation& mutation,
                     const WriteOptions& options = {}) const;

  // Applies the entries in order, each atomically, and returns a status for each. A bad entry fails
  // alone. Much faster than a call for each row.
  [[nodiscard]] std::vector<absl::Status> BulkApply(std::span<const RowMutation> entries,
                                                    const WriteOptions& options = {}) const;

  // Starts to load many rows, which appear all at once. See Ingest.
  absl::StatusOr<Ingest> BeginIngest() const;

  // Deletes every row in `range`, atomically, in a time that does not depend on their number.
  // Only if the table has a synchronous index does the call go on to remove their entries.
  absl::Status DropRows(const RowRange& range, const WriteOptions& options = {}) const;

  // Does to this table what `record` says was done to another one. A heartbeat does nothing. A
  // schema change leaves out the steps that the table has been through already, so it is safe to
  // repeat.
  absl::Status ApplyChange(const ChangeRecord& record, const WriteOptions& options = {}) const;

  // Single-row transactions. For several rows, see Database::RunTransaction.

  // Applies `branches.if_true` if `predicate` outputs a cell of the row, and `branches.if_false` if
  // not, with no other write in between. Returns which it was. Both branches must be valid, and it
  // is InvalidArgument if both are empty.
  absl::StatusOr<bool> CheckAndMutate(std::string_view key, const Filter& predicate,
                                      const Branches& branches,
                                      const WriteOptions& options = {}) const;

  // Applies `update`, which may not be empty, and returns the new cell of each column that it
  // names. A new cell has the commit's time, or the timestamp of the cell read if that is later.
  absl::StatusOr<Row> ReadModifyWrite(std::string_view key, const RowUpdate& update,
                                      const WriteOptions& options = {}) const;

  // ReadModifyWrite with one RowUpdate::Increment. Returns the new number.
  absl::StatusOr<std::int64_t> Increment(std::string_view key, std::string_view family,
                                         std::string_view qualifier, std::int64_t amount,
                                         const WriteOptions& options = {}) const;
  void Increment(std::string_view key, std::string_view family, std::string_view qualifier,
                 const internal::FloatingPoint auto& amount,
                 const WriteOptions& options = {}) const = delete;

  // Reading.

  // A row that does not exist is an empty Row, not an error.
  absl::StatusOr<Row> ReadRow(std::string_view key, const ReadOptions& options = {}) const;

  // A row for each key, in the order of `keys`, all from one moment. A key may repeat. It is faster
  // than a ReadRow for each, because their waits for memory and for the disk overlap.
  absl::StatusOr<std::vector<Row>> ReadMany(std::span<const std::string> keys,
                                            const ReadOptions& options = {}) const;
  absl::StatusOr<std::vector<Row>> ReadMany(std::span<const std::string_view> keys,
                                            const ReadOptions& options = {}) const;
  absl::StatusOr<std::vector<Row>> ReadMany(std::initializer_list<std::string_view> keys,
                                            const ReadOptions& options = {}) const {
    return ReadMany(std::span(keys), options);
  }

  // Each row of `rows` once, as of this call, in key order: descending with `options.reversed`.
  // Errors come from the reader, which needs neither `rows`, `options` nor this handle afterwards.
  [[nodiscard]] RowReader ReadRows(const RowSet& rows, const ScanOptions& options = {}) const;

  // Ascending keys that divide the table into parts of about equal size, for parallel scans. The
  // last sample is the end of the table.
  absl::StatusOr<std::vector<KeySample>> SampleRowKeys(const SampleOptions& options = {}) const;

  // Changes. These need TableSchema::change_stream.

  // The table's changes, in the order of their commits. Errors come from the reader. Cells that a
  // GC rule removes make no record.
  [[nodiscard]] ChangeReader ReadChanges(const ChangeOptions& options = {}) const;

  // The place after every write that has returned. For a snapshot's table, it is after exactly the
  // changes that the snapshot holds. FailedPrecondition if the table has no change stream.
  absl::StatusOr<ChangeToken> CurrentChangeToken() const;

  // Administration.

  // The families come sorted by name, and so do the split keys.
  absl::StatusOr<TableSchema> GetSchema() const;

  // Changes the schema while the table is in use. Once it returns, it survives a power cut. See
  // SchemaChange for its errors.
  absl::Status Alter(const SchemaChange& change) const;

  // In key order. Together they cover every key.
  absl::StatusOr<std::vector<TabletInfo>> ListTablets() const;

  // The rows with the most recent reads and writes, the hottest first.
  absl::StatusOr<std::vector<HotRow>> ListHotRows(const HotRowOptions& options = {}) const;

  // Flushes the database and rewrites the whole table now, giving back the space of deleted and
  // collected cells, and waits for that. It counts as a write. Never needed for correctness: the
  // background compactor does the same in time.
  absl::Status Compact() const;

 private:
  friend struct internal::Access;
  explicit Table(std::shared_ptr<internal::TableBackend> backend);

  std::shared_ptr<internal::TableBackend> backend_;
};

}  // namespace widetable

#endif  // WIDETABLE_TABLE_H_
