#include <lmdb.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "bench/data/fail.h"
#include "bench/stores/cell_layout.h"
#include "bench/stores/lmdb_calls.h"
#include "bench/stores/store.h"

namespace widetable::bench {
namespace {

// The Engine of a CellSession. It renews one read transaction, and writes through a cursor, which
// finds a row's later cells without a search from the root.
class LmdbEngine {
 public:
  LmdbEngine(MDB_env* env, MDB_dbi table) : env_(env), table_(table) {
    CheckCode(mdb_txn_begin(env_, nullptr, MDB_RDONLY, &read_));
    CheckCode(mdb_cursor_open(read_, table_, &read_cursor_));
    EndRead();
  }
  LmdbEngine(const LmdbEngine&) = delete;
  LmdbEngine& operator=(const LmdbEngine&) = delete;
  ~LmdbEngine() {
    mdb_cursor_close(read_cursor_);
    mdb_txn_abort(read_);
  }

  void BeginWrite() {
    CheckCode(mdb_txn_begin(env_, nullptr, 0, &write_));
    CheckCode(mdb_cursor_open(write_, table_, &write_cursor_));
  }
  void Put(std::string_view key, std::string_view value) {
    key_ = ToVal(key);
    value_ = ToVal(value);
    CheckCode(mdb_cursor_put(write_cursor_, &key_, &value_, 0));
  }
  void Commit() { CheckCode(mdb_txn_commit(write_)); }

  void BeginRead(Reach /*reach*/, std::string_view /*prefix*/) {
    CheckCode(mdb_txn_renew(read_));
    CheckCode(mdb_cursor_renew(read_, read_cursor_));
  }
  bool Seek(std::string_view key) {
    key_ = ToVal(key);
    return Move(key.empty() ? MDB_FIRST : MDB_SET_RANGE);
  }
  bool Next() { return Move(MDB_NEXT); }
  std::string_view key() const { return BytesOf(key_); }
  std::string_view value() const { return BytesOf(value_); }
  void EndRead() { mdb_txn_reset(read_); }

 private:
  bool Move(MDB_cursor_op operation) {
    const int code = mdb_cursor_get(read_cursor_, &key_, &value_, operation);
    if (code == MDB_NOTFOUND) return false;
    CheckCode(code);
    return true;
  }

  MDB_env* env_;
  MDB_dbi table_;
  MDB_txn* read_ = nullptr;
  MDB_cursor* read_cursor_ = nullptr;
  MDB_txn* write_ = nullptr;
  MDB_cursor* write_cursor_ = nullptr;
  MDB_val key_ = {};
  MDB_val value_ = {};
};

class LmdbStore final : public Store {
 public:
  explicit LmdbStore(const StoreOptions& options) {
    CheckCode(mdb_env_create(&env_));
    CheckCode(mdb_env_set_mapsize(env_, std::size_t{64} << 30));
    // Writing through the map saves system calls, but each sync must then search the whole map.
    const unsigned write_map = options.durability == Durability::kPowerCut ? 0 : MDB_WRITEMAP;
    CheckCode(mdb_env_open(env_, options.directory.c_str(), MDB_NOTLS | write_map, 0644));
    MDB_txn* transaction = nullptr;
    CheckCode(mdb_txn_begin(env_, nullptr, 0, &transaction));
    CheckCode(mdb_dbi_open(transaction, nullptr, 0, &table_));
    CheckCode(mdb_txn_commit(transaction));
  }

  // MDB_WRITEMAP extends the file to the size of the map, and a copy would fill that hole.
  ~LmdbStore() override {
    MDB_envinfo info{};
    MDB_stat stat{};
    mdb_filehandle_t file = -1;
    CheckCode(mdb_env_info(env_, &info));
    CheckCode(mdb_env_stat(env_, &stat));
    CheckCode(mdb_env_get_fd(env_, &file));
    if (ftruncate(file, static_cast<off_t>((info.me_last_pgno + 1) * stat.ms_psize)) != 0) {
      Fail("cannot trim LMDB's file");
    }
    mdb_env_close(env_);
  }

  std::unique_ptr<Session> NewSession(Durability durability) override {
    CheckCode(mdb_env_set_flags(env_, MDB_NOSYNC, durability == Durability::kPowerCut ? 0 : 1));
    return std::make_unique<CellSession<LmdbEngine>>(env_, table_);
  }

  void Settle() override { CheckCode(mdb_env_sync(env_, /*force=*/1)); }

  std::string Describe() const override {
    return absl::StrCat("LMDB ", MDB_VERSION_MAJOR, ".", MDB_VERSION_MINOR, ".", MDB_VERSION_PATCH,
                        ", a key a cell; MDB_NOSYNC and MDB_WRITEMAP except for synced writes; no "
                        "checksums, no compression and no bound on memory");
  }

 private:
  MDB_env* env_ = nullptr;
  MDB_dbi table_ = 0;
};

}  // namespace

std::unique_ptr<Store> OpenLmdb(const StoreOptions& options) {
  return std::make_unique<LmdbStore>(options);
}

}  // namespace widetable::bench
