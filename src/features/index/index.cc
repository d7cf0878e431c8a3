#include "widetable/index.h"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include "common/api/backend.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/catalog_key.h"
#include "features/index/query.h"
#include "features/index/storage.h"
#include "features/index/turn.h"
#include "features/index/upkeep.h"
#include "widetable/limits.h"
#include "widetable/schema.h"
#include "widetable/table.h"
#include "widetable/transaction.h"

namespace widetable {
namespace {

using internal::Access;
using internal::DatabaseBackend;
using internal::Declaration;
using internal::OpenIndex;
using internal::Quote;
using internal::TableRole;

absl::Status NoSuchIndex(std::string_view table, std::string_view name) {
  return internal::NotFound("table %s has no index %s", Quote(table), Quote(name));
}

internal::IndexService* ServiceOf(const Database& database) {
  return Access::BackendOf(database).index_service();
}

// The handle of an index that a service keeps has the indexed table in place of its store.
absl::StatusOr<std::shared_ptr<const OpenIndex>> OpenServed(const Database& database,
                                                            const IndexSchema& schema) {
  WT_ASSIGN_OR_RETURN(Table table, database.OpenTable(schema.table));
  return std::make_shared<const OpenIndex>(database, std::move(table), Declaration{schema});
}

// Null if `store_name` holds no index.
absl::StatusOr<std::shared_ptr<const OpenIndex>> OpenStore(const Database& database,
                                                           std::string_view store_name) {
  absl::StatusOr<Table> store =
      Access::BackendOf(database).OpenTable({store_name, TableRole::kIndex});
  absl::StatusOr<std::optional<Declaration>> declaration =
      store.ok() ? internal::ReadDeclaration(*store) : store.status();
  if (absl::IsNotFound(declaration.status())) return nullptr;
  WT_RETURN_IF_ERROR(declaration.status());
  if (!*declaration) return nullptr;
  return std::make_shared<const OpenIndex>(database, *std::move(store), **std::move(declaration));
}

absl::Status CheckColumn(const Table& table, const IndexSchema& schema) {
  if (schema.qualifier.size() > kMaxQualifierBytes) {
    return internal::InvalidArgument(
        "the qualifier has %d bytes, and the limit is %d (kMaxQualifierBytes)",
        schema.qualifier.size(), kMaxQualifierBytes);
  }
  WT_ASSIGN_OR_RETURN(const TableSchema stored, table.GetSchema());
  const Family* family = stored.FindFamily(schema.family);
  if (family == nullptr)
    return internal::NotFound("table %s has no family %s", Quote(table.name()),
                              Quote(schema.family));
  if (family->aggregation != Aggregation::kDistinctCount) return absl::OkStatus();
  return internal::InvalidArgument("the family %s is a distinct count, which cannot have an index",
                                   Quote(schema.family));
}

// Null if the table has an index of that name.
absl::StatusOr<std::shared_ptr<const OpenIndex>> Declare(const Database& database,
                                                         const IndexSchema& schema,
                                                         const CatchUpOptions& options) {
  WT_ASSIGN_OR_RETURN(const std::string store_name, internal::StoreName(schema.table, schema.name));
  if (internal::IndexService* service = ServiceOf(database)) {
    WT_ASSIGN_OR_RETURN(const std::vector<IndexSchema> others, service->List(schema.table));
    if (std::ranges::count(others, schema.name, &IndexSchema::name) > 0) return nullptr;
    WT_RETURN_IF_ERROR(service->Create(schema, options));
    return OpenServed(database, schema);
  }
  if (schema.unique && schema.asynchronous)
    return internal::InvalidArgument("an asynchronous index cannot be unique");
  WT_ASSIGN_OR_RETURN(const Table table, database.OpenTable(schema.table));
  if (internal::CatalogKey::Public(schema.table).role == TableRole::kGuest) {
    return internal::InvalidArgument(
        "table %s belongs to another instance, and only the database's own tables can have indexes",
        Quote(schema.table));
  }
  WT_RETURN_IF_ERROR(CheckColumn(table, schema));

  const internal::CatalogKey key{store_name, TableRole::kIndex, schema.table};
  // An asynchronous index is declared in two commits. So a table without a declaration was left by
  // a crash, unless another thread is between them.
  const internal::Turn turn(store_name);
  turn.Wait(std::chrono::steady_clock::time_point::max(), {});
  WT_ASSIGN_OR_RETURN(const std::shared_ptr<const OpenIndex> other,
                      OpenStore(database, store_name));
  if (other != nullptr) return nullptr;
  DatabaseBackend& backend = Access::BackendOf(database);
  if (backend.OpenTable(key).ok()) WT_RETURN_IF_ERROR(backend.DropTable(key));
  if (!schema.asynchronous) {
    WT_ASSIGN_OR_RETURN(Table store, backend.CreateIndex(key, {schema.name, schema.family,
                                                               schema.qualifier, schema.unique}));
    return std::make_shared<const OpenIndex>(database, std::move(store), Declaration{schema});
  }
  WT_RETURN_IF_ERROR(internal::EnsureStream(table));
  WT_ASSIGN_OR_RETURN(const ChangeToken now, table.CurrentChangeToken());
  WT_ASSIGN_OR_RETURN(Table store, backend.CreateTable(key, internal::StoreSchema()));
  Declaration declaration = {schema, now};
  WT_RETURN_IF_ERROR(internal::WriteDeclaration(store, declaration));
  return std::make_shared<const OpenIndex>(database, std::move(store), std::move(declaration));
}

absl::Status CheckSame(const OpenIndex& index, const IndexSchema& wanted) {
  const IndexSchema& stored = index.schema();
  if (stored.family != wanted.family || stored.qualifier != wanted.qualifier) {
    return internal::FailedPrecondition("%s is on the column %s:%s; drop it, or use another name",
                                        index.Title(), stored.family, Quote(stored.qualifier));
  }
  if (stored.unique == wanted.unique) return absl::OkStatus();
  return internal::FailedPrecondition("%s is %s; drop it, or use another name", index.Title(),
                                      stored.unique ? "unique" : "not unique");
}

// A synchronous index is of use once it is filled, even if its other upkeep fails.
absl::Status FillIfSynchronous(const OpenIndex& index, const CatchUpOptions& options) {
  if (index.schema().asynchronous) return absl::OkStatus();
  if (internal::IndexService* service = ServiceOf(index.database)) {
    WT_ASSIGN_OR_RETURN(const IndexProgress progress, service->GetProgress(index.schema()));
    return progress.state == IndexProgress::State::kFilling
               ? service->CatchUp(index.schema(), options)
               : absl::OkStatus();
  }
  absl::Status status = internal::CatchUp(index, options).status();
  return status.ok() || internal::IsFilled(index.store).value_or(false) ? absl::OkStatus() : status;
}

}  // namespace

Index::Index(std::shared_ptr<const OpenIndex> index) : index_(std::move(index)) {}

absl::StatusOr<Index> Index::Create(const Database& database, const IndexSchema& schema,
                                    const CatchUpOptions& options) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<Index> {
    WT_ASSIGN_OR_RETURN(std::shared_ptr<const OpenIndex> index, Declare(database, schema, options));
    if (index == nullptr) {
      return internal::AlreadyExists("index %s of table %s already exists", Quote(schema.name),
                                     Quote(schema.table));
    }
    WT_RETURN_IF_ERROR(FillIfSynchronous(*index, options));
    return Index(std::move(index));
  });
}

