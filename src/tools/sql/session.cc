#include <algorithm>
#include <climits>
#include <map>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "common/base/out_of_memory.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "tools/sql/connection.h"
#include "tools/sql/sqlite.h"
#include "tools/sql/tables.h"
#include "widetable/sql.h"

namespace widetable::sql {
namespace {

using internal::InvalidArgument;
using internal::vtab::Connection;

struct Closer {
  void operator()(sqlite3* db) const { sqlite3_close(db); }
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};
using Statement = std::unique_ptr<sqlite3_stmt, Closer>;

// Anything else that a statement created would vanish with the session, without a word.
int AllowOnlyTemporaryObjects(void* /*data*/, int action, const char* /*first*/,
                              const char* /*second*/, const char* schema, const char* /*view*/) {
  const bool creates = action == SQLITE_CREATE_TABLE || action == SQLITE_CREATE_VIEW ||
                       action == SQLITE_CREATE_VTABLE;
  const bool lasting = creates && schema != nullptr && std::string_view(schema) == "main";
  return lasting || action == SQLITE_ATTACH ? SQLITE_DENY : SQLITE_OK;
}

// The value must outlast the statement's run.
int Bind(sqlite3_stmt* statement, int number, const Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value))
    return sqlite3_bind_int64(statement, number, *integer);
  if (const auto* real = std::get_if<double>(&value))
    return sqlite3_bind_double(statement, number, *real);
  if (const auto* text = std::get_if<std::string>(&value))
    return sqlite3_bind_text64(statement, number, text->data(), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  if (const auto* blob = std::get_if<Blob>(&value))
    return sqlite3_bind_blob64(statement, number, blob->bytes.data(), blob->bytes.size(),
                               SQLITE_STATIC);
  return sqlite3_bind_null(statement, number);
}

Value ColumnValue(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return std::int64_t{sqlite3_column_int64(statement, column)};
  if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, column);
  const auto* first = static_cast<const char*>(sqlite3_column_blob(statement, column));
  std::string bytes(first, first + sqlite3_column_bytes(statement, column));
  return type == SQLITE_TEXT ? Value(std::move(bytes)) : Blob{std::move(bytes)};
}

// "SCAN f VIRTUAL TABLE INDEX 2:reads a range of keys" becomes "f: reads a range of keys".
std::string InWords(const std::string& step) {
  constexpr std::string_view kScan = "SCAN ";
  const size_t middle = step.find(" VIRTUAL TABLE INDEX ");
  if (step.starts_with(kScan) && middle != std::string::npos)
    return step.substr(kScan.size(), middle - kScan.size()) + ": " +
           step.substr(step.find(':', middle) + 1);
  constexpr std::string_view kSorts = "USE TEMP B-TREE FOR ";
  return step.starts_with(kSorts) ? "sorts the rows for " + step.substr(kSorts.size()) : step;
}

}  // namespace

class Session::Runner {
 public:
  absl::Status Open(const Database& database, const WriteOptions& options) {
    sqlite3* db = nullptr;
    const int code =
        sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    db_.reset(db);
    if (code != SQLITE_OK) return internal::OutOfMemory();
    // Otherwise "dep_dealy" would silently be text.
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    sqlite3_set_authorizer(db, AllowOnlyTemporaryObjects, nullptr);
    constexpr int kStepsPerQuestion = 10'000;
    sqlite3_progress_handler(db, kStepsPerQuestion, AskWhetherToInterrupt, this);
    connection_ = std::make_shared<Connection>(db, database, options);
    options_.sync = options.sync;
    WT_RETURN_IF_ERROR(AddFunctions(connection_));
    return AddTables(connection_);
  }

  bool in_transaction() const { return sqlite3_get_autocommit(db_.get()) == 0; }

  absl::StatusOr<std::int64_t> Stream(std::string_view sql, std::span<const Value> parameters,
                                      const Receiver& receiver, const ExecuteOptions& options) {
    WT_RETURN_IF_ERROR(CheckIdle());
    running_ = &options;
    options_.stop = options.stop;
    const absl::Cleanup done = [this] { running_ = nullptr; };
    std::int64_t changes = 0;
    while (true) {
      if (!in_transaction() && connection_->TakeStale()) WT_RETURN_IF_ERROR(Refresh());
      const std::string_view unread = sql;
      Statement own;
      WT_ASSIGN_OR_RETURN(sqlite3_stmt* const statement, TakeStatement(sql, own));
      const size_t count = statement != nullptr ? sqlite3_bind_parameter_count(statement) : 0;
      if (count > parameters.size() || (sql.empty() && count < parameters.size()))
        return InvalidArgument("the statement has %d parameter(s), and %d are given", count,
                               parameters.size());
      if (statement == nullptr) return changes;
      if (options.stop.stop_requested()) return Stopped();
      const sqlite3_int64 before = sqlite3_total_changes64(db_.get());
      announced_ = false;
      interruption_ = absl::OkStatus();
      // A statement that has ended a transaction by failing must not run again outside it.
      const bool alone = !in_transaction();
      const absl::Status status = Run(statement, parameters.first(count), receiver);
      if (!status.ok() && interruption_.ok() && !announced_ && alone && !in_transaction() &&
          connection_->stale()) {
        sql = unread;
        continue;
      }
      WT_RETURN_IF_ERROR(status);
      changes = sqlite3_total_changes64(db_.get()) != before ? sqlite3_changes64(db_.get()) : 0;
      parameters = parameters.subspan(count);
    }
  }

