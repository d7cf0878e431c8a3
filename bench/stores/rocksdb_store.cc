// RocksDB, tuned for these workloads. The settings:
//
//   rocksdb-zstd, rocksdb-lz4   A key for each cell, leveled compaction.
//   rocksdb-raw                 The same without compression, read through mmap.
//   rocksdb-dict                zstd with a dictionary trained for each file.
//   rocksdb-universal           LZ4 with universal (tiered) compaction.
//   rocksdb-files-raw, -lz4, -zstd
//                               A key for each cell, with large values in blob files.
//   rocksdb-blob                A key for each row, LZ4. It has no versions, and must read a row to
//                               change a cell, so it is a bound rather than an alternative.
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>
#include <rocksdb/version.h>
#include <rocksdb/write_batch.h>
#include <zstd.h>

#include <atomic>
#include <cstring>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/data/fail.h"
#include "bench/stores/cell_layout.h"
#include "bench/stores/store.h"

namespace {
std::atomic<bool> used_hardware_crc = false;
}  // namespace

#ifdef __x86_64__
#include <nmmintrin.h>
#include <rocksdb/sst_file_writer.h>

#include <algorithm>
#include <future>
#include <numeric>
#include <thread>

// conda-forge builds RocksDB for the oldest x86-64, so that it checksums its log in software. The
// dynamic linker prefers this definition to the library's, which gives RocksDB the instruction that
// a build for this machine would use.
namespace rocksdb::crc32c {

// NOLINTNEXTLINE(misc-use-internal-linkage)
[[gnu::target("sse4.2")]] std::uint32_t Extend(std::uint32_t crc, const char* bytes,
                                               std::size_t size) {
  if (!used_hardware_crc.load(std::memory_order_relaxed)) used_hardware_crc = true;
  std::uint64_t state = ~crc;
  for (std::uint64_t word = 0; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
    std::memcpy(&word, bytes, sizeof(word));
    state = _mm_crc32_u64(state, word);
  }
  crc = static_cast<std::uint32_t>(state);
  for (const char byte : std::string_view(bytes, size)) crc = _mm_crc32_u8(crc, byte);
  return ~crc;
}

}  // namespace rocksdb::crc32c
#endif

namespace widetable::bench {
namespace {

// The row's part of a cell's key, which is what the Bloom filters hold.
class RowPrefix final : public rocksdb::SliceTransform {
 public:
  const char* Name() const override { return "RowPrefix"; }
  rocksdb::Slice Transform(const rocksdb::Slice& key) const override {
    return {key.data(), key.ToStringView().find(kFieldEnd) + kFieldEnd.size()};
  }
  bool InDomain(const rocksdb::Slice& key) const override {
    return key.ToStringView().find(kFieldEnd) != std::string_view::npos;
  }
};

// The Engine of a CellSession. It keeps its iterators, and refreshes one before each read, which
// costs much less than a new one.
class RocksEngine {
 public:
  RocksEngine(rocksdb::DB& db, Durability durability) : db_(db) {
    write_.sync = durability == Durability::kPowerCut;
    write_.memtable_insert_hint_per_batch = true;
  }

  void BeginWrite() { batch_.Clear(); }
  void Put(std::string_view key, std::string_view value) { Check(batch_.Put(key, value)); }
  void Commit() { Check(db_.Write(write_, &batch_)); }

  void BeginRead(Reach reach, std::string_view prefix) {
    // No key of a workload begins with the byte ff, and no prefix ends with it.
    bound_bytes_.assign(prefix);
    if (prefix.empty()) bound_bytes_.push_back('\xfe');
    ++bound_bytes_.back();
    bound_ = bound_bytes_;
    std::unique_ptr<rocksdb::Iterator>& iterator = reach == Reach::kOneRow ? one_row_ : many_rows_;
    if (iterator) {
      Check(iterator->Refresh());
    } else {
      rocksdb::ReadOptions options;
      options.iterate_upper_bound = &bound_;
      options.total_order_seek = reach == Reach::kManyRows;
      iterator.reset(db_.NewIterator(options));
    }
    cursor_ = iterator.get();
  }
  bool Seek(std::string_view key) {
    cursor_->Seek(key);
    return cursor_->Valid();
  }
  bool Next() {
    cursor_->Next();
    return cursor_->Valid();
  }
  std::string_view key() const { return cursor_->key().ToStringView(); }
  std::string_view value() const { return cursor_->value().ToStringView(); }
  void EndRead() { Check(cursor_->status()); }