absl::StatusOr<Index> Index::Ensure(const Database& database, const IndexSchema& schema,
                                    const CatchUpOptions& options) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<Index> {
    absl::StatusOr<Index> index = Open(database, schema.table, schema.name);
    if (absl::IsNotFound(index.status())) {
      WT_ASSIGN_OR_RETURN(std::shared_ptr<const OpenIndex> declared,
                          Declare(database, schema, options));
      index = declared != nullptr ? Index(std::move(declared))
                                  : Open(database, schema.table, schema.name);
    }
    WT_RETURN_IF_ERROR(index.status());
    WT_RETURN_IF_ERROR(CheckSame(*index->index_, schema));
    WT_RETURN_IF_ERROR(FillIfSynchronous(*index->index_, options));
    return index;
  });
}

absl::StatusOr<Index> Index::Open(const Database& database, std::string_view table,
                                  std::string_view name) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<Index> {
    WT_ASSIGN_OR_RETURN(const std::string store_name, internal::StoreName(table, name));
    if (ServiceOf(database) != nullptr) {
      WT_ASSIGN_OR_RETURN(const std::vector<Index> indexes, List(database, table));
      const auto found = std::ranges::find(
          indexes, name, [](const Index& one) { return std::string_view(one.schema().name); });
      if (found == indexes.end()) return NoSuchIndex(table, name);
      return *found;
    }
    WT_ASSIGN_OR_RETURN(std::shared_ptr<const OpenIndex> index, OpenStore(database, store_name));
    if (index == nullptr) return NoSuchIndex(table, name);
    return Index(std::move(index));
  });
}

