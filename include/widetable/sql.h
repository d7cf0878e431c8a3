// SQL on a database's tables. It is the component widetable::sql.
#ifndef WIDETABLE_SQL_H_
#define WIDETABLE_SQL_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "widetable/database.h"

namespace widetable::sql {

// Bytes that are not text.
struct Blob {
  std::string bytes = {};

  friend auto operator<=>(const Blob&, const Blob&) = default;
};

// NULL, an integer, a real number, text or a blob.
using Value = std::variant<std::monostate, std::int64_t, double, std::string, Blob>;

struct Result {
  std::vector<std::string> columns = {};
  std::vector<std::vector<Value>> rows = {};
  // The rows that an INSERT, an UPDATE or a DELETE has changed.
  std::int64_t rows_changed = 0;
};

// Is told of a statement's result while it is read. An error from either function ends the call.
struct Receiver {
  // Called once for each statement that has columns, before its rows. Both may be empty.
  std::function<absl::Status(std::span<const std::string>)> on_columns = nullptr;
  std::function<absl::Status(std::span<const Value>)> on_row = nullptr;
};

// A statement that either of these ends is undone. If it writes between BEGIN and COMMIT, so is its
// whole transaction.
struct ExecuteOptions {
  // A stop request, from any thread, ends the statement with Cancelled.
  std::stop_token stop = {};
  // Called on the calling thread, every few thousand steps. An error ends the statement with that
  // error.
  std::function<absl::Status()> on_progress = nullptr;
};

// Runs SQLite's SQL on a database's tables. See docs/sql.md.
//
//   auto session = sql::Session::Open(db);
//   auto result = session->Execute("SELECT dest FROM flights WHERE carrier = ?", {"HA"});
//
// A statement reads one snapshot. One that writes is a transaction, and is retried after a
// conflict. Between BEGIN and COMMIT there are no retries: COMMIT is Aborted, and you begin again.
//
// A session learns a table's columns, types and indexes when it first uses it, and again whenever a
// statement names something that it does not know. Once the type of a column that it knows has
// changed, or the key format, it learns them again. Between BEGIN and COMMIT it cannot, and its
// statements on that table are then FailedPrecondition.
//
// A mistake in the SQL is InvalidArgument, and a key that is taken is AlreadyExists. Other errors
// are the database's. One thread at a time may use a session. It keeps its database open, and rolls
// back an open transaction when it is destroyed.
class Session {
 public:
  // `options` are for its commits.
  static absl::StatusOr<Session> Open(const Database& database, const WriteOptions& options = {});

  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  // Runs the statements in `sql`, and returns the rows of the last that has columns. Their
  // parameters take the `parameters` in order, and there must be exactly enough.
  absl::StatusOr<Result> Execute(std::string_view sql, const std::vector<Value>& parameters = {},
                                 const ExecuteOptions& options = {});
  // The same, without keeping the rows. Returns Result::rows_changed.
  absl::StatusOr<std::int64_t> Stream(std::string_view sql, const std::vector<Value>& parameters,
                                      const Receiver& receiver, const ExecuteOptions& options = {});

  // What the statements would read, in words, a line for each step. It does not run them.
  absl::StatusOr<std::vector<std::string>> Explain(std::string_view sql);
  // Whether any of the statements may write.
  absl::StatusOr<bool> MayWrite(std::string_view sql);

  // Whether a BEGIN has not been followed by its COMMIT or ROLLBACK.
  bool in_transaction() const;

 private:
  class Runner;
  explicit Session(std::unique_ptr<Runner> runner);

  std::unique_ptr<Runner> runner_;
};

}  // namespace widetable::sql

#endif  // WIDETABLE_SQL_H_
