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
#include "api/backend.h"
#include "base/out_of_memory.h"
#include "base/status.h"
#include "compaction/core.h"
#include "engine/committer.h"
#include "engine/embedded_table.h"
#include "engine/engine.h"
#include "engine/environment.h"
#include "model/access.h"
#include "model/schema.h"
#include "model/table_rules.h"
#include "tablet/table_definition.h"
#include "tablet/view.h"
#include "widetable/database.h"
#include "widetable/schema.h"
#include "widetable/statistics.h"
#include "widetable/table.h"

namespace widetable::internal {
namespace {

absl::StatusOr<const TableState*> FindTable(const View* view, std::string_view name) {
  if (view == nullptr) return DatabaseClosed();
  const TableState* table = view->Find(name);
  if (table != nullptr && !table->definition.is_stream()) return table;
  return NoSuchTable(name);
}

absl::StatusOr<TableDefinition> NewTable(const View& view, std::string_view name,
                                         const TableSchema& schema) {
  WT_RETURN_IF_ERROR(CheckStoredTableName(name));
  WT_ASSIGN_OR_RETURN(TableSchema checked, CheckedSchema(schema));
  return TableDefinition{view.next_table, std::string(name),
                         std::make_shared<const TableRules>(std::move(checked))};
}

// A table to define, and how it differs from the one that exists, if one does.
struct Definition {
  TableDefinition table = {};
  SchemaChange steps = {};
};

// What EnsureTable must define, or nothing if the table will do as it is.
absl::StatusOr<std::optional<Definition>> Ensured(const View& view, std::string_view name,
                                                  const TableSchema& schema) {
  WT_ASSIGN_OR_RETURN(TableDefinition wanted, NewTable(view, name, schema));
  const TableState* table = view.Find(name);
  if (table == nullptr) return Definition{std::move(wanted)};
  const TableSchema& stored = table->rules().schema();
  const absl::StatusOr<SchemaChange> additions = MissingParts(stored, wanted.rules->schema());
  if (!additions.ok()) return Explain("table " + Quote(name), additions.status());
  WT_ASSIGN_OR_RETURN(AlteredSchema altered, Alter(stored, *additions));
  if (altered.after == stored) return std::nullopt;
  TableDefinition extended = table->definition;
  extended.rules = std::make_shared<const TableRules>(std::move(altered.after));
  return Definition{std::move(extended), *additions};
}

class EmbeddedSnapshot final : public SnapshotBackend {
 public:
  EmbeddedSnapshot(std::shared_ptr<Engine> engine, Reading reading)
      : engine_(std::move(engine)), reading_(std::move(reading)) {}

  absl::StatusOr<Table> OpenTable(std::string_view name) override {
    if (engine_->core().ledger.closed()) return DatabaseClosed();
    WT_ASSIGN_OR_RETURN(const TableState* table, FindTable(reading_.view.get(), name));
    return MakeTable(engine_, table->definition, reading_);
  }

 private:
  const std::shared_ptr<Engine> engine_;
  const Reading reading_;
};

class EmbeddedDatabase final : public DatabaseBackend {
 public:
  explicit EmbeddedDatabase(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}

  absl::StatusOr<Table> CreateTable(std::string_view name, const TableSchema& schema) override {
    return Define([&](const View& view) -> absl::StatusOr<Definition> {
      WT_ASSIGN_OR_RETURN(TableDefinition table, NewTable(view, name, schema));
      if (view.Find(name) != nullptr) return AlreadyExists("table %s already exists", Quote(name));
      return Definition{std::move(table)};
    });
  }

  absl::StatusOr<Table> EnsureTable(std::string_view name, const TableSchema& schema) override {
    // If it needs nothing, it is no write, and works on a full disk and a read-only database too.
    if (const std::shared_ptr<const View> view = CurrentView()) {
      WT_ASSIGN_OR_RETURN(const std::optional<Definition> change, Ensured(*view, name, schema));
      if (!change) return MakeTable(engine_, view->Find(name)->definition);
    }
    return Define([&](const View& view) -> absl::StatusOr<Definition> {
      WT_ASSIGN_OR_RETURN(const std::optional<Definition> change, Ensured(view, name, schema));
      return change ? *change : Definition{view.Find(name)->definition};
    });
  }

  absl::StatusOr<Table> OpenTable(std::string_view name) override {
    const std::shared_ptr<const View> view = CurrentView();
    WT_ASSIGN_OR_RETURN(const TableState* table, FindTable(view.get(), name));
    return MakeTable(engine_, table->definition);
  }

  absl::StatusOr<std::vector<std::string>> ListTables() override {
    const std::shared_ptr<const View> view = CurrentView();
    if (view == nullptr) return DatabaseClosed();
    std::vector<std::string> names;
    for (const auto& table : view->tables) {
      if (!table->definition.is_stream()) names.push_back(table->definition.name);
    }
    std::ranges::sort(names);
    return names;
  }

  absl::Status DropTable(std::string_view name) override {
    WT_RETURN_IF_ERROR(
        engine_->ChangeCatalog([&](const View& view) -> absl::StatusOr<CatalogChange> {
          WT_ASSIGN_OR_RETURN(const TableState* table, FindTable(&view, name));
          return CatalogChange{{table->id()}};
        }));
    engine_->DeleteObsoleteFiles();
    return absl::OkStatus();
  }

  absl::StatusOr<Snapshot> TakeSnapshot() override {
    Reading reading = engine_->core().ReadNow();
    if (reading.view == nullptr) return DatabaseClosed();
    return Access::MakeHandle<Snapshot>(
        std::make_shared<EmbeddedSnapshot>(engine_, std::move(reading)));
  }

  absl::StatusOr<Statistics> GetStatistics() override { return engine_->GetStatistics(); }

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

  std::shared_ptr<const View> CurrentView() const { return engine_->core().ledger.Current(); }

  const std::shared_ptr<Engine> engine_;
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
