// What stands behind the public handles. Each function does what the handle's function of the same
// name promises.
#ifndef WIDETABLE_COMMON_API_BACKEND_H_
#define WIDETABLE_COMMON_API_BACKEND_H_

#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/base/out_of_memory.h"
#include "common/model/catalog_key.h"
#include "common/model/indexed_column.h"
#include "common/model/value_memory.h"
#include "widetable/changes.h"
#include "widetable/database.h"
#include "widetable/index.h"
#include "widetable/table.h"
#include "widetable/transaction.h"

namespace widetable::internal {

class ClusterControl;
class Replica;

class RowStream {
 public:
  virtual ~RowStream() = default;

  // Fills `row`. The caller must pass the same object each time, and must not change it between
  // calls. Returns false at the end and on a failure.
  virtual bool Next(Row& row) = 0;
  virtual absl::Status status() const = 0;
  virtual ReadStats stats() const = 0;

  // Makes the stream reserve room for large values from `memory`, which must outlast it. Call this
  // before the first Next. Only the embedded engine implements it.
  virtual void LimitValues(ValueMemory& /*memory*/) {}
  // Likewise. Makes Next call `report` for each row that it passes over.
  using SkipReport = std::function<void(std::string_view key)>;
  virtual void ReportSkips(const SkipReport& /*report*/) {}
};

// As RowStream, for change records.
class RecordStream {
 public:
  virtual ~RecordStream() = default;

  virtual bool Next(ChangeRecord& record) = 0;
  virtual absl::Status status() const = 0;
};

class IngestBackend {
 public:
  virtual ~IngestBackend() = default;

  virtual absl::Status Add(std::string_view key, const Mutation& mutation) = 0;
  virtual absl::Status Commit() = 0;
};

// How a transaction knows a table.
struct TableIdentity {
  const void* database = nullptr;  // Null for a table that no transaction may use.
  TableId id{};
};

struct SynchronousIndex {
  std::string table;
  std::shared_ptr<const IndexedColumn> column;
};

class TableBackend {
 public:
  virtual ~TableBackend() = default;

  virtual std::string_view name() const = 0;

  virtual absl::Status Apply(std::string_view key, const Mutation& mutation,
                             const WriteOptions& options) = 0;
  virtual std::vector<absl::Status> BulkApply(std::span<const RowMutation> entries,
                                              const WriteOptions& options) = 0;
  virtual absl::StatusOr<std::unique_ptr<IngestBackend>> BeginIngest() = 0;
  virtual absl::Status DropRows(const RowRange& range, const WriteOptions& options) = 0;
  virtual absl::StatusOr<bool> CheckAndMutate(std::string_view key, const Filter& predicate,
                                              const Branches& branches,
                                              const WriteOptions& options) = 0;
  virtual absl::StatusOr<Row> ReadModifyWrite(std::string_view key, const RowUpdate& update,
                                              const WriteOptions& options) = 0;

  virtual absl::StatusOr<Row> ReadRow(std::string_view key, const ReadOptions& options) = 0;
  virtual absl::StatusOr<std::vector<Row>> ReadMany(std::span<const std::string_view> keys,
                                                    const ReadOptions& options) = 0;
  virtual absl::StatusOr<std::unique_ptr<RowStream>> ReadRows(const RowSet& rows,
                                                              const ScanOptions& options) = 0;
  virtual absl::StatusOr<std::vector<KeySample>> SampleRowKeys(const SampleOptions& options) = 0;

  virtual absl::StatusOr<std::unique_ptr<RecordStream>> ReadChanges(
      const ChangeOptions& options) = 0;
  virtual absl::StatusOr<ChangeToken> CurrentChangeToken() = 0;

  virtual absl::StatusOr<TableSchema> GetSchema() = 0;
  virtual absl::Status Alter(const SchemaChange& change) = 0;
  virtual absl::StatusOr<std::vector<TabletInfo>> ListTablets() = 0;
  virtual absl::StatusOr<std::vector<HotRow>> ListHotRows(const HotRowOptions& options) = 0;
  virtual absl::Status Compact() = 0;

  // Only the embedded engine implements the next three.
  virtual TableIdentity identity() const { return {}; }
  // What the table holds, if that is a synchronous index.
  virtual absl::StatusOr<std::optional<SynchronousIndex>> GetIndex() { return std::nullopt; }
  // Does a step of that index's upkeep, and returns true if there was none to do.
  virtual absl::StatusOr<bool> AdvanceIndex() { return true; }

  // Whether a write that throws std::bad_alloc may have taken effect.
  virtual bool may_throw_after_writing() const { return true; }
};

// An index and its table, as they are at one moment.
struct IndexSource {
  using Scanner =
      std::function<absl::StatusOr<std::unique_ptr<RowStream>>(const RowSet&, const ScanOptions&)>;

  Scanner entries = nullptr;
  Scanner rows = nullptr;
  bool filled = false;
  // Set in a transaction, if cells can expire. It reads as `rows` does, but the transaction does
  // not come to depend on how long the cells last. Neither does it through `entries`.
  Scanner rows_regardless_of_expiry = nullptr;
};

class SnapshotBackend {
 public:
  virtual ~SnapshotBackend() = default;

