// The backend of Database::Open.

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/api/backend.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/catalog_key.h"
#include "common/model/schema.h"
#include "common/model/table_rules.h"
#include "storage/commit/catalog_change.h"
#include "storage/commit/committer.h"
#include "storage/engine/embedded_table.h"
#include "storage/engine/engine.h"
#include "storage/engine/environment.h"
#include "storage/indexing/index_table.h"
#include "storage/replication/embedded_replica.h"
#include "storage/transaction/retry.h"
#include "storage/version/table_definition.h"
#include "storage/version/version_set.h"
#include "storage/version/view.h"
#include "widetable/database.h"
#include "widetable/schema.h"
#include "widetable/statistics.h"
#include "widetable/table.h"

namespace widetable::internal {
namespace {

// While a cluster is being seeded, its users must not take its tables for complete, or absent.
absl::Status CheckReadable(const View* view, TableRole role) {
  if (view == nullptr) return DatabaseClosed();
  const Membership* membership = view->membership();
  if (membership == nullptr || membership->state != Membership::State::kSeeding || !IsPublic(role))
    return absl::OkStatus();
  return absl::UnavailableError(membership->CheckActive().message());
}

absl::StatusOr<const TableState*> FindTable(const View* view, const CatalogKey& key) {
  WT_RETURN_IF_ERROR(CheckReadable(view, key.role));
  const TableState* table = view->Find(key.name);
  if (table != nullptr && table->definition.role == key.role) return table;
  return NoSuchTable(key.name);
}

absl::StatusOr<TableDefinition> NewTable(const View& view, const CatalogKey& key,
                                         const TableSchema& schema) {
  WT_RETURN_IF_ERROR(CheckTableName(key.name, key.role));
  WT_ASSIGN_OR_RETURN(TableSchema checked, CheckedSchema(schema));
  TableDefinition table{.id = view.next_table,
                        .name = std::string(key.name),
                        .rules = std::make_shared<const TableRules>(std::move(checked)),
                        .role = key.role};
  if (HasOwner(key.role)) {
    WT_ASSIGN_OR_RETURN(const TableState* owner, FindTable(&view, CatalogKey::Public(key.owner)));
    table.owner = owner->id();
  }
  return table;
}

// A table to define, and how it differs from the one that exists, if one does.
struct Definition {
  TableDefinition table = {};
  SchemaChange steps = {};
};

// What EnsureTable must define, or nothing if the table will do as it is.
absl::StatusOr<std::optional<Definition>> Ensured(const View& view, const CatalogKey& key,
                                                  const TableSchema& schema) {
  WT_ASSIGN_OR_RETURN(TableDefinition wanted, NewTable(view, key, schema));
  const TableState* table = view.Find(key.name);
  if (table == nullptr) return Definition{std::move(wanted)};
  const TableSchema& stored = table->rules().schema();
  const absl::StatusOr<SchemaChange> additions = MissingParts(stored, wanted.rules->schema());
  if (!additions.ok()) return Explain("table " + Quote(key.name), additions.status());
  WT_ASSIGN_OR_RETURN(const CatalogChange change,
                      AlterationOf(view, table->definition, *additions));
  const TableDefinition& extended = change.edit.definition.value();
  if (extended.rules->schema() == stored) return std::nullopt;
  return Definition{extended, *additions};
}

class EmbeddedSnapshot final : public SnapshotBackend {
 public:
  EmbeddedSnapshot(std::shared_ptr<Engine> engine, Reading reading)
      : engine_(std::move(engine)), reading_(std::move(reading)) {}

  absl::StatusOr<Table> OpenTable(const CatalogKey& key) override {
    if (engine_->versions().closed()) return DatabaseClosed();
    WT_ASSIGN_OR_RETURN(const TableState* table, FindTable(reading_.view.get(), key));
    return MakeTable(engine_, table->definition, reading_);
  }

 private:
  const std::shared_ptr<Engine> engine_;
  const Reading reading_;
};

class EmbeddedDatabase final : public DatabaseBackend {
 public:
  explicit EmbeddedDatabase(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}

  absl::StatusOr<Table> CreateTable(const CatalogKey& key, const TableSchema& schema) override {
    return Define([&](const View& view) -> absl::StatusOr<Definition> {
      WT_ASSIGN_OR_RETURN(TableDefinition table, NewTable(view, key, schema));
      if (view.Find(key.name) != nullptr)
        return AlreadyExists("table %s already exists", Quote(key.name));
      return Definition{std::move(table)};
    });
  }

  absl::StatusOr<Table> EnsureTable(const CatalogKey& key, const TableSchema& schema) override {
    // If the table needs no change, nothing is written. So that case also works on a full disk and
    // in a read-only database.
    if (const std::shared_ptr<const View> view = CurrentView()) {
      WT_RETURN_IF_ERROR(CheckReadable(view.get(), key.role));
      WT_ASSIGN_OR_RETURN(const std::optional<Definition> change, Ensured(*view, key, schema));
      if (!change) return MakeTable(engine_, view->Find(key.name)->definition);
    }
    return Define([&](const View& view) -> absl::StatusOr<Definition> {
      WT_ASSIGN_OR_RETURN(const std::optional<Definition> change, Ensured(view, key, schema));
      return change ? *change : Definition{view.Find(key.name)->definition};
    });
  }