 private:
  rocksdb::DB& db_;
  rocksdb::WriteOptions write_;
  rocksdb::WriteBatch batch_;
  std::string bound_bytes_;
  rocksdb::Slice bound_;
  std::unique_ptr<rocksdb::Iterator> one_row_;
  std::unique_ptr<rocksdb::Iterator> many_rows_;
  rocksdb::Iterator* cursor_ = nullptr;
};

// The Engine of a CellSession that only writes, to a sorted file.
class SortedFileEngine {
 public:
  explicit SortedFileEngine(rocksdb::SstFileWriter& file) : file_(file) {}

  static void BeginWrite() {}
  void Put(std::string_view key, std::string_view value) { Check(file_.Put(key, value)); }
  static void Commit() {}

  static void BeginRead(Reach /*reach*/, std::string_view /*prefix*/) {
    Fail("a file that is being written cannot be read");
  }
  static bool Seek(std::string_view /*key*/) { return false; }
  static bool Next() { return false; }
  static std::string_view key() { return {}; }
  static std::string_view value() { return {}; }
  static void EndRead() {}

 private:
  rocksdb::SstFileWriter& file_;
};

// The Engine of a CellSession that commits many rows at a time.
class BatchingEngine : public RocksEngine {
 public:
  explicit BatchingEngine(rocksdb::DB& db) : RocksEngine(db, Durability::kProcessDeath) {}
  ~BatchingEngine() {
    if (rows_ % kRowsInBatch != 0) RocksEngine::Commit();
  }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): CellSession calls these by name.
  void BeginWrite() {
    if (rows_++ % kRowsInBatch == 0) RocksEngine::BeginWrite();
  }
  void Commit() {
    if (rows_ % kRowsInBatch == 0) RocksEngine::Commit();
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  std::size_t rows_ = 0;
};

// A row's value is one timestamp, then for each cell the sizes and bytes of its qualifier and
// value.
class BlobSession final : public Session {
 public:
  BlobSession(rocksdb::DB& db, Durability durability) : db_(db), engine_(db, durability) {}

  void Write(std::string_view key, std::span<const CellInput> cells) override {
    blob_.clear();
    Append(cells.empty() ? Timestamp() : cells.front().timestamp);
    for (const CellInput& cell : cells) {
      Append(static_cast<std::uint8_t>(cell.qualifier.size()));
      Append(static_cast<std::uint16_t>(cell.value.size()));
      blob_.append(cell.qualifier).append(cell.value);
    }
    engine_.BeginWrite();
    engine_.Put(key, blob_);
    engine_.Commit();
  }

  void Update(std::string_view key, const CellInput& changed) override {
    if (!Get(key)) Fail("an update of a row that does not exist");
    cells_.clear();
    ForEachCell(found_.ToStringView(), [&](const CellInput& cell) {
      cells_.push_back(cell.qualifier == changed.qualifier ? changed : cell);
    });
    Write(key, cells_);
  }

  void ReadRow(std::string_view key, Digest& digest) override {
    if (Get(key)) AddRow(key, found_.ToStringView(), digest);
  }

  void ReadColumn(std::string_view key, Digest& digest) override {
    if (!Get(key)) return;
    ForEachCell(found_.ToStringView(), [&](const CellInput& cell) {
      if (cell.qualifier != kFeatureColumn) return;
      digest.AddRow(key);
      digest.AddCell(kFamily, cell.qualifier, cell.timestamp, cell.value);
    });
  }

  void ScanPrefix(std::string_view prefix, std::size_t rows, Digest& digest) override {
    Scan(prefix, prefix, rows, digest);
  }
  void ScanFrom(std::string_view start, std::size_t rows, Digest& digest) override {
    Scan(start, "", rows, digest);
  }

 private:
  template <typename T>
  void Append(T number) {
    blob_.append(reinterpret_cast<const char*>(&number), sizeof(number));
  }

  template <typename T>
  static T Take(std::string_view& blob) {
    T number;
    std::memcpy(&number, blob.data(), sizeof(number));
    blob.remove_prefix(sizeof(number));
    return number;
  }