  absl::StatusOr<std::vector<std::string>> Explain(std::string_view sql) {
    constexpr int kDetail = 3;
    WT_RETURN_IF_ERROR(CheckIdle());
    std::vector<std::string> steps;
    while (!sql.empty()) {
      WT_ASSIGN_OR_RETURN(const Statement statement, Prepare(sql));
      if (statement == nullptr) break;
      const std::string query = std::string("EXPLAIN QUERY PLAN ") + sqlite3_sql(statement.get());
      std::string_view rest = query;
      WT_ASSIGN_OR_RETURN(const Statement plan, Prepare(rest));
      WT_RETURN_IF_ERROR(Step(plan.get(), [&](std::span<const Value> row) {
        steps.push_back(InWords(std::get<std::string>(row[kDetail])));
        return absl::OkStatus();
      }));
    }
    return steps;
  }

  absl::StatusOr<bool> MayWrite(std::string_view sql) {
    WT_RETURN_IF_ERROR(CheckIdle());
    while (!sql.empty()) {
      WT_ASSIGN_OR_RETURN(const Statement statement, Prepare(sql));
      if (statement != nullptr && sqlite3_stmt_readonly(statement.get()) == 0) return true;
    }
    return false;
  }

 private:
  using RowReceiver = std::function<absl::Status(std::span<const Value>)>;

  static absl::Status Stopped() { return absl::CancelledError("the statement was stopped"); }

  // SQLite's progress handler.
  static int AskWhetherToInterrupt(void* runner) {
    auto& self = *static_cast<Runner*>(runner);
    if (self.running_ == nullptr) return 0;
    self.interruption_ = internal::CatchOutOfMemory([&options = *self.running_] {
      if (options.stop.stop_requested()) return Stopped();
      return options.on_progress ? options.on_progress() : absl::OkStatus();
    });
    return self.interruption_.ok() ? 0 : 1;
  }

  absl::Status CheckIdle() const {
    return running_ != nullptr
               ? internal::FailedPrecondition("a receiver may not use its own session")
               : absl::OkStatus();
  }

  absl::Status Failure(int code) const {
    if (absl::Status cause = connection_->TakeFailure(); !cause.ok()) return cause;
    if (code == SQLITE_NOMEM) return internal::OutOfMemory();
    if (code == SQLITE_INTERRUPT) return interruption_;
    if (code == SQLITE_AUTH)
      return InvalidArgument(
          "SQL here can create only TEMP tables and views, and cannot attach files");
    const std::string_view message = sqlite3_errmsg(db_.get());
    const bool unknown = message.find("no column named") != std::string_view::npos;
    return InvalidArgument("%s%s", message,
                           unknown ? "; a new column needs a type first (settype)" : "");
  }

  // Takes the first statement off `sql`. Null if there are only spaces and comments.
  absl::StatusOr<Statement> Prepare(std::string_view& sql) {
    if (sql.find('\0') != std::string_view::npos || sql.size() > INT_MAX)
      return InvalidArgument("the SQL has a zero byte, or is too long");
    for (bool retried = false; !sql.empty();) {
      sqlite3_stmt* prepared = nullptr;
      const char* tail = nullptr;
      connection_->TakeFailure().IgnoreError();
      const int code = sqlite3_prepare_v2(db_.get(), std::to_address(sql.begin()),
                                          static_cast<int>(sql.size()), &prepared, &tail);
      Statement statement(prepared);
      if (code == SQLITE_OK) {
        sql.remove_prefix(tail - sql.data());
        if (statement != nullptr) return statement;
      } else if (std::exchange(retried, true) || in_transaction()) {
        return Failure(code);
      } else {
        // The table or the column may be newer than what SQLite knows.
        WT_RETURN_IF_ERROR(Refresh());
      }
    }
    return nullptr;
  }

  absl::Status Refresh() {
    prepared_.clear();
    return AddTables(connection_);
  }

  // As Prepare. A statement that is all of `sql` is kept for the next time, and others in `own`.
  absl::StatusOr<sqlite3_stmt*> TakeStatement(std::string_view& sql, Statement& own) {
    constexpr size_t kMostKept = 100;
    if (sql.empty()) return nullptr;
    if (const auto found = prepared_.find(sql); found != prepared_.end()) {
      sql = {};
      return found->second.get();
    }
    const std::string_view text = sql;
    WT_ASSIGN_OR_RETURN(own, Prepare(sql));
    if (own == nullptr || !sql.empty()) return own.get();
    if (prepared_.size() == kMostKept) prepared_.clear();
    return prepared_.emplace(text, std::move(own)).first->second.get();
  }

