#include "storage/transaction/embedded_transaction.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/catalog_key.h"
#include "common/model/operation.h"
#include "storage/backfill/backfill.h"
#include "storage/commit/row_updates.h"
#include "storage/read/read_many.h"
#include "storage/read/reads.h"
#include "widetable/limits.h"

namespace widetable::internal {

// Keeps the transaction told of how far its reader has come.
class EmbeddedTransaction::Scan final : public RowStream {
 public:
  Scan(std::shared_ptr<EmbeddedTransaction> transaction, std::unique_ptr<RowStream> rows,
       std::shared_ptr<ScanProgress> progress, std::optional<size_t> limit)
      : transaction_(std::move(transaction)),
        rows_(std::move(rows)),
        progress_(std::move(progress)),
        limit_(limit) {}

  bool Next(Row& row) override {
    status_ = transaction_->KeepAlive();
    if (!status_.ok()) return false;
    const RangeLock::Busy busy(transaction_->lock);
    // Unless a row comes, or the limit is what ends the scan, the reader learns about all the rest.
    std::optional<std::string> through = std::exchange(progress_->through, std::nullopt);
    const bool found = rows_->Next(row);
    if (found) through = row.key();
    if (found || rows_->stats().rows_returned == limit_) progress_->through = std::move(through);
    return found;
  }

  absl::Status status() const override { return status_.ok() ? rows_->status() : status_; }
  ReadStats stats() const override { return rows_->stats(); }
  void LimitValues(ValueMemory& memory) override { rows_->LimitValues(memory); }
  void ReportSkips(const SkipReport& report) override { rows_->ReportSkips(report); }