absl::StatusOr<std::vector<Index>> Index::List(const Database& database,
                                               std::optional<std::string_view> table) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<std::vector<Index>> {
    std::vector<Index> indexes;
    if (internal::IndexService* service = ServiceOf(database)) {
      WT_ASSIGN_OR_RETURN(const std::vector<IndexSchema> schemas, service->List(table));
      for (const IndexSchema& schema : schemas) {
        WT_ASSIGN_OR_RETURN(std::shared_ptr<const OpenIndex> index, OpenServed(database, schema));
        indexes.push_back(Index(std::move(index)));
      }
      return indexes;
    }
    WT_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                        Access::BackendOf(database).ListTables(TableRole::kIndex, table));
    for (const std::string& name : names) {
      WT_ASSIGN_OR_RETURN(std::shared_ptr<const OpenIndex> index, OpenStore(database, name));
      if (index != nullptr) indexes.push_back(Index(std::move(index)));
    }
    std::ranges::sort(indexes, {}, [](const Index& index) {
      return std::tie(index.schema().table, index.schema().name);
    });
    return indexes;
  });
}

// It does not read the declaration, so that it works on an index that cannot be opened.
absl::Status Index::Drop(const Database& database, std::string_view table, std::string_view name) {
  return internal::CatchOutOfMemory([&]() -> absl::Status {
    WT_ASSIGN_OR_RETURN(const std::string store_name, internal::StoreName(table, name));
    if (internal::IndexService* service = ServiceOf(database))
      return service->Drop({std::string(table), std::string(name)});
    DatabaseBackend& backend = Access::BackendOf(database);
    absl::Status status = backend.DropTable({store_name, TableRole::kIndex});
    return absl::IsNotFound(status) ? NoSuchIndex(table, name) : status;
  });
}

const IndexSchema& Index::schema() const { return index_->declaration.schema; }

RowReader Index::Query(std::string_view value, const IndexQueryOptions& options) const {
  return Query(ByteRange::Closed(value, value), options);
}

RowReader Index::Query(const ByteRange& values, const IndexQueryOptions& options) const {
  internal::IndexService* service = ServiceOf(index_->database);
  return RowReader(internal::CatchOutOfMemory([&] {
    return service != nullptr ? service->Query(schema(), values, options, nullptr)
                              : internal::StartQuery(index_, values, options);
  }));
}

absl::StatusOr<IndexProgress> Index::GetProgress() const {
  internal::IndexService* service = ServiceOf(index_->database);
  return internal::CatchOutOfMemory([&] {
    return service != nullptr ? service->GetProgress(schema()) : internal::MeasureProgress(*index_);
  });
}

absl::Status Index::CatchUp(const CatchUpOptions& options) const {
  internal::IndexService* service = ServiceOf(index_->database);
  return internal::CatchOutOfMemory([&] {
    return service != nullptr ? service->CatchUp(schema(), options)
                              : internal::CatchUp(*index_, options).status();
  });
}

absl::Status Index::Compact() const {
  internal::IndexService* service = ServiceOf(index_->database);
  return internal::CatchOutOfMemory(
      [&] { return service != nullptr ? service->Compact(schema()) : index_->store.Compact(); });
}

RowReader Transaction::Query(const Index& index, std::string_view value) {
  return Query(index, value, {});
}

RowReader Transaction::Query(const Index& index, std::string_view value,
                             const IndexQueryOptions& options) {
  return Query(index, ByteRange::Closed(value, value), options);
}

RowReader Transaction::Query(const Index& index, const ByteRange& values) {
  return Query(index, values, {});
}

RowReader Transaction::Query(const Index& index, const ByteRange& values,
                             const IndexQueryOptions& options) {
  internal::IndexService* service = ServiceOf(index.index_->database);
  return RowReader(internal::CatchOutOfMemory([&] {
    return service != nullptr ? service->Query(index.schema(), values, options, backend_.get())
                              : internal::StartQuery(*backend_, index.index_, values, options);
  }));
}

}  // namespace widetable
