#include <sqlite3.h>

#include <mutex>

#include "absl/strings/str_cat.h"
#include "bench/stores/ledger.h"

namespace widetable::bench {
namespace {

// SQLite has one writer at a time. Its threads share a connection behind a mutex, which is faster
// than file locks and a busy handler, and keeps one cache warm.
class SqliteLedger final : public Ledger {
 public:
  explicit SqliteLedger(const StoreOptions& options) {
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    Expect(SQLITE_OK,
           sqlite3_open_v2((options.directory / "ledger").c_str(), &db_, flags, nullptr));
    const std::string setup = absl::StrCat(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = "
        "16384; PRAGMA cache_size = -",
        options.cache_bytes >> 10,
        "; PRAGMA synchronous = ", options.durability == Durability::kPowerCut ? "FULL" : "NORMAL",
        "; CREATE TABLE accounts (name BLOB PRIMARY KEY, balance INTEGER) WITHOUT ROWID");
    Expect(SQLITE_OK, sqlite3_exec(db_, setup.c_str(), nullptr, nullptr, nullptr));
    begin_ = Prepare("BEGIN IMMEDIATE");
    commit_ = Prepare("COMMIT");
    insert_ = Prepare("INSERT INTO accounts VALUES (?1, ?2)");
    update_ = Prepare("UPDATE accounts SET balance = balance + ?2 WHERE name = ?1");
    select_ = Prepare("SELECT balance FROM accounts WHERE name = ?1");
  }

  ~SqliteLedger() override {
    for (sqlite3_stmt* statement : {begin_, commit_, insert_, update_, select_})
      sqlite3_finalize(statement);
    Expect(SQLITE_OK, sqlite3_close(db_));
  }

  void Fill(const Strings& accounts, std::int64_t balance) override {
    Run(begin_);
    for (std::size_t i = 0; i < accounts.size(); ++i) Run(insert_, accounts[i], balance);
    Run(commit_);
    Expect(SQLITE_OK, sqlite3_wal_checkpoint(db_, nullptr));
  }

  std::unique_ptr<Teller> NewTeller() override { return std::make_unique<SqliteTeller>(*this); }

  std::string Describe() const override {
    return absl::StrCat("SQLite ", sqlite3_libversion(),
                        ", a WITHOUT ROWID table; WAL with a checkpoint every 64 MiB, synchronous "
                        "NORMAL or FULL, exclusive locking, 256 MiB cache, one shared connection");
  }

 private:
  class SqliteTeller final : public Teller {
   public:
    explicit SqliteTeller(SqliteLedger& ledger) : ledger_(ledger) {}

    void Transfer(std::string_view from, std::string_view to, std::int64_t amount) override {
      const std::scoped_lock lock(ledger_.mutex_);
      ledger_.Run(ledger_.begin_);
      ledger_.Run(ledger_.update_, from, -amount);
      ledger_.Run(ledger_.update_, to, amount);
      ledger_.Run(ledger_.commit_);
    }

    std::int64_t Balance(std::string_view account) override {
      const std::scoped_lock lock(ledger_.mutex_);
      ledger_.Bind(ledger_.select_, account);
      ledger_.Expect(SQLITE_ROW, sqlite3_step(ledger_.select_));
      const std::int64_t balance = sqlite3_column_int64(ledger_.select_, 0);
      sqlite3_reset(ledger_.select_);
      return balance;
    }

   private:
    SqliteLedger& ledger_;
  };

  void Expect(int expected, int code) const {
    if (code != expected) Fail(sqlite3_errmsg(db_));
  }

  sqlite3_stmt* Prepare(const char* sql) const {
    sqlite3_stmt* statement = nullptr;
    Expect(SQLITE_OK, sqlite3_prepare_v2(db_, sql, -1, &statement, nullptr));
    return statement;
  }

  void Bind(sqlite3_stmt* statement, std::string_view account) const {
    Expect(SQLITE_OK, sqlite3_bind_blob64(statement, 1, account.data(), account.size(), nullptr));
  }

  void Run(sqlite3_stmt* statement) const {
    Expect(SQLITE_DONE, sqlite3_step(statement));
    sqlite3_reset(statement);
  }

  void Run(sqlite3_stmt* statement, std::string_view account, std::int64_t number) const {
    Bind(statement, account);
    Expect(SQLITE_OK, sqlite3_bind_int64(statement, 2, number));
    Run(statement);
  }

  std::mutex mutex_;
  sqlite3* db_ = nullptr;
  sqlite3_stmt* begin_ = nullptr;
  sqlite3_stmt* commit_ = nullptr;
  sqlite3_stmt* insert_ = nullptr;
  sqlite3_stmt* update_ = nullptr;
  sqlite3_stmt* select_ = nullptr;
};

}  // namespace

std::unique_ptr<Ledger> OpenSqliteLedger(const StoreOptions& options) {
  return std::make_unique<SqliteLedger>(options);
}

}  // namespace widetable::bench
