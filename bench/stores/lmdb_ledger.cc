#include <lmdb.h>

#include "absl/strings/str_cat.h"
#include "bench/stores/ledger.h"
#include "bench/stores/lmdb_calls.h"

namespace widetable::bench {
namespace {

class LmdbTeller final : public Teller {
 public:
  LmdbTeller(MDB_env* env, MDB_dbi table) : env_(env), table_(table) {}

  void Transfer(std::string_view from, std::string_view to, std::int64_t amount) override {
    MDB_txn* transaction = nullptr;
    MDB_cursor* cursor = nullptr;
    CheckCode(mdb_txn_begin(env_, nullptr, 0, &transaction));
    CheckCode(mdb_cursor_open(transaction, table_, &cursor));
    Add(cursor, from, -amount);
    Add(cursor, to, amount);
    CheckCode(mdb_txn_commit(transaction));
  }

  std::int64_t Balance(std::string_view account) override {
    MDB_txn* transaction = nullptr;
    CheckCode(mdb_txn_begin(env_, nullptr, MDB_RDONLY, &transaction));
    MDB_val key = ToVal(account);
    MDB_val value = {};
    CheckCode(mdb_get(transaction, table_, &key, &value));
    const std::int64_t balance = BalanceIn(BytesOf(value));
    mdb_txn_abort(transaction);
    return balance;
  }

 private:
  static void Add(MDB_cursor* cursor, std::string_view account, std::int64_t amount) {
    MDB_val key = ToVal(account);
    MDB_val value = {};
    CheckCode(mdb_cursor_get(cursor, &key, &value, MDB_SET));
    const std::int64_t balance = BalanceIn(BytesOf(value)) + amount;
    value = ToVal(BytesOfBalance(balance));
    CheckCode(mdb_cursor_put(cursor, &key, &value, MDB_CURRENT));
  }

  MDB_env* env_;
  MDB_dbi table_;
};

class LmdbLedger final : public Ledger {
 public:
  // Without syncs, a power cut can corrupt an LMDB database. The other engines then lose only their
  // last commits, and MDB_NOMETASYNC is the least that LMDB needs to promise the same.
  LmdbLedger(bool stays_whole, const StoreOptions& options) : stays_whole_(stays_whole) {
    unsigned flags = stays_whole ? MDB_NOMETASYNC : MDB_NOSYNC | MDB_WRITEMAP;
    if (options.durability == Durability::kPowerCut) flags = 0;
    CheckCode(mdb_env_create(&env_));
    CheckCode(mdb_env_set_mapsize(env_, std::size_t{16} << 30));
    CheckCode(mdb_env_open(env_, options.directory.c_str(), MDB_NOTLS | flags, 0644));
  }
  ~LmdbLedger() override { mdb_env_close(env_); }

  void Fill(const Strings& accounts, std::int64_t balance) override {
    MDB_txn* transaction = nullptr;
    CheckCode(mdb_txn_begin(env_, nullptr, 0, &transaction));
    CheckCode(mdb_dbi_open(transaction, nullptr, 0, &table_));
    for (std::size_t i = 0; i < accounts.size(); ++i) {
      MDB_val key = ToVal(accounts[i]);
      MDB_val value = ToVal(BytesOfBalance(balance));
      CheckCode(mdb_put(transaction, table_, &key, &value, MDB_APPEND));
    }
    CheckCode(mdb_txn_commit(transaction));
    CheckCode(mdb_env_sync(env_, /*force=*/1));
  }

  std::unique_ptr<Teller> NewTeller() override {
    return std::make_unique<LmdbTeller>(env_, table_);
  }

  std::string Describe() const override {
    if (!stays_whole_) return "";
    return absl::StrCat("LMDB ", MDB_VERSION_MAJOR, ".", MDB_VERSION_MINOR, ".", MDB_VERSION_PATCH,
                        " with MDB_NOMETASYNC, so that a power cut leaves it whole");
  }

 private:
  const bool stays_whole_;
  MDB_env* env_ = nullptr;
  MDB_dbi table_ = 0;
};

}  // namespace

std::unique_ptr<Ledger> OpenLmdbLedger(std::string_view setting, const StoreOptions& options) {
  return std::make_unique<LmdbLedger>(setting == "lmdb-whole", options);
}

}  // namespace widetable::bench
