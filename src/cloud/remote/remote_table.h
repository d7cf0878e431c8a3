#ifndef WIDETABLE_CLOUD_REMOTE_REMOTE_TABLE_H_
#define WIDETABLE_CLOUD_REMOTE_REMOTE_TABLE_H_

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cloud/remote/table_ref.h"
#include "common/api/backend.h"

namespace widetable::remote {

// A table behind Bigtable's protocol. The service acknowledges a write only once it is durable, so
// WriteOptions has nothing to add.
class RemoteTable : public internal::TableBackend {
 public:
  RemoteTable(TableRef table, std::string_view name) : table_(std::move(table)), name_(name) {}

  const TableRef& ref() const { return table_; }
  std::string_view name() const final { return name_; }

  absl::Status Apply(std::string_view key, const Mutation& mutation,
                     const WriteOptions& options) final;
  std::vector<absl::Status> BulkApply(std::span<const RowMutation> entries,
                                      const WriteOptions& options) final;
  absl::StatusOr<std::unique_ptr<internal::IngestBackend>> BeginIngest() final;
  absl::StatusOr<bool> CheckAndMutate(std::string_view key, const Filter& predicate,
                                      const Branches& branches, const WriteOptions& options) final;
  absl::StatusOr<Row> ReadModifyWrite(std::string_view key, const RowUpdate& update,
                                      const WriteOptions& options) final;

  absl::StatusOr<Row> ReadRow(std::string_view key, const ReadOptions& options) final;
  absl::StatusOr<std::vector<Row>> ReadMany(std::span<const std::string_view> keys,
                                            const ReadOptions& options) final;
  absl::StatusOr<std::unique_ptr<internal::RowStream>> ReadRows(const RowSet& rows,
                                                                const ScanOptions& options) final;
  absl::StatusOr<std::vector<KeySample>> SampleRowKeys(const SampleOptions& options) final;
  absl::StatusOr<std::unique_ptr<internal::RecordStream>> ReadChanges(
      const ChangeOptions& options) final;

  // A widetable server has better ways for these.
  absl::Status DropRows(const RowRange& range, const WriteOptions& options) override;
  absl::StatusOr<ChangeToken> CurrentChangeToken() override {
    return NotOnBigtable("CurrentChangeToken");
  }
  absl::StatusOr<TableSchema> GetSchema() override;
  absl::Status Alter(const SchemaChange& change) override;
  absl::StatusOr<std::vector<TabletInfo>> ListTablets() override {
    return NotOnBigtable("ListTablets");
  }
  absl::StatusOr<std::vector<HotRow>> ListHotRows(const HotRowOptions& /*options*/) override {
    return NotOnBigtable("ListHotRows");
  }
  absl::Status Compact() override { return NotOnBigtable("Compact"); }

 private:
  const TableRef table_;
  const std::string name_;
};

// A table at a widetable server.
class NativeTable final : public RemoteTable {
 public:
  using RemoteTable::RemoteTable;

  absl::Status Create(const TableSchema& schema) const;
  absl::Status DropRows(const RowRange& range, const WriteOptions& options) override;
  absl::StatusOr<ChangeToken> CurrentChangeToken() override;
  absl::StatusOr<TableSchema> GetSchema() override;
  absl::Status Alter(const SchemaChange& change) override;
  absl::StatusOr<std::vector<TabletInfo>> ListTablets() override;
  absl::StatusOr<std::vector<HotRow>> ListHotRows(const HotRowOptions& options) override;
  absl::Status Compact() override;
};

// NotFound if no table can have that name, which must not reach a header or pass for the path of
// something else.
absl::StatusOr<TableRef> RefOf(std::shared_ptr<Client> client, const internal::CatalogKey& key);
// NotFound if there is no such table.
absl::StatusOr<Table> OpenRemoteTable(TableRef table, std::string_view name);

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_REMOTE_TABLE_H_
