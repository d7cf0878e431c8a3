#include <leveldb/cache.h>
#include <leveldb/db.h>
#include <leveldb/env.h>
#include <leveldb/write_batch.h>

#include <condition_variable>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "bench/data/fail.h"
#include "bench/stores/cell_layout.h"
#include "bench/stores/store.h"

namespace widetable::bench {
namespace {

leveldb::Slice ToSlice(std::string_view bytes) { return {bytes.data(), bytes.size()}; }
std::string_view ToView(const leveldb::Slice& bytes) { return {bytes.data(), bytes.size()}; }

// LevelDB has no call that waits for compaction, so this counts its background jobs. A job
// schedules the next before it ends.
class JobCountingEnv final : public leveldb::EnvWrapper {
 public:
  JobCountingEnv() : EnvWrapper(Default()) {}

  void Schedule(void (*function)(void*), void* argument) override {
    Count(1);
    target()->Schedule(Run, new Job{this, function, argument});
  }

  void WaitUntilIdle() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return jobs_ == 0; });
  }

 private:
  struct Job {
    JobCountingEnv* env;
    void (*function)(void*);
    void* argument;
  };

  static void Run(void* erased) {
    const std::unique_ptr<Job> job(static_cast<Job*>(erased));
    job->function(job->argument);
    job->env->Count(-1);
  }

  void Count(int change) {
    const std::scoped_lock lock(mutex_);
    jobs_ += change;
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  int jobs_ = 0;
};

// The Engine of a CellSession. LevelDB's iterators cannot be refreshed, and use no Bloom filter.
class LevelEngine {
 public:
  LevelEngine(leveldb::DB& db, Durability durability) : db_(db) {
    write_.sync = durability == Durability::kPowerCut;
  }

  void BeginWrite() { batch_.Clear(); }
  void Put(std::string_view key, std::string_view value) {
    batch_.Put(ToSlice(key), ToSlice(value));
  }
  void Commit() { Check(db_.Write(write_, &batch_)); }

  void BeginRead(Reach /*reach*/, std::string_view /*prefix*/) {
    cursor_.reset(db_.NewIterator({}));
  }
  bool Seek(std::string_view key) {
    cursor_->Seek(ToSlice(key));
    return cursor_->Valid();
  }
  bool Next() {
    cursor_->Next();
    return cursor_->Valid();
  }
  std::string_view key() const { return ToView(cursor_->key()); }
  std::string_view value() const { return ToView(cursor_->value()); }
  void EndRead() {
    Check(cursor_->status());
    cursor_.reset();
  }

 private:
  leveldb::DB& db_;
  leveldb::WriteOptions write_;
  leveldb::WriteBatch batch_;
  std::unique_ptr<leveldb::Iterator> cursor_;
};

class LevelStore final : public Store {
 public:
  explicit LevelStore(const StoreOptions& store) : cache_(leveldb::NewLRUCache(store.cache_bytes)) {
    leveldb::Options options;
    options.create_if_missing = true;
    options.env = &env_;
    options.block_cache = cache_.get();
    options.write_buffer_size = 64 * kMiB;
    options.max_file_size = 16 * kMiB;
    leveldb::DB* db = nullptr;
    Check(leveldb::DB::Open(options, store.directory, &db));
    db_.reset(db);
  }
  ~LevelStore() override {
    db_.reset();
    env_.WaitUntilIdle();
  }

  std::unique_ptr<Session> NewSession(Durability durability) override {
    return std::make_unique<CellSession<LevelEngine>>(*db_, durability);
  }

  void Settle() override {
    const leveldb::Slice nothing;
    db_->CompactRange(&nothing, &nothing);  // Flushes the memtable, and overlaps no file.
    env_.WaitUntilIdle();
  }

  std::string Describe() const override {
    return absl::StrCat("LevelDB ", leveldb::kMajorVersion, ".", leveldb::kMinorVersion,
                        ", a key a cell, Snappy; 256 MiB cache, 64 MiB write buffer, 16 MiB files, "
                        "the library's own CRC, which reads do not verify");
  }

 private:
  JobCountingEnv env_;
  std::unique_ptr<leveldb::Cache> cache_;
  std::unique_ptr<leveldb::DB> db_;
};

}  // namespace

std::unique_ptr<Store> OpenLevelDb(const StoreOptions& options) {
  return std::make_unique<LevelStore>(options);
}

}  // namespace widetable::bench
