#include "storage/engine/embedded_table.h"

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/api/backend.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/table_rules.h"
#include "storage/backfill/backfill.h"
#include "storage/changes/change_feed.h"
#include "storage/commit/committer.h"
#include "storage/commit/replication_rules.h"
#include "storage/commit/table_writer.h"
#include "storage/engine/engine.h"
#include "storage/ingest/ingester.h"
#include "storage/read/read_many.h"
#include "storage/read/reads.h"
#include "storage/read/survey.h"
#include "storage/read/table_reading.h"
#include "storage/version/table_definition.h"
#include "storage/version/version_set.h"
#include "storage/version/view.h"
#include "widetable/byte_range.h"
#include "widetable/filter.h"
#include "widetable/mutation.h"
#include "widetable/row.h"
#include "widetable/row_set.h"
#include "widetable/schema.h"
#include "widetable/table.h"

namespace widetable::internal {
namespace {

class EmbeddedTable final : public TableBackend {
 public:
  EmbeddedTable(std::shared_ptr<Engine> engine, TableName table, std::optional<Reading> frozen)
      : engine_(std::move(engine)),
        versions_(engine_->versions()),
        table_(std::move(table)),
        frozen_(std::move(frozen)) {}

  std::string_view name() const override { return table_.name; }

  absl::Status Apply(std::string_view key, const Mutation& mutation,
                     const WriteOptions& options) override {
    WT_ASSIGN_OR_RETURN(Committer* const committer, Writer());
    return TableWriter(*committer, engine_->load(), table_).Apply(key, mutation, options);
  }

  std::vector<absl::Status> BulkApply(std::span<const RowMutation> entries,
                                      const WriteOptions& options) override {
    const absl::StatusOr<Committer*> committer = Writer();
    if (!committer.ok()) return std::vector(entries.size(), committer.status());
    return TableWriter(**committer, engine_->load(), table_).BulkApply(entries, options);
  }

  absl::StatusOr<std::unique_ptr<IngestBackend>> BeginIngest() override {
    WT_RETURN_IF_ERROR(Writer().status());
    if (const std::shared_ptr<const View> view = versions_.Current())
      WT_RETURN_IF_ERROR(CheckMayIngest(*view, table_.id));
    return internal::BeginIngest({engine_, &engine_->ingest_context()}, table_);
  }

  absl::Status DropRows(const RowRange& range, const WriteOptions& options) override {
    WT_ASSIGN_OR_RETURN(Committer* const committer, Writer());
    std::vector<DroppedRows> dropped;
    WT_RETURN_IF_ERROR(engine_->RunWithRoom([&]() -> absl::Status {
      WT_ASSIGN_OR_RETURN(
          dropped, TableWriter(*committer, engine_->load(), table_).DropRows(range, options));
      return absl::OkStatus();
    }));
    RemoveEntriesOf(Engine::PartsOf(engine_), std::move(dropped),
                    [this] { engine_->FlushIfDiskIsNearlyFull(); });
    return absl::OkStatus();
  }

  absl::StatusOr<bool> CheckAndMutate(std::string_view key, const Filter& predicate,
                                      const Branches& branches,
                                      const WriteOptions& options) override {
    WT_ASSIGN_OR_RETURN(Committer* const committer, Writer());
    WT_ASSIGN_OR_RETURN(const TableReading reading, Read());
    return TableWriter(*committer, engine_->load(), table_)
        .CheckAndMutate(reading, key, predicate, branches, options);
  }

  absl::StatusOr<Row> ReadModifyWrite(std::string_view key, const RowUpdate& update,
                                      const WriteOptions& options) override {
    WT_ASSIGN_OR_RETURN(Committer* const committer, Writer());
    WT_ASSIGN_OR_RETURN(const TableReading reading, Read());
    return TableWriter(*committer, engine_->load(), table_)
        .ReadModifyWrite(reading, key, update, options);
  }

  absl::StatusOr<Row> ReadRow(std::string_view key, const ReadOptions& options) override {
    WT_ASSIGN_OR_RETURN(const TableReading reading, Read());
    return internal::ReadRow(versions_, engine_->read_meter(), reading, key, options.filter);
  }

  absl::StatusOr<std::vector<Row>> ReadMany(std::span<const std::string_view> keys,
                                            const ReadOptions& options) override {
    WT_ASSIGN_OR_RETURN(const TableReading reading, Read());
    return internal::ReadMany(versions_, engine_->read_meter(), reading, keys, options.filter);
  }

  absl::StatusOr<std::unique_ptr<RowStream>> ReadRows(const RowSet& rows,
                                                      const ScanOptions& options) override {
    WT_ASSIGN_OR_RETURN(TableReading reading, Read());
    return ScanRows({engine_, &versions_}, engine_->read_meter(), std::move(reading), rows,
                    options);
  }

