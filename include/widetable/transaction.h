#ifndef WIDETABLE_TRANSACTION_H_
#define WIDETABLE_TRANSACTION_H_

#include <chrono>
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

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/byte_range.h"
#include "widetable/changes.h"
#include "widetable/filter.h"
#include "widetable/internal/floating_point.h"
#include "widetable/mutation.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/row_set.h"
#include "widetable/table.h"

namespace widetable {

namespace internal {
struct Access;
class TransactionBackend;
}  // namespace internal

class Index;
struct IndexQueryOptions;

// For Database::RunTransaction.
struct TransactionOptions {
  // As in WriteOptions.
  bool sync = false;
  // These two end the retries, and any wait for another transaction. They do not interrupt the
  // function, and an attempt that can commit does so.
  std::optional<std::chrono::milliseconds> timeout = std::chrono::minutes(10);
  std::stop_token stop = {};
};

// A place among the writes of a transaction. See Transaction::SetSavepoint.
class Savepoint {
 private:
  friend struct internal::Access;

  std::uint64_t transaction_ = 0;
  std::size_t writes_ = 0;
  std::uint64_t last_write_ = 0;
};

// Reads and writes of any rows and tables, which take effect all together or not at all. Use
// Database::RunTransaction, which retries after a conflict, or Database::BeginTransaction.
//
//   absl::Status status = db.RunTransaction([&](Transaction& txn) -> absl::Status {
//     absl::StatusOr<Row> seat = txn.ReadRow(seats, "12A");
//     if (!seat.ok()) return seat.status();
//     if (!seat->empty()) return absl::AlreadyExistsError("the seat is taken");
//     absl::Status written = txn.Apply(seats, "12A", Mutation().Set("s", "holder", "ada"));
//     written.Update(txn.Apply(people, "ada", Mutation().Set("p", "seat", "12A")));
//     return written;
//   });
//
// Transactions are strictly serializable: each seems to happen at one instant between its start and
// its end, and so does every other call. A transaction reads the database as it was at the start,
// with its own writes on top. Nobody else sees those writes before the commit.
//
// The commit is Aborted if something that was read has changed since: a row or a range was written
// or dropped, a cell has expired, or one of its tables was altered. It is also Aborted if so much
// has been written meanwhile that the engine cannot tell. A transaction that only reads can always
// commit. See docs/transactions.md.
//
// Each call does what the call of Table with the same name does, and has its errors. Beside those:
//   InvalidArgument     The table is of another database or of a snapshot, or the transaction would
//                       pass kMaxTransactionBytes or kMaxTransactionDrops.
//   FailedPrecondition  The transaction has ended. Its unfinished readers end with this too.
//   Aborted             The table was created after the transaction began.
// A call that fails changes nothing, and the transaction can go on.
//
// Until it ends, it keeps memory and files as a Snapshot does. It keeps its database open. One
// thread at a time may use it and its readers. One that was moved from may only be assigned to or
// destroyed.
class Transaction {
 public:
  Transaction(Transaction&& other) noexcept;
  Transaction& operator=(Transaction&& other) noexcept;
  // Rolls back, unless it has ended.
  ~Transaction();

  // Writing. All cells without a timestamp get the same one. That is the commit's time, unless the
  // transaction reads one of its own writes, as Increment does. The time of that read is then used,
  // and the rows of such cells count as read.

  absl::Status Apply(const Table& table, std::string_view key, const Mutation& mutation);
  [[nodiscard]] std::vector<absl::Status> BulkApply(const Table& table,
                                                    std::span<const RowMutation> entries);
  absl::Status DropRows(const Table& table, const RowRange& range);
  // FailedPrecondition for a kSchemaChange, which only Table::ApplyChange can apply.
  absl::Status ApplyChange(const Table& table, const ChangeRecord& record);

  // Reading and then writing.

  absl::StatusOr<bool> CheckAndMutate(const Table& table, std::string_view key,
                                      const Filter& predicate, const Branches& branches);
  absl::StatusOr<Row> ReadModifyWrite(const Table& table, std::string_view key,
                                      const RowUpdate& update);
  absl::StatusOr<std::int64_t> Increment(const Table& table, std::string_view key,
                                         std::string_view family, std::string_view qualifier,
                                         std::int64_t amount);
  void Increment(const Table& table, std::string_view key, std::string_view family,
                 std::string_view qualifier, const internal::FloatingPoint auto& amount) = delete;

  // Reading.

  absl::StatusOr<Row> ReadRow(const Table& table, std::string_view key,
                              const ReadOptions& options = {});
  absl::StatusOr<std::vector<Row>> ReadMany(const Table& table, std::span<const std::string> keys,
                                            const ReadOptions& options = {});
  absl::StatusOr<std::vector<Row>> ReadMany(const Table& table,
                                            std::span<const std::string_view> keys,
                                            const ReadOptions& options = {});
  absl::StatusOr<std::vector<Row>> ReadMany(const Table& table,
                                            std::initializer_list<std::string_view> keys,
                                            const ReadOptions& options = {}) {
    return ReadMany(table, std::span(keys), options);
  }
  // The reader sees the writes that came before this call, so it is safe to write while reading. If
  // it is not read to its end, the keys after its last row do not count as read.
  [[nodiscard]] RowReader ReadRows(const Table& table, const RowSet& rows,
                                   const ScanOptions& options = {});

  // As Index::Query. FailedPrecondition for an asynchronous index, and InvalidArgument if `options`
  // name a snapshot.
  [[nodiscard]] RowReader Query(const Index& index, std::string_view value);
  [[nodiscard]] RowReader Query(const Index& index, std::string_view value,
                                const IndexQueryOptions& options);
  [[nodiscard]] RowReader Query(const Index& index, const ByteRange& values);
  [[nodiscard]] RowReader Query(const Index& index, const ByteRange& values,
                                const IndexQueryOptions& options);

  // Undoing and ending.

  Savepoint SetSavepoint() const;
  // Undoes the writes since this transaction's `savepoint`, which stays valid. Reads still count.
  // InvalidArgument if it is another's, or if the writes before it have been undone already.
  absl::Status RollbackTo(const Savepoint& savepoint);

  // Makes all the writes visible at once. The transaction ends, whatever the result. Only
  // RunTransaction itself may commit one that it has begun.
  //   Aborted        There was a conflict. Nothing was written, and a new attempt may succeed.
  //   AlreadyExists  Two rows would have the same value in a unique index.
  absl::Status Commit(const WriteOptions& options = {});
  // Discards the writes, and ends the transaction if it has not ended.
  void Rollback();

 private:
  friend struct internal::Access;
  explicit Transaction(std::shared_ptr<internal::TransactionBackend> backend);

  std::shared_ptr<internal::TransactionBackend> backend_;
};

}  // namespace widetable

#endif  // WIDETABLE_TRANSACTION_H_