  template <typename Visitor>
  static void ForEachCell(std::string_view blob, Visitor visit) {
    const Timestamp timestamp{Timestamp::duration(Take<std::int64_t>(blob))};
    while (!blob.empty()) {
      const std::size_t qualifier_size = Take<std::uint8_t>(blob);
      const std::size_t value_size = Take<std::uint16_t>(blob);
      visit({blob.substr(0, qualifier_size), blob.substr(qualifier_size, value_size), timestamp});
      blob.remove_prefix(qualifier_size + value_size);
    }
  }

  static void AddRow(std::string_view key, std::string_view blob, Digest& digest) {
    digest.AddRow(key);
    ForEachCell(blob, [&](const CellInput& cell) {
      digest.AddCell(kFamily, cell.qualifier, cell.timestamp, cell.value);
    });
  }

  bool Get(std::string_view key) {
    found_.Reset();
    const rocksdb::Status status = db_.Get(read_, db_.DefaultColumnFamily(), key, &found_);
    if (status.IsNotFound()) return false;
    Check(status);
    return true;
  }

  void Scan(std::string_view start, std::string_view prefix, std::size_t rows, Digest& digest) {
    engine_.BeginRead(Reach::kManyRows, prefix);
    for (bool found = engine_.Seek(start); found; found = --rows > 0 && engine_.Next()) {
      AddRow(engine_.key(), engine_.value(), digest);
    }
    engine_.EndRead();
  }

  rocksdb::DB& db_;
  RocksEngine engine_;
  rocksdb::ReadOptions read_;
  rocksdb::PinnableSlice found_;
  std::string blob_;
  std::vector<CellInput> cells_;
};

// Applies what is particular to `setting`, and returns it in words.
std::string ApplySetting(std::string_view setting, rocksdb::Options& options) {
  options.compression = rocksdb::kLZ4Compression;
  if (setting.starts_with("rocksdb-files-")) {
    const std::string particulars = ApplySetting(
        absl::StrCat("rocksdb-", std::string(setting.substr(setting.rfind('-') + 1))), options);
    options.enable_blob_files = true;
    options.min_blob_size = 1024;
    options.blob_compression_type = options.compression;
    options.blob_cache =
        options.table_factory->GetOptions<rocksdb::BlockBasedTableOptions>()->block_cache;
    return particulars + ", values of 1 KiB or more in blob files that share the cache";
  }
  if (setting == "rocksdb-lz4" || setting == "rocksdb-blob") return "LZ4";
  if (setting == "rocksdb-universal") {
    options.compaction_style = rocksdb::kCompactionStyleUniversal;
    return "LZ4, universal compaction";
  }
  if (setting == "rocksdb-raw") {
    options.compression = rocksdb::kNoCompression;
    options.allow_mmap_reads = true;
    return "no compression, mmap reads";
  }
  options.compression = rocksdb::kZSTD;
  if (setting == "rocksdb-zstd") {
    options.compression_opts.level = 1;
    return absl::StrCat("zstd ", ZSTD_versionString(), " at level 1");
  }
  if (setting != "rocksdb-dict") Fail("there is no engine called " + std::string(setting));
  options.compression_opts.max_dict_bytes = 32 << 10;
  options.compression_opts.zstd_max_train_bytes = 100 * options.compression_opts.max_dict_bytes;
  return absl::StrCat("zstd ", ZSTD_versionString(), " at level 3 with a 32 KiB dictionary");
}

#if ROCKSDB_MAJOR >= 10
std::unique_ptr<rocksdb::DB> OpenDb(const rocksdb::Options& options, const std::string& directory) {
  std::unique_ptr<rocksdb::DB> db;
  Check(rocksdb::DB::Open(options, directory, &db));
  return db;
}

void FlushAndWait(rocksdb::DB& db) {
  rocksdb::WaitForCompactOptions options;
  options.flush = true;
  Check(db.WaitForCompact(options));
}
#else
// Older headers, such as Debian's, serve only for static analysis of the rest of this file.
constexpr std::string_view kTooOld = "the comparison needs RocksDB 10 or later";
std::unique_ptr<rocksdb::DB> OpenDb(const rocksdb::Options& /*options*/,
                                    const std::string& /*directory*/) {
  Fail(kTooOld);
}
void FlushAndWait(rocksdb::DB& /*db*/) { Fail(kTooOld); }
#endif

class RocksStore final : public Store {
 public:
  RocksStore(std::string_view setting, const StoreOptions& store)
      : blob_(setting == "rocksdb-blob") {
    rocksdb::BlockBasedTableOptions table;
    table.block_cache = rocksdb::HyperClockCacheOptions(store.cache_bytes, 0).MakeSharedCache();
    table.block_size = 4 << 10;
    table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
    table.whole_key_filtering = blob_;

    rocksdb::Options options;
    options.create_if_missing = true;
    options.write_buffer_size = 64 * kMiB;
    options.max_write_buffer_number = 3;
    options.max_background_jobs = 2;
    options.level_compaction_dynamic_level_bytes = true;
    // Whether this helps depends on the machine, so one of the settings tries it.
    options.allow_concurrent_memtable_write =
        store.has_many_writers && setting == "rocksdb-universal";
    options.memtable_prefix_bloom_size_ratio = 0.02;
    options.memtable_whole_key_filtering = blob_;
    if (blob_) {
      table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;
    } else {
      options.prefix_extractor = std::make_shared<RowPrefix>();
    }
    // Overwriting an old log spares each sync an update of the file's size.
    if (store.durability == Durability::kPowerCut) options.recycle_log_file_num = 2;
    options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
    particulars_ = ApplySetting(setting, options);

    db_ = OpenDb(options, store.directory);
    if (db_->GetDBOptions().recycle_log_file_num != options.recycle_log_file_num) {
      Fail(
          "this RocksDB does not recycle logs, so its synced writes would be slower than they can");
    }
  }
  ~RocksStore() override { Check(db_->Close()); }