  virtual absl::StatusOr<Table> OpenTable(const CatalogKey& key) = 0;
};

class TransactionBackend {
 public:
  virtual ~TransactionBackend() = default;

  virtual absl::Status Apply(const Table& table, std::string_view key,
                             const Mutation& mutation) = 0;
  virtual absl::Status DropRows(const Table& table, const RowRange& range) = 0;
  virtual absl::StatusOr<bool> CheckAndMutate(const Table& table, std::string_view key,
                                              const Filter& predicate,
                                              const Branches& branches) = 0;
  virtual absl::StatusOr<Row> ReadModifyWrite(const Table& table, std::string_view key,
                                              const RowUpdate& update) = 0;

  virtual absl::StatusOr<Row> ReadRow(const Table& table, std::string_view key,
                                      const ReadOptions& options) = 0;
  virtual absl::StatusOr<std::vector<Row>> ReadMany(const Table& table,
                                                    std::span<const std::string_view> keys,
                                                    const ReadOptions& options) = 0;
  virtual absl::StatusOr<std::unique_ptr<RowStream>> ReadRows(const Table& table,
                                                              const RowSet& rows,
                                                              const ScanOptions& options) = 0;
  // For a query. `store` holds a synchronous index.
  virtual absl::StatusOr<IndexSource> ReadIndex(const Table& store) = 0;

  virtual Savepoint SetSavepoint() const = 0;
  virtual absl::Status RollbackTo(const Savepoint& savepoint) = 0;
  virtual absl::Status Commit(const WriteOptions& options) = 0;
  virtual void Rollback() noexcept = 0;
};

// The indexes of a database in another process, which does all their work. Each function is as
// Index's of the same name.
class IndexService {
 public:
  virtual absl::Status Create(const IndexSchema& index, const CatchUpOptions& options) = 0;
  virtual absl::StatusOr<std::vector<IndexSchema>> List(std::optional<std::string_view> table) = 0;
  virtual absl::Status Drop(const IndexSchema& index) = 0;
  // `transaction` may be null.
  virtual absl::StatusOr<std::unique_ptr<RowStream>> Query(const IndexSchema& index,
                                                           const ByteRange& values,
                                                           const IndexQueryOptions& options,
                                                           TransactionBackend* transaction) = 0;
  virtual absl::StatusOr<IndexProgress> GetProgress(const IndexSchema& index) = 0;
  virtual absl::Status CatchUp(const IndexSchema& index, const CatchUpOptions& options) = 0;
  virtual absl::Status Compact(const IndexSchema& index) = 0;

 protected:
  ~IndexService() = default;
};

// Unlike the handles, a backend reaches the tables of every role. That is how indexes and the
// server keep tables of their own.
class DatabaseBackend {
 public:
  virtual ~DatabaseBackend() = default;

  virtual absl::StatusOr<Table> CreateTable(const CatalogKey& key, const TableSchema& schema) = 0;
  virtual absl::StatusOr<Table> EnsureTable(const CatalogKey& key, const TableSchema& schema) = 0;
  virtual absl::StatusOr<Table> OpenTable(const CatalogKey& key) = 0;
  // The sorted names of the tables with this role, and with this owner if one is given.
  virtual absl::StatusOr<std::vector<std::string>> ListTables(
      TableRole role, std::optional<std::string_view> owner) = 0;
  virtual absl::Status DropTable(const CatalogKey& key) = 0;
  virtual absl::StatusOr<Snapshot> TakeSnapshot() = 0;
  virtual absl::StatusOr<Transaction> BeginTransaction() = 0;
  virtual absl::Status RunTransaction(const std::function<absl::Status(Transaction&)>& function,
                                      const TransactionOptions& options) = 0;
  // Creates the table `key` for a synchronous index, which is not filled yet.
  virtual absl::StatusOr<Table> CreateIndex(const CatalogKey& key, const IndexedColumn& column) = 0;
  virtual absl::StatusOr<Statistics> GetStatistics() = 0;
  virtual absl::Status Flush() = 0;
  virtual absl::Status WaitForCompaction() = 0;
  virtual absl::Status Close() = 0;

  // Null unless the indexes are another process's.
  virtual IndexService* index_service() { return nullptr; }
  // Null on Cloud Bigtable.
  virtual ClusterControl* cluster_control() = 0;
  // Null unless the database is embedded.
  virtual Replica* replica() { return nullptr; }

  // As in TableBackend.
  virtual bool may_throw_after_writing() const { return true; }
};

// As CatchOutOfMemory, for a `call` that writes through `backend`.
template <class Backend, class Call>
auto CatchOutOfMemoryInWrite(const Backend& backend, Call call) -> decltype(call()) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    return backend.may_throw_after_writing() ? OutOfMemoryWithOutcomeUnknown() : OutOfMemory();
  }
}

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_API_BACKEND_H_
