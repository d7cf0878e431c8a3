#ifndef WIDETABLE_STORAGE_TRANSACTION_EMBEDDED_TRANSACTION_H_
#define WIDETABLE_STORAGE_TRANSACTION_EMBEDDED_TRANSACTION_H_

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/api/backend.h"
#include "storage/backfill/database_parts.h"
#include "storage/commit/committer.h"
#include "storage/transaction/own_writes.h"
#include "storage/transaction/read_set.h"
#include "storage/transaction/write_buffer.h"

namespace widetable::internal {

// One attempt at a transaction. It is optimistic: it reads a snapshot, keeps its writes to itself,
// and checks under the commit lock that all it has read is still true.
//
// If so, it might as well have done everything at the instant of its commit, and that is its place
// in the serial order. One that has written nothing takes its place at its snapshot instead, and
// needs no check.
//
// For example, two transactions each scan "oncall#", see Ada and Bob, and take a different one off
// the list. The first commit finds no write in that range since its snapshot. The second finds the
// first one's, and is Aborted.
class EmbeddedTransaction final : public TransactionBackend,
                                  public Contender,
                                  public std::enable_shared_from_this<EmbeddedTransaction> {
 public:
  explicit EmbeddedTransaction(SharedParts parts) : parts_(std::move(parts)) {}
  ~EmbeddedTransaction() override { Rollback(); }

  // Takes the snapshot. Set the fields of Contender before.
  absl::Status Begin();

  absl::Status Apply(const Table& table, std::string_view key, const Mutation& mutation) override;
  absl::Status DropRows(const Table& table, const RowRange& range) override;
  absl::StatusOr<bool> CheckAndMutate(const Table& table, std::string_view key,
                                      const Filter& predicate, const Branches& branches) override;
  absl::StatusOr<Row> ReadModifyWrite(const Table& table, std::string_view key,
                                      const RowUpdate& update) override;

  absl::StatusOr<Row> ReadRow(const Table& table, std::string_view key,
                              const ReadOptions& options) override;
  absl::StatusOr<std::vector<Row>> ReadMany(const Table& table,
                                            std::span<const std::string_view> keys,
                                            const ReadOptions& options) override;
  absl::StatusOr<std::unique_ptr<RowStream>> ReadRows(const Table& table, const RowSet& rows,
                                                      const ScanOptions& options) override;
  absl::StatusOr<IndexSource> ReadIndex(const Table& store) override;

  Savepoint SetSavepoint() const override { return buffer_.Mark(); }
  absl::Status RollbackTo(const Savepoint& savepoint) override;
  absl::Status Commit(const WriteOptions& options) override;
  void Rollback() noexcept override;

  // For RunTransaction.

  // Makes Commit refuse, so that only CommitAttempt can commit.
  void ReserveCommit() { commit_reserved_ = true; }
  absl::Status CommitAttempt(const WriteOptions& options);
  // Whether a call has returned Aborted, so that another attempt may fare better.
  bool aborted() const { return aborted_; }
  // Whether the cause was what other commits wrote, so that a lock might help.
  bool lost_to_writers() const { return lost_to_writers_; }
  // After CommitAttempt has returned Aborted.
  const KeySet& keys_read() const { return reads_.keys(); }

 private:
  class Scan;

  absl::Status Check(const View& view, const Stamp& stamp, const WriteHistory& history) override;

  // FailedPrecondition if the transaction has ended.
  absl::Status KeepAlive();
  // The table in the snapshot.
  absl::StatusOr<const TableState*> Find(const Table& table);
  absl::Status CheckRoomFor(size_t bytes) const;
  absl::Status CheckWritable() const;
  OwnWrites& own_writes();
  // Counts the row as read.
  absl::StatusOr<TableReading> ReadingOfRow(const TableState& table, std::string_view key);
  // In `written`, which may be empty, the reading shows the transaction's own writes.
  absl::StatusOr<TableReading> ReadingOf(const TableState& table,
                                         std::span<const RowRange> written);
  // Adds the row to `written` if the transaction has written it.
  void NoteIfWritten(TableId table, std::string_view key, std::vector<RowRange>& written);
  absl::StatusOr<std::unique_ptr<RowStream>> StartScan(TableReading reading, const RowSet& rows,
                                                       const ScanOptions& options);
  absl::Status Prepare(BatchBuilder& builder) const;

  const SharedParts parts_;
  WriteHistory::Watcher watcher_;
  Reading snapshot_;  // Its view is null once the transaction has ended.
  WriteBuffer buffer_;
  ReadSet reads_;
  std::optional<OwnWrites> own_writes_;
  std::vector<Operation> operations_;  // For checking a mutation.
  bool commit_reserved_ = false;
  bool aborted_ = false;
  bool lost_to_writers_ = false;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_TRANSACTION_EMBEDDED_TRANSACTION_H_