  std::unique_ptr<Session> NewSession(Durability durability) override {
    if (blob_) return std::make_unique<BlobSession>(*db_, durability);
    return std::make_unique<CellSession<RocksEngine>>(*db_, durability);
  }

  // Sorts the rows in memory, and writes a file for each core at once.
  void Ingest(const Rows& rows) override {
    if (blob_) return WriteInBatches(rows);
    std::vector<std::pair<std::string_view, std::size_t>> order(rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row) order[row] = {rows.keys[row], row};
    std::ranges::sort(order);
    const auto write = [&](std::size_t first, std::size_t end) {
      std::string path = absl::StrCat(db_->GetName(), "/ingest-", first);
      rocksdb::SstFileWriter file(rocksdb::EnvOptions(), db_->GetOptions(), nullptr,
                                  /*invalidate_page_cache=*/false);
      Check(file.Open(path));
      CellSession<SortedFileEngine> session(file);
      std::vector<CellInput> cells;
      for (std::size_t i = first; i < end; ++i)
        session.Write(order[i].first, rows.Cells(order[i].second, cells));
      Check(file.Finish());
      return path;
    };
    const std::size_t parts =
        std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, rows.size());
    std::vector<std::future<std::string>> writers;
    writers.reserve(parts);
    for (std::size_t i = 0; i < parts; ++i) {
      writers.push_back(std::async(std::launch::async, write, i * rows.size() / parts,
                                   (i + 1) * rows.size() / parts));
    }
    std::vector<std::string> paths;
    paths.reserve(parts);
    for (std::future<std::string>& writer : writers) paths.push_back(writer.get());
    rocksdb::IngestExternalFileOptions options;
    options.move_files = true;
    Check(db_->IngestExternalFile(paths, options));
  }

  void WriteInBatches(const Rows& rows) override {
    if (blob_) return Store::WriteInBatches(rows);
    CellSession<BatchingEngine> session(*db_);
    std::vector<CellInput> cells;
    for (std::size_t row = 0; row < rows.size(); ++row)
      session.Write(rows.keys[row], rows.Cells(row, cells));
  }

  void Settle() override { FlushAndWait(*db_); }

  std::string Describe() const override {
    return absl::StrCat("RocksDB ", rocksdb::GetRocksVersionAsString(), ", a key a ",
                        blob_ ? "row" : "cell", ", ", particulars_,
                        "; 256 MiB HyperClockCache, 3 write buffers of 64 MiB, 2 background jobs, "
                        "4 KiB blocks, 10-bit Bloom filter on the row, ",
                        used_hardware_crc ? "CRC in hardware" : "the library's own CRC");
  }

 private:
  bool blob_;
  std::string particulars_;
  std::unique_ptr<rocksdb::DB> db_;
};

}  // namespace

std::unique_ptr<Store> OpenRocksDb(std::string_view setting, const StoreOptions& options) {
  return std::make_unique<RocksStore>(setting, options);
}

}  // namespace widetable::bench