 private:
  const std::shared_ptr<EmbeddedTransaction> transaction_;
  const std::unique_ptr<RowStream> rows_;
  const std::shared_ptr<ScanProgress> progress_;
  const std::optional<size_t> limit_;
  absl::Status status_;
};

absl::Status EmbeddedTransaction::Begin() {
  if (parts_->committer != nullptr) WT_RETURN_IF_ERROR(parts_->committer->Watch(watcher_, lock));
  snapshot_ = parts_->versions.ReadNow();
  return snapshot_.view != nullptr ? absl::OkStatus() : DatabaseClosed();
}

absl::Status EmbeddedTransaction::Apply(const Table& table, std::string_view key,
                                        const Mutation& mutation) {
  WT_ASSIGN_OR_RETURN(const TableState* state, Find(table));
  WT_RETURN_IF_ERROR(CheckWritable());
  WT_RETURN_IF_ERROR(CheckRowKey(key));
  if (mutation.empty()) return InvalidArgument("a mutation may not be empty");
  WT_RETURN_IF_ERROR(ReadOperations(Access::Operations(mutation), state->rules(), operations_));
  WT_RETURN_IF_ERROR(CheckRoomFor(WriteBuffer::BytesOf(key, mutation)));
  buffer_.Add(state->id(), key, mutation);
  return absl::OkStatus();
}

absl::Status EmbeddedTransaction::DropRows(const Table& table, const RowRange& range) {
  WT_ASSIGN_OR_RETURN(const TableState* state, Find(table));
  WT_RETURN_IF_ERROR(CheckWritable());
  WT_RETURN_IF_ERROR(range.status());
  const KeyRange keys = KeyRange::Of(range).Shortened();
  WT_RETURN_IF_ERROR(CheckRoomFor(WriteBuffer::BytesOf(keys)));
  if (buffer_.drops() == kMaxTransactionDrops) {
    return InvalidArgument("a transaction may drop at most %d ranges (kMaxTransactionDrops)",
                           kMaxTransactionDrops);
  }
  if (!keys.empty()) buffer_.Add(state->id(), keys);
  return absl::OkStatus();
}

absl::StatusOr<bool> EmbeddedTransaction::CheckAndMutate(const Table& table, std::string_view key,
                                                         const Filter& predicate,
                                                         const Branches& branches) {
  WT_ASSIGN_OR_RETURN(const TableState* state, Find(table));
  WT_RETURN_IF_ERROR(CheckWritable());
  WT_ASSIGN_OR_RETURN(const TableReading reading, ReadingOfRow(*state, key));
  WT_ASSIGN_OR_RETURN(const bool matched,
                      TestPredicate(reading, HashedKey(key), predicate, branches));
  const Mutation& branch = matched ? branches.if_true : branches.if_false;
  if (!branch.empty()) WT_RETURN_IF_ERROR(Apply(table, key, branch));
  return matched;
}

absl::StatusOr<Row> EmbeddedTransaction::ReadModifyWrite(const Table& table, std::string_view key,
                                                         const RowUpdate& update) {
  WT_ASSIGN_OR_RETURN(const TableState* state, Find(table));
  WT_RETURN_IF_ERROR(CheckWritable());
  WT_ASSIGN_OR_RETURN(const TableReading reading, ReadingOfRow(*state, key));
  WT_ASSIGN_OR_RETURN(const std::vector<NewCell> cells,
                      ComputeUpdate(reading, HashedKey(key), update));
  // The result shows the new cells, so this is a read of the transaction's own write.
  FinishedUpdate finished = FinishUpdate(key, cells, state->rules().CellTime(own_writes().time()));
  WT_RETURN_IF_ERROR(Apply(table, key, finished.mutation));
  return std::move(finished.row);
}

absl::StatusOr<Row> EmbeddedTransaction::ReadRow(const Table& table, std::string_view key,
                                                 const ReadOptions& options) {
  WT_ASSIGN_OR_RETURN(const TableState* state, Find(table));
  WT_ASSIGN_OR_RETURN(const TableReading reading, ReadingOfRow(*state, key));
  return internal::ReadRow(parts_->versions, parts_->meter, reading, key, options.filter);
}

absl::StatusOr<std::vector<Row>> EmbeddedTransaction::ReadMany(
    const Table& table, std::span<const std::string_view> keys, const ReadOptions& options) {
  WT_ASSIGN_OR_RETURN(const TableState* state, Find(table));
  size_t bytes = 0;
  for (const std::string_view key : keys) {
    WT_RETURN_IF_ERROR(CheckRowKey(key));
    bytes += key.size();
  }
  WT_RETURN_IF_ERROR(CheckRoomFor(bytes));
  const RangeLock::Busy busy(lock);
  std::vector<RowRange> written;
  for (const std::string_view key : keys) {
    reads_.AddKey(state->id(), key);
    NoteIfWritten(state->id(), key, written);
  }
  WT_ASSIGN_OR_RETURN(const TableReading reading, ReadingOf(*state, written));
  return internal::ReadMany(parts_->versions, parts_->meter, reading, keys, options.filter);
}

absl::StatusOr<std::unique_ptr<RowStream>> EmbeddedTransaction::ReadRows(
    const Table& table, const RowSet& rows, const ScanOptions& options) {
  WT_ASSIGN_OR_RETURN(const TableState* state, Find(table));
  std::vector<RowRange> written;
  for (const std::string_view key : rows.keys()) NoteIfWritten(state->id(), key, written);
  for (const RowRange& range : rows.ranges()) {
    if (buffer_.Changes(state->id(), KeyRange::Of(range))) written.push_back(range);
  }
  WT_ASSIGN_OR_RETURN(TableReading reading, ReadingOf(*state, written));
  return StartScan(std::move(reading), rows, options);
}

absl::StatusOr<IndexSource> EmbeddedTransaction::ReadIndex(const Table& store) {
  WT_ASSIGN_OR_RETURN(const TableState* index, Find(store));
  const TableState& table = *snapshot_.view->Find(index->owner());
  reads_.AddTable(table);
  const bool written = buffer_.Changes(table.id(), KeyRange());
  if (written) own_writes().CountIndexedRows();
  const auto scanner = [&](const TableState& scanned,
                           bool watches_expiry) -> absl::StatusOr<IndexSource::Scanner> {
    WT_ASSIGN_OR_RETURN(TableReading reading, ReadingOf(scanned, {}));
    if (!watches_expiry) reading.valid_until = nullptr;
    if (written) {
      const RangeLock::Busy busy(lock);
      WT_ASSIGN_OR_RETURN(reading.pending, own_writes().GetAll());
    }
    return [self = shared_from_this(), reading = std::move(reading)](const RowSet& rows,
                                                                     const ScanOptions& options) {
      return self->StartScan(reading, rows, options);
    };
  };
  IndexSource source{.filled = index->definition.index->filled};
  WT_ASSIGN_OR_RETURN(source.entries, scanner(*index, /*watches_expiry=*/false));
  WT_ASSIGN_OR_RETURN(source.rows, scanner(table, /*watches_expiry=*/true));
  if (table.rules().depends_on_time()) {
    WT_ASSIGN_OR_RETURN(source.rows_regardless_of_expiry, scanner(table, /*watches_expiry=*/false));
  }
  return source;
}

absl::Status EmbeddedTransaction::RollbackTo(const Savepoint& savepoint) {
  WT_RETURN_IF_ERROR(KeepAlive());
  WT_RETURN_IF_ERROR(buffer_.RollbackTo(savepoint));
  if (own_writes_) own_writes_->ForgetUndone();
  return absl::OkStatus();
}

absl::Status EmbeddedTransaction::Commit(const WriteOptions& options) {
  if (!commit_reserved_) return CommitAttempt(options);
  return FailedPrecondition(
      "RunTransaction commits its transaction itself, when the function returns");
}

absl::Status EmbeddedTransaction::CommitAttempt(const WriteOptions& options) {
  const absl::Cleanup end = [this] { Rollback(); };
  WT_RETURN_IF_ERROR(KeepAlive());
  // With `sync`, even a transaction that has only read waits until what it read is durable.
  if (parts_->committer == nullptr || (buffer_.writes().empty() && !options.sync))
    return absl::OkStatus();
  const RangeLock::Busy busy(lock);
  if (own_writes_) own_writes_->CountTimedRows();
  reads_.Finish();

  Committer& committer = *parts_->committer;
  std::unique_ptr<BatchBuilder> builder = committer.builders().Take();
  absl::Status status =
      committer.Commit(*builder, options, [&] { return Prepare(*builder); }, this);
  std::vector<DroppedRows> dropped = builder->indexes().TakeDropped();
  committer.builders().Return(std::move(builder));
  aborted_ = absl::IsAborted(status) && !IsOutcomeUnknown(status);
  if (!status.ok()) return status;

  for (const BufferedWrite& write : buffer_.writes()) {
    if (write.dropped == nullptr) parts_->load.Count(write.table, write.key, RowUse::kWrite);
  }
  Rollback();
  RemoveEntriesOf(parts_, std::move(dropped), [] {});
  return status;
}

void EmbeddedTransaction::Rollback() noexcept {
  if (lock != nullptr) std::exchange(lock, nullptr)->End();
  watcher_.Stop();
  own_writes_.reset();
  buffer_.Clear();
  snapshot_.view.reset();
}

absl::Status EmbeddedTransaction::Prepare(BatchBuilder& builder) const {
  builder.indexes().set_unique_checks(UniqueChecks::kDeferred);
  const std::optional<Timestamp> time =
      own_writes_ ? std::optional(own_writes_->time()) : std::nullopt;
  for (const BufferedWrite& write : buffer_.writes()) {
    if (absl::Status status = write.AddTo(builder, time); !status.ok()) {
      if (builder.stamp()) return status;
      // A conflict may be the cause, and only the check under the lock can tell.
      builder.basis().RequireStamp();
    }
    if (builder.basis().needs_stamp()) return absl::OkStatus();
  }
  return builder.indexes().CheckDeferred();
}

absl::Status EmbeddedTransaction::Check(const View& view, const Stamp& stamp,
                                        const WriteHistory& history) {
  if (buffer_.writes().empty()) return absl::OkStatus();
  if (const Membership* membership = view.membership()) {
    // A server's transaction that stores an idempotency token is a plain write to its client.
    const auto is_servers = [&view](const BufferedWrite& write) {
      const TableState* table = view.Find(write.table);
      return table != nullptr && table->definition.role == TableRole::kSharedState;
    };
    if (std::ranges::none_of(buffer_.writes(), is_servers))
      WT_RETURN_IF_ERROR(membership->CheckLeads("transactions that write"));
  }
  if (view.catalog_changed != snapshot_.view->catalog_changed)
    WT_RETURN_IF_ERROR(reads_.CheckTables(view));
  const absl::Status keys =
      reads_.CheckKeys(view, snapshot_.moment.sequence, history, watcher_, lock.get());
  lost_to_writers_ = !keys.ok();
  WT_RETURN_IF_ERROR(keys);
  WT_RETURN_IF_ERROR(reads_.CheckTime(snapshot_.moment.time, stamp));
  if (own_writes_ && stamp.commit.time < own_writes_->time())
    return absl::AbortedError("the clock went back during the transaction");
  return absl::OkStatus();
}

absl::Status EmbeddedTransaction::KeepAlive() {
  if (parts_->versions.closed()) return DatabaseClosed();
  if (snapshot_.view == nullptr) {
    return FailedPrecondition(
        "the transaction has ended%s",
        commit_reserved_ ? "; to undo one in RunTransaction, return an error" : "");
  }
  if (lock != nullptr) lock->Renew();
  return absl::OkStatus();
}

absl::StatusOr<const TableState*> EmbeddedTransaction::Find(const Table& table) {
  WT_RETURN_IF_ERROR(KeepAlive());
  const TableIdentity identity = Access::BackendOf(table).identity();
  if (identity.database != &parts_->versions) {
    return InvalidArgument("table %s is of a snapshot, or of another database than the transaction",
                           Quote(table.name()));
  }
  const TableState* state = snapshot_.view->Find(identity.id);
  if (state != nullptr) [[likely]] {
    reads_.AddTable(*state);
    return state;
  }
  if (identity.id < snapshot_.view->next_table) return TableDropped(table.name());
  aborted_ = true;
  if (table.name().starts_with(kIndexStorePrefix))
    return absl::AbortedError("the index was created after the transaction began");
  return absl::AbortedError(
      Sprintf("table %s was created after the transaction began", Quote(table.name())));
}

absl::Status EmbeddedTransaction::CheckRoomFor(size_t bytes) const {
  if (buffer_.bytes() + reads_.bytes() + bytes <= kMaxTransactionBytes) return absl::OkStatus();
  return InvalidArgument(
      "the transaction would hold more than %d bytes of writes and of keys that it has read "
      "(kMaxTransactionBytes); divide it, or load the rows with Table::BeginIngest",
      kMaxTransactionBytes);
}

absl::Status EmbeddedTransaction::CheckWritable() const {
  if (parts_->committer != nullptr) return absl::OkStatus();
  return FailedPrecondition("the database was opened read-only");
}

OwnWrites& EmbeddedTransaction::own_writes() {
  if (!own_writes_) own_writes_.emplace(snapshot_, buffer_, reads_, parts_->clock.PeekCommitTime());
  return *own_writes_;
}

absl::StatusOr<TableReading> EmbeddedTransaction::ReadingOfRow(const TableState& table,
                                                               std::string_view key) {
  WT_RETURN_IF_ERROR(CheckRowKey(key));
  WT_RETURN_IF_ERROR(CheckRoomFor(key.size()));
  reads_.AddKey(table.id(), key);
  std::vector<RowRange> written;
  NoteIfWritten(table.id(), key, written);
  return ReadingOf(table, written);
}

void EmbeddedTransaction::NoteIfWritten(TableId table, std::string_view key,
                                        std::vector<RowRange>& written) {
  if (buffer_.Changes(table, key)) written.push_back(RowRange::Closed(key, key));
}

absl::StatusOr<TableReading> EmbeddedTransaction::ReadingOf(const TableState& table,
                                                            std::span<const RowRange> written) {
  TableReading reading{snapshot_.view, &table, snapshot_.moment};
  if (table.rules().depends_on_time()) reading.valid_until = reads_.valid_until();
  if (!written.empty()) {
    const RangeLock::Busy busy(lock);
    WT_ASSIGN_OR_RETURN(reading.pending, own_writes().Get(table.id(), written));
  }
  return reading;
}

absl::StatusOr<std::unique_ptr<RowStream>> EmbeddedTransaction::StartScan(
    TableReading reading, const RowSet& rows, const ScanOptions& options) {
  WT_RETURN_IF_ERROR(KeepAlive());
  const auto progress = std::make_shared<ScanProgress>(
      ScanProgress{.table = reading.table->id(), .reversed = options.reversed});
  WT_ASSIGN_OR_RETURN(progress->ranges, PlanRanges(rows, options));
  WT_RETURN_IF_ERROR(CheckRoomFor(progress->bytes()));
  if (snapshot_.visible_rows == nullptr) snapshot_.visible_rows = std::make_shared<VisibleRows>();
  reading.visible_rows = snapshot_.visible_rows;
  WT_ASSIGN_OR_RETURN(auto stream, ScanRows(parts_, std::move(reading), rows, options));
  reads_.AddScan(progress);
  return std::make_unique<Scan>(shared_from_this(), std::move(stream), progress, options.limit);
}

}  // namespace widetable::internal