  absl::StatusOr<Table> OpenTable(const CatalogKey& key) override {
    const std::shared_ptr<const View> view = CurrentView();
    WT_ASSIGN_OR_RETURN(const TableState* table, FindTable(view.get(), key));
    return MakeTable(engine_, table->definition);
  }

  absl::StatusOr<std::vector<std::string>> ListTables(
      TableRole role, std::optional<std::string_view> owner) override {
    const std::shared_ptr<const View> view = CurrentView();
    WT_RETURN_IF_ERROR(CheckReadable(view.get(), role));
    std::vector<std::string> names;
    for (const auto& table : view->tables) {
      const TableDefinition& definition = table->definition;
      const TableState* its_owner = view->Find(definition.owner);
      const bool owned = !owner || (its_owner != nullptr && its_owner->definition.name == *owner);
      if (definition.role == role && owned) names.push_back(definition.name);
    }
    std::ranges::sort(names);
    return names;
  }

  absl::Status DropTable(const CatalogKey& key) override {
    WT_RETURN_IF_ERROR(
        engine_->ChangeCatalog([&](const View& view) -> absl::StatusOr<CatalogChange> {
          WT_ASSIGN_OR_RETURN(const TableState* table, FindTable(&view, key));
          if (table->rules().schema().deletion_protection)
            return Protected("table " + Quote(key.name));
          return CatalogChange{{table->id()}};
        }));
    engine_->DeleteObsoleteFiles();
    return absl::OkStatus();
  }

  absl::StatusOr<Snapshot> TakeSnapshot() override {
    Reading reading = engine_->versions().ReadNow();
    reading.visible_rows = std::make_shared<VisibleRows>();
    if (reading.view == nullptr) return DatabaseClosed();
    return Access::MakeHandle<Snapshot>(
        std::make_shared<EmbeddedSnapshot>(engine_, std::move(reading)));
  }

  absl::StatusOr<Transaction> BeginTransaction() override {
    return internal::BeginTransaction(parts_);
  }

  absl::Status RunTransaction(const std::function<absl::Status(Transaction&)>& function,
                              const TransactionOptions& options) override {
    return internal::RunTransaction(parts_, function, options);
  }

  absl::StatusOr<Table> CreateIndex(const CatalogKey& key, const IndexedColumn& column) override {
    return Define([&](const View& view) -> absl::StatusOr<Definition> {
      WT_ASSIGN_OR_RETURN(TableDefinition table, NewTable(view, key, {}));
      if (view.Find(key.name) != nullptr)
        return AlreadyExists("table %s already exists", Quote(key.name));
      const TableRules& owner = view.Find(table.owner)->rules();
      WT_RETURN_IF_ERROR(CheckIndexedFamily(owner, column));
      table.rules = IndexRules(owner, column);
      table.index = std::make_shared<const IndexedColumn>(column);
      return Definition{std::move(table)};
    });
  }

  absl::StatusOr<Statistics> GetStatistics() override { return engine_->GetStatistics(); }

  ClusterControl* cluster_control() override { return &replica_; }
  Replica* replica() override { return &replica_; }

  absl::Status Flush() override { return engine_->Flush(); }
  absl::Status WaitForCompaction() override { return engine_->WaitForCompaction(); }
  absl::Status Close() override { return engine_->Close(); }
  bool may_throw_after_writing() const override { return false; }

 private:
  absl::StatusOr<Table> Define(absl::FunctionRef<absl::StatusOr<Definition>(const View&)> decide) {
    // The handle is made first, because nothing may fail once the table exists.
    std::optional<Table> handle;
    WT_ASSIGN_OR_RETURN(Committer* const committer, engine_->committer());
    WT_RETURN_IF_ERROR(
        committer->ChangeCatalog([&](const View& view) -> absl::StatusOr<CatalogChange> {
          WT_ASSIGN_OR_RETURN(Definition definition, decide(view));
          handle = MakeTable(engine_, definition.table);
          return CatalogChange{.edit = {definition.table.id, std::move(definition.table)},
                               .steps = std::move(definition.steps)};
        }));
    return *std::move(handle);
  }

  std::shared_ptr<const View> CurrentView() const { return engine_->versions().Current(); }

  const std::shared_ptr<Engine> engine_;
  const SharedParts parts_ = Engine::PartsOf(engine_);
  EmbeddedReplica replica_{parts_, engine_->change_signal(), engine_->directory()};
};

}  // namespace

absl::StatusOr<Database> OpenDatabase(const std::filesystem::path& directory,
                                      const Options& options, const Environment& environment) {
  return CatchOutOfMemory([&]() -> absl::StatusOr<Database> {
    WT_ASSIGN_OR_RETURN(std::shared_ptr<Engine> engine,
                        Engine::Open(directory, options, environment));
    return Access::MakeHandle<Database>(std::make_shared<EmbeddedDatabase>(std::move(engine)));
  });
}

}  // namespace widetable::internal

namespace widetable {

absl::StatusOr<Database> Database::Open(const std::filesystem::path& directory,
                                        const Options& options) {
  return internal::CatchOutOfMemory([&] { return internal::OpenDatabase(directory, options, {}); });
}

}  // namespace widetable