  absl::Status Run(sqlite3_stmt* statement, std::span<const Value> parameters,
                   const Receiver& receiver) {
    const absl::Cleanup unbind = [statement] { sqlite3_clear_bindings(statement); };
    for (int number = 0; const Value& value : parameters) {
      if (const int code = Bind(statement, ++number, value); code != SQLITE_OK)
        return Failure(code);
    }
    const RowReceiver receive = [&](std::span<const Value> row) {
      if (!announced_) WT_RETURN_IF_ERROR(Announce(statement, receiver));
      return receiver.on_row ? receiver.on_row(row) : absl::OkStatus();
    };
    WT_RETURN_IF_ERROR(RunAtOneMoment(statement, receive));
    return announced_ ? absl::OkStatus() : Announce(statement, receiver);
  }

  // It is put off until the first row, since until then the statement can be prepared again.
  absl::Status Announce(sqlite3_stmt* statement, const Receiver& receiver) {
    announced_ = true;
    std::vector<std::string> names(sqlite3_column_count(statement));
    if (names.empty() || !receiver.on_columns) return absl::OkStatus();
    for (int i = 0; std::string& name : names) {
      const char* const given = sqlite3_column_name(statement, i++);
      if (given == nullptr) return internal::OutOfMemory();
      name = given;
    }
    return receiver.on_columns(names);
  }

  absl::Status RunAtOneMoment(sqlite3_stmt* statement, const RowReceiver& receive) {
    if (in_transaction()) return Step(statement, receive);
    if (sqlite3_stmt_readonly(statement) == 0) return RunWithRetries(statement, receive);
    WT_RETURN_IF_ERROR(connection_->StartReading());
    const absl::Cleanup end = [this] { connection_->EndReading(); };
    return Step(statement, receive);
  }

  // The rows of a RETURNING are held back, since the attempt may be repeated.
  absl::Status RunWithRetries(sqlite3_stmt* statement, const RowReceiver& receive) {
    std::vector<std::vector<Value>> rows;
    WT_RETURN_IF_ERROR(connection_->database().RunTransaction(
        [&](Transaction& transaction) {
          rows.clear();
          connection_->Lend(&transaction);
          const absl::Cleanup take_back = [this] { connection_->Lend(nullptr); };
          return Step(statement, [&rows](std::span<const Value> row) {
            rows.emplace_back(row.begin(), row.end());
            return absl::OkStatus();
          });
        },
        options_));
    for (const std::vector<Value>& row : rows) WT_RETURN_IF_ERROR(receive(row));
    return absl::OkStatus();
  }

  absl::Status Step(sqlite3_stmt* statement, const RowReceiver& receive) {
    const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
    connection_->TakeFailure().IgnoreError();
    std::vector<Value> row(sqlite3_column_count(statement));
    int code = SQLITE_OK;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
      for (int i = 0; Value& value : row) value = ColumnValue(statement, i++);
      WT_RETURN_IF_ERROR(receive(row));
    }
    return code == SQLITE_DONE ? absl::OkStatus() : Failure(code);
  }

  std::unique_ptr<sqlite3, Closer> db_;
  std::shared_ptr<Connection> connection_;
  TransactionOptions options_;
  std::map<std::string, Statement, std::less<>> prepared_;
  const ExecuteOptions* running_ = nullptr;
  absl::Status interruption_;
  bool announced_ = false;  // Whether the receiver has heard of the running statement.
};

Session::Session(std::unique_ptr<Runner> runner) : runner_(std::move(runner)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

absl::StatusOr<Session> Session::Open(const Database& database, const WriteOptions& options) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<Session> {
    auto runner = std::make_unique<Runner>();
    WT_RETURN_IF_ERROR(runner->Open(database, options));
    return Session(std::move(runner));
  });
}

absl::StatusOr<Result> Session::Execute(std::string_view sql, const std::vector<Value>& parameters,
                                        const ExecuteOptions& options) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<Result> {
    Result result;
    const Receiver receiver = {.on_columns =
                                   [&result](std::span<const std::string> names) {
                                     result = {.columns = {names.begin(), names.end()}};
                                     return absl::OkStatus();
                                   },
                               .on_row =
                                   [&result](std::span<const Value> row) {
                                     result.rows.emplace_back(row.begin(), row.end());
                                     return absl::OkStatus();
                                   }};
    WT_ASSIGN_OR_RETURN(const std::int64_t changes,
                        runner_->Stream(sql, parameters, receiver, options));
    result.rows_changed = changes;
    return result;
  });
}

absl::StatusOr<std::int64_t> Session::Stream(std::string_view sql,
                                             const std::vector<Value>& parameters,
                                             const Receiver& receiver,
                                             const ExecuteOptions& options) {
  return internal::CatchOutOfMemory(
      [&] { return runner_->Stream(sql, parameters, receiver, options); });
}

absl::StatusOr<std::vector<std::string>> Session::Explain(std::string_view sql) {
  return internal::CatchOutOfMemory([&] { return runner_->Explain(sql); });
}

absl::StatusOr<bool> Session::MayWrite(std::string_view sql) {
  return internal::CatchOutOfMemory([&] { return runner_->MayWrite(sql); });
}

bool Session::in_transaction() const { return runner_->in_transaction(); }

}  // namespace widetable::sql
