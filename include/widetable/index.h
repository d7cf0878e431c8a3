// Secondary indexes: finding rows by the value of a column.
#ifndef WIDETABLE_INDEX_H_
#define WIDETABLE_INDEX_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/byte_range.h"
#include "widetable/database.h"
#include "widetable/filter.h"
#include "widetable/row_reader.h"

namespace widetable {

namespace internal {
struct OpenIndex;
}  // namespace internal

struct IndexSchema {
  std::string table = {};
  // 1 to 50 of the characters a-z A-Z 0-9 - _
  std::string name = {};
  // The column. A row is indexed by its newest value there, and not at all if it has none.
  std::string family = {};
  std::string qualifier = {};
  // Whether no two rows may have the same value. A write that would break that is AlreadyExists.
  bool unique = false;
  // By default each write updates the index in its own commit. An asynchronous index follows the
  // table's change stream instead, so writes do not wait for it. It cannot be unique, and
  // transactions cannot read it.
  bool asynchronous = false;

  friend bool operator==(const IndexSchema&, const IndexSchema&) = default;
};

struct IndexQueryOptions {
  // Chooses the cells of the rows that were found. It need not pass the indexed column.
  Filter filter = {};
  // The most rows to return, counted after the filter.
  std::optional<std::size_t> limit = std::nullopt;
  // Leaves out other rows. To get the next page of one value's rows, pass
  // RowRange::After(last_key).
  RowRange rows = RowRange::All();
  // Both as in ScanOptions.
  std::optional<std::size_t> piece_bytes = std::nullopt;
  std::stop_token stop = {};
  // Queries the index and its table as they are in this snapshot, so that the answer can be
  // repeated, and agrees with other reads of it. NotFound if the snapshot is from before the index
  // was created.
  std::optional<Snapshot> snapshot = std::nullopt;
};

struct CatchUpOptions {
  // Both are heeded between steps of about a thousand rows. What was done by then is kept. The last
  // step of filling a unique index reads all its entries.
  std::optional<std::chrono::milliseconds> timeout = std::nullopt;
  std::stop_token stop = {};
};

struct IndexProgress {
  enum class State : std::uint8_t {
    kFilling,  // It has never held every row, so queries fail.
    kCurrent,  // It reflects every write.
    // The next two are only for an asynchronous index. They make queries slower.
    kBehind,      // The change stream has records that it has yet to apply.
    kRebuilding,  // The stream cannot bring it up to date, so it must read the table again.
  };

  State state = State::kFilling;
  // The index reflects every write made longer ago than this. While an asynchronous index is
  // filling, the time since it was created. Always 0 for a synchronous one.
  std::chrono::microseconds lag = {};
};

// A handle to an index. It is cheap to copy, keeps its database open, and may be used by many
// threads at once. One that was moved from may only be assigned to or destroyed. Its calls may
// return the errors listed at Table: NotFound once the index or its table is dropped.
//
//   auto by_city = Index::Ensure(
//       db, {.table = "users", .name = "by-city", .family = "address", .qualifier = "city"});
//   for (const absl::StatusOr<Row>& row : by_city->Query("Oslo")) ...
//
// A query returns exactly the rows that match, whichever kind the index is. An asynchronous one
// needs an Indexer or CatchUp to stay quick: each query has to make up for what it has not applied.
class Index {
 public:
  // Stores the declaration, which survives a power cut. A synchronous index is then filled, while
  // other threads go on writing. If `options` or a crash cut that short, Ensure or CatchUp finish
  // it. An asynchronous index turns on the table's change stream, and is filled as it catches up.
  //   InvalidArgument  The name is malformed, the qualifier is too long, or the index would be both
  //                    unique and asynchronous.
  //   NotFound         There is no such table or family.
  //   AlreadyExists    The table has an index of that name. Or the index is unique and rows share a
  //                    value: the message names some, and nothing is left of the index.
  static absl::StatusOr<Index> Create(const Database& database, const IndexSchema& schema,
                                      const CatchUpOptions& options = {});

  // Opens the index, or creates it: safe at every start. An index that exists stays synchronous or
  // asynchronous as it is. FailedPrecondition if it is on another column, or differs in `unique`.
  static absl::StatusOr<Index> Ensure(const Database& database, const IndexSchema& schema,
                                      const CatchUpOptions& options = {});

  // NotFound if there is no such index, and FailedPrecondition if a newer version wrote it.
  static absl::StatusOr<Index> Open(const Database& database, std::string_view table,
                                    std::string_view name);

  // The indexes of `table`, or of all tables. Sorted by table, and then by name.
  static absl::StatusOr<std::vector<Index>> List(
      const Database& database, std::optional<std::string_view> table = std::nullopt);

  // Deletes the index, atomically. Its handles return NotFound from then on. The change stream
  // stays on. NotFound if there is no such index.
  static absl::Status Drop(const Database& database, std::string_view table, std::string_view name);

  const IndexSchema& schema() const ABSL_ATTRIBUTE_LIFETIME_BOUND;

  // The rows whose newest value is `value`, in key order, as of this call. It works on a read-only
  // database. Errors come from the reader: FailedPrecondition while the index is filling.
  //
  // The reader's stats() count an entry of the index as a row seen, but not the row that it names.
  [[nodiscard]] RowReader Query(std::string_view value,
                                const IndexQueryOptions& options = {}) const;

  // The same for `values`, such as ByteRange::Prefix("Os"). Each row comes once, in the order of
  // the values' first 512 bytes, and rows of one value in key order.
  [[nodiscard]] RowReader Query(const ByteRange& values,
                                const IndexQueryOptions& options = {}) const;

  // How far behind its table the index is.
  absl::StatusOr<IndexProgress> GetProgress() const;

  // Returns once the index reflects every write that had returned before this call. It does what
  // is left of the work on this thread, taking turns with Indexers and other callers, so it needs
  // no Indexer. A synchronous index has work left only after a failure or a salvage, or if Create
  // was cut short. DeadlineExceeded or Cancelled if `options` end it first.
  absl::Status CatchUp(const CatchUpOptions& options = {}) const;

  // As Table::Compact, for the index's own files.
  absl::Status Compact() const;

 private:
  friend class Indexer;
  friend class Transaction;
  explicit Index(std::shared_ptr<const internal::OpenIndex> index);

  std::shared_ptr<const internal::OpenIndex> index_;
};

// A thread that fills an index and keeps it up, from construction to destruction. It sleeps while
// the table is not written, and ends its work once a synchronous index is filled. After an error it
// tries again, at least every 5 seconds.
//
// It keeps the database open. A second Indexer of the same index does no harm. Any thread may call
// status().
class Indexer {
 public:
  explicit Indexer(const Index& index);
  Indexer(Indexer&& other) noexcept;
  Indexer& operator=(Indexer&& other) noexcept;
  // Waits for one step at most. The next Indexer resumes from there, as it does after a crash.
  ~Indexer();

  // The error of its last attempt, if that failed. Cancelled if it was moved from.
  absl::Status status() const;

 private:
  class Worker;

  std::unique_ptr<Worker> worker_;
};

}  // namespace widetable

#endif  // WIDETABLE_INDEX_H_
