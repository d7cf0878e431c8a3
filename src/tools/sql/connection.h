#ifndef WIDETABLE_TOOLS_SQL_CONNECTION_H_
#define WIDETABLE_TOOLS_SQL_CONNECTION_H_

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/sql/sqlite.h"
#include "widetable/database.h"
#include "widetable/index.h"
#include "widetable/transaction.h"

namespace widetable::internal::vtab {

// Any write to this virtual table makes SQLite tell the Connection of its transaction.
inline constexpr char kTransactionTable[] = "widetable_transaction";

// What the virtual tables of one SQLite connection share: the database, and the snapshot or the
// transaction in which they read it. SQLite tells each table of a transaction's steps, so all but
// the first call for a step do nothing.
class Connection {
 public:
  Connection(sqlite3* db, Database database, const WriteOptions& options)
      : db_(db), database_(std::move(database)), options_(options) {}

  sqlite3* db() const { return db_; }
  const Database& database() const { return database_; }
  // Null outside one.
  Transaction* transaction() { return own_ ? &*own_ : lent_; }
  // Makes statements use a transaction that the caller commits, until it is called with null.
  void Lend(Transaction* transaction);

  // Reads keep to one moment for as long as any has been started and not ended.
  absl::Status StartReading();
  void EndReading();
  absl::StatusOr<Row> ReadRow(const Table& table, std::string_view key, const Filter& filter);
  absl::StatusOr<RowReader> ReadRows(const Table& table, const RowSet& rows,
                                     const ScanOptions& options);
  absl::StatusOr<RowReader> Query(const Index& index, std::string_view value, const Filter& filter);

  absl::Status Begin();
  absl::Status Commit();
  void End();
  void SetSavepoint(int level);
  void Release(int level) {
    savepoints_.erase(savepoints_.lower_bound(std::max(level, 0)), savepoints_.end());
  }
  absl::Status RollbackTo(int level);

  // SQLite passes on only a code and a message, so the cause of its last error is kept here.
  absl::Status TakeFailure() { return std::exchange(failure_, absl::OkStatus()); }
  void set_failure(absl::Status failure) { failure_ = std::move(failure); }

  // Whether a table has found that its declaration is out of date.
  bool TakeStale() { return std::exchange(stale_, false); }
  bool stale() const { return stale_; }
  void set_stale() { stale_ = true; }

 private:
  // SQLite's level for the start of the transaction.
  static constexpr int kStart = -1;

  absl::Status TakeSnapshot();
  absl::StatusOr<const Table*> InSnapshot(const Table& table);

  sqlite3* const db_;
  const Database database_;
  const WriteOptions options_;
  absl::Status failure_;
  bool stale_ = false;

  size_t readers_ = 0;
  std::optional<Snapshot>
      snapshot_;  // Absent until the first read, and for a backend without them.
  std::map<std::string, Table, std::less<>> frozen_;

  std::optional<Transaction> own_;
  Transaction* lent_ = nullptr;
  std::map<int, Savepoint> savepoints_;
};

}  // namespace widetable::internal::vtab

#endif  // WIDETABLE_TOOLS_SQL_CONNECTION_H_