  absl::StatusOr<std::vector<KeySample>> SampleRowKeys(const SampleOptions& options) override {
    WT_ASSIGN_OR_RETURN(const TableReading reading, Read());
    return internal::SampleRowKeys(*reading.table, options);
  }

  absl::StatusOr<std::unique_ptr<RecordStream>> ReadChanges(const ChangeOptions& options) override {
    return internal::ReadChanges(Stream(), options);
  }

  absl::StatusOr<ChangeToken> CurrentChangeToken() override {
    return internal::CurrentChangeToken(Stream());
  }

  absl::StatusOr<TableSchema> GetSchema() override {
    WT_ASSIGN_OR_RETURN(const TableReading reading, Read());
    return reading.table->rules().schema();
  }

  absl::Status Alter(const SchemaChange& change) override {
    WT_RETURN_IF_ERROR(Writer().status());
    return engine_->ChangeCatalog([&](const View& view) -> absl::StatusOr<CatalogChange> {
      const TableState* table = view.Find(table_.id);
      if (table == nullptr) return TableDropped(table_.name);
      return AlterationOf(view, table->definition, change);
    });
  }

  absl::StatusOr<std::vector<TabletInfo>> ListTablets() override {
    WT_ASSIGN_OR_RETURN(const TableReading reading, Read());
    return internal::ListTablets(*reading.table, engine_->RecentLoad());
  }

  absl::StatusOr<std::vector<HotRow>> ListHotRows(const HotRowOptions& options) override {
    WT_ASSIGN_OR_RETURN(const TableReading reading, Read());
    return internal::ListHotRows(*reading.table, engine_->RecentLoad(), options);
  }

  absl::Status Compact() override {
    WT_RETURN_IF_ERROR(Writer().status());
    WT_RETURN_IF_ERROR(Read().status());
    return engine_->CompactTable(table_.id);
  }

  TableIdentity identity() const override { return {frozen_ ? nullptr : &versions_, table_.id}; }

  absl::StatusOr<std::optional<SynchronousIndex>> GetIndex() override {
    WT_ASSIGN_OR_RETURN(const TableReading reading, Read());
    const TableDefinition& definition = reading.table->definition;
    const TableState* owner = reading.view->Find(definition.owner);
    if (definition.index == nullptr || owner == nullptr) return std::nullopt;
    return SynchronousIndex{owner->definition.name, definition.index};
  }

  absl::StatusOr<bool> AdvanceIndex() override {
    absl::StatusOr<bool> done = internal::AdvanceIndex(Engine::PartsOf(engine_), table_);
    if (absl::IsAlreadyExists(done.status())) engine_->DeleteObsoleteFiles();
    return done;
  }

  bool may_throw_after_writing() const override { return false; }

 private:
  absl::StatusOr<TableReading> Read() const {
    if (frozen_) {
      if (versions_.closed()) return DatabaseClosed();
      return TableReading{frozen_->view, frozen_->view->Find(table_.id), frozen_->moment,
                          frozen_->visible_rows};
    }
    const TableState* table = nullptr;
    Reading reading = versions_.Read([&](const View& view) {
      table = view.Find(table_.id);
      return table != nullptr && table->rules().depends_on_time();
    });
    if (reading.view == nullptr) return DatabaseClosed();
    if (table == nullptr) return TableDropped(table_.name);
    return TableReading{std::move(reading.view), table, reading.moment};
  }

  StreamSource Stream() const {
    return {.versions = {engine_, &versions_},
            .clock = &engine_->clock(),
            .meter = &engine_->read_meter(),
            .signal = &engine_->change_signal(),
            .database = engine_->id(),
            .frozen_at = engine_->frozen_at(),
            .table = table_,
            .frozen = frozen_};
  }

  absl::StatusOr<Committer*> Writer() const {
    if (!frozen_) [[likely]]
      return engine_->committer();
    if (versions_.closed()) return DatabaseClosed();
    return FailedPrecondition("table %s was opened from a snapshot, which is read-only",
                              Quote(table_.name));
  }

  const std::shared_ptr<Engine> engine_;
  const VersionSet& versions_;
  const TableName table_;
  const std::optional<Reading> frozen_;
};

}  // namespace

Table MakeTable(std::shared_ptr<Engine> engine, const TableDefinition& table,
                std::optional<Reading> frozen) {
  return Access::MakeHandle<Table>(std::make_shared<EmbeddedTable>(
      std::move(engine), TableName{table.id, table.name}, std::move(frozen)));
}

}  // namespace widetable::internal
