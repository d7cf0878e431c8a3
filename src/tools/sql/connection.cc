#include "tools/sql/connection.h"

#include <iterator>

#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::internal::vtab {

void Connection::Lend(Transaction* transaction) {
  lent_ = transaction;
  savepoints_.clear();
}

absl::Status Connection::StartReading() {
  // SQLite announces a transaction only to the tables that it writes.
  if (transaction() == nullptr && sqlite3_get_autocommit(db_) == 0) {
    const std::string write = Sprintf("DELETE FROM %s WHERE 0", kTransactionTable);
    if (sqlite3_exec(db_, write.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
      return failure_.ok() ? absl::InternalError(sqlite3_errmsg(db_)) : failure_;
  }
  ++readers_;
  return absl::OkStatus();
}

void Connection::EndReading() {
  if (--readers_ > 0) return;
  frozen_.clear();
  snapshot_.reset();
}

absl::StatusOr<Row> Connection::ReadRow(const Table& table, std::string_view key,
                                        const Filter& filter) {
  if (Transaction* open = transaction()) return open->ReadRow(table, key, {filter});
  WT_ASSIGN_OR_RETURN(const Table* frozen, InSnapshot(table));
  return frozen->ReadRow(key, {filter});
}

absl::StatusOr<RowReader> Connection::ReadRows(const Table& table, const RowSet& rows,
                                               const ScanOptions& options) {
  if (Transaction* open = transaction()) return open->ReadRows(table, rows, options);
  WT_ASSIGN_OR_RETURN(const Table* frozen, InSnapshot(table));
  return frozen->ReadRows(rows, options);
}

absl::StatusOr<RowReader> Connection::Query(const Index& index, std::string_view value,
                                            const Filter& filter) {
  if (Transaction* open = transaction()) return open->Query(index, value, {.filter = filter});
  WT_RETURN_IF_ERROR(TakeSnapshot());
  return index.Query(value, {.filter = filter, .snapshot = snapshot_});
}

absl::Status Connection::Begin() {
  if (transaction() == nullptr) {
    WT_ASSIGN_OR_RETURN(own_, database_.BeginTransaction());
  }
  SetSavepoint(kStart);
  return absl::OkStatus();
}

absl::Status Connection::Commit() {
  return own_ ? std::exchange(own_, std::nullopt)->Commit(options_) : absl::OkStatus();
}

void Connection::End() {
  own_.reset();
  savepoints_.clear();
  // A statement that is still open must not keep later ones from seeing the commit.
  frozen_.clear();
  snapshot_.reset();
}

void Connection::SetSavepoint(int level) {
  // A table that joins late is told of the current level again, which must stay where it was.
  if (const Transaction* open = transaction()) savepoints_.try_emplace(level, open->SetSavepoint());
}

absl::Status Connection::RollbackTo(int level) {
  // A level that is missing was set before the first table joined, and so is at the start.
  const auto after = savepoints_.upper_bound(level);
  if (transaction() == nullptr || after == savepoints_.begin()) return absl::OkStatus();
  const Savepoint savepoint = std::prev(after)->second;
  savepoints_.erase(after, savepoints_.end());
  return transaction()->RollbackTo(savepoint);
}

absl::Status Connection::TakeSnapshot() {
  if (snapshot_) return absl::OkStatus();
  absl::StatusOr<Snapshot> snapshot = database_.TakeSnapshot();
  if (absl::IsUnimplemented(snapshot.status())) return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(snapshot_, std::move(snapshot));
  return absl::OkStatus();
}

absl::StatusOr<const Table*> Connection::InSnapshot(const Table& table) {
  if (const auto found = frozen_.find(table.name()); found != frozen_.end()) return &found->second;
  WT_RETURN_IF_ERROR(TakeSnapshot());
  WT_ASSIGN_OR_RETURN(Table frozen, snapshot_ ? snapshot_->OpenTable(table.name()) : table);
  return &frozen_.emplace(table.name(), std::move(frozen)).first->second;
}

}  // namespace widetable::internal::vtab
