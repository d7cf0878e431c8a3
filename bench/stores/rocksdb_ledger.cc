#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/optimistic_transaction_db.h>
#include <rocksdb/utilities/transaction.h>
#include <rocksdb/utilities/transaction_db.h>
#include <rocksdb/version.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "bench/stores/ledger.h"

namespace widetable::bench {
namespace {

// Exactly one of the two is set.
struct TransactionalDb {
  std::unique_ptr<rocksdb::TransactionDB> locking;
  std::unique_ptr<rocksdb::OptimisticTransactionDB> optimistic;

  rocksdb::DB& base() const {
    if (locking != nullptr) return *locking;
    return *optimistic;
  }
};

// It takes its locks in key order, so that it never deadlocks, and reuses its transaction object.
class RocksTeller final : public Teller {
 public:
  RocksTeller(const TransactionalDb& db, Durability durability) : db_(db) {
    write_.sync = durability == Durability::kPowerCut;
  }

  void Transfer(std::string_view from, std::string_view to, std::int64_t amount) override {
    if (to < from) return Transfer(to, from, -amount);
    rocksdb::Status status;
    while (!(status = Attempt(from, to, amount)).ok()) {
      if (!status.IsBusy() && !status.IsTryAgain() && !status.IsTimedOut()) Check(status);
      Check(transaction_->Rollback());
    }
  }

  std::int64_t Balance(std::string_view account) override {
    Check(db_.base().Get(read_, account, &value_));
    return BalanceIn(value_);
  }

 private:
  rocksdb::Status Attempt(std::string_view from, std::string_view to, std::int64_t amount) {
    rocksdb::Transaction* const old = transaction_.release();
    transaction_.reset(db_.locking != nullptr ? db_.locking->BeginTransaction(write_, {}, old)
                                              : db_.optimistic->BeginTransaction(write_, {}, old));
    rocksdb::Status status = transaction_->GetForUpdate(read_, from, &value_);
    if (!status.ok()) return status;
    const std::int64_t paying = BalanceIn(value_) - amount;
    status = transaction_->GetForUpdate(read_, to, &value_);
    if (!status.ok()) return status;
    const std::int64_t receiving = BalanceIn(value_) + amount;
    // GetForUpdate tracks both keys already.
    rocksdb::ColumnFamilyHandle* const family = db_.base().DefaultColumnFamily();
    Check(transaction_->Put(family, from, BytesOfBalance(paying), /*assume_tracked=*/true));
    Check(transaction_->Put(family, to, BytesOfBalance(receiving), /*assume_tracked=*/true));
    return transaction_->Commit();
  }

  const TransactionalDb& db_;
  rocksdb::ReadOptions read_;
  rocksdb::WriteOptions write_;
  std::unique_ptr<rocksdb::Transaction> transaction_;
  std::string value_;
};

class RocksLedger final : public Ledger {
 public:
  RocksLedger(std::string_view setting, const StoreOptions& store) : durability_(store.durability) {
    rocksdb::BlockBasedTableOptions table;
    table.block_cache = rocksdb::HyperClockCacheOptions(store.cache_bytes, 0).MakeSharedCache();
    table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
    table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;

    rocksdb::Options options;
    options.create_if_missing = true;
    options.write_buffer_size = 64 * kMiB;
    options.max_write_buffer_number = 3;
    options.max_background_jobs = 2;
    options.compression = rocksdb::kNoCompression;
    options.allow_concurrent_memtable_write = false;
    options.memtable_prefix_bloom_size_ratio = 0.02;
    options.memtable_whole_key_filtering = true;
    if (durability_ == Durability::kPowerCut) options.recycle_log_file_num = 2;
    options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));

    if (setting == "rocksdb-locking") {
      rocksdb::TransactionDB* db = nullptr;
      Check(rocksdb::TransactionDB::Open(options, {}, store.directory, &db));
      db_.locking.reset(db);
    } else if (setting == "rocksdb-optimistic") {
      rocksdb::OptimisticTransactionDB* db = nullptr;
      Check(rocksdb::OptimisticTransactionDB::Open(options, store.directory, &db));
      db_.optimistic.reset(db);
    } else {
      Fail("there is no engine with transactions called " + std::string(setting));
    }
  }

  void Fill(const Strings& accounts, std::int64_t balance) override {
    for (std::size_t i = 0; i < accounts.size(); ++i)
      Check(db_.base().Put({}, accounts[i], BytesOfBalance(balance)));
    Check(db_.base().CompactRange({}, nullptr, nullptr));
  }

  std::unique_ptr<Teller> NewTeller() override {
    return std::make_unique<RocksTeller>(db_, durability_);
  }

  std::string Describe() const override {
    return absl::StrCat("RocksDB ", rocksdb::GetRocksVersionAsString(), ", ",
                        db_.locking != nullptr ? "TransactionDB" : "OptimisticTransactionDB",
                        ", a key an account and no versions; no compression, 256 MiB "
                        "HyperClockCache, 3 write buffers of 64 MiB, Bloom filters in files and "
                        "memtables, hash index in blocks");
  }

 private:
  const Durability durability_;
  TransactionalDb db_;
};

}  // namespace

std::unique_ptr<Ledger> OpenRocksDbLedger(std::string_view setting, const StoreOptions& options) {
  return std::make_unique<RocksLedger>(setting, options);
}

}  // namespace widetable::bench
