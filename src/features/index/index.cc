#include "widetable/index.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/api/backend.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/catalog_key.h"
#include "features/index/query.h"
#include "features/index/storage.h"
#include "features/index/upkeep.h"
#include "widetable/limits.h"
#include "widetable/schema.h"
#include "widetable/table.h"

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
  if (std::ranges::count(stored.families, schema.family, &Family::name) > 0) {
    return absl::OkStatus();
  }
  return internal::NotFound("table %s has no family %s", Quote(table.name()), Quote(schema.family));
}

// Creates the index's table, or opens it if it exists. An existing one may hold an index, or may
// have been left empty by a crash during creation.
absl::StatusOr<Table> EnsureStore(DatabaseBackend& backend, const internal::CatalogKey& key) {
  absl::StatusOr<Table> created = backend.CreateTable(key, internal::StoreSchema());
  return absl::IsAlreadyExists(created.status()) ? backend.OpenTable(key) : created;
}

}  // namespace

Index::Index(std::shared_ptr<const OpenIndex> index) : index_(std::move(index)) {}

absl::StatusOr<Index> Index::Create(const Database& database, const IndexSchema& schema) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<Index> {
    WT_ASSIGN_OR_RETURN(const std::string store_name,
                        internal::StoreName(schema.table, schema.name));
    DatabaseBackend& backend = Access::BackendOf(database);
    WT_ASSIGN_OR_RETURN(const Table table, database.OpenTable(schema.table));
    if (internal::CatalogKey::Public(schema.table).role == TableRole::kGuest) {
      return internal::InvalidArgument(
          "table %s belongs to another instance, and only the database's own tables can have "
          "indexes",
          Quote(schema.table));
    }
    WT_RETURN_IF_ERROR(CheckColumn(table, schema));
    WT_RETURN_IF_ERROR(internal::EnsureStream(table));
    WT_ASSIGN_OR_RETURN(const ChangeToken now, table.CurrentChangeToken());
    WT_ASSIGN_OR_RETURN(Table store,
                        EnsureStore(backend, {store_name, TableRole::kIndex, schema.table}));
    Declaration declaration = {schema, now};
    WT_ASSIGN_OR_RETURN(const bool written, internal::WriteDeclaration(store, declaration));
    if (!written) {
      return internal::AlreadyExists("index %s of table %s already exists", Quote(schema.name),
                                     Quote(schema.table));
    }
    return Index(
        std::make_shared<const OpenIndex>(database, std::move(store), std::move(declaration)));
  });
}

absl::StatusOr<Index> Index::Ensure(const Database& database, const IndexSchema& schema) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<Index> {
    absl::StatusOr<Index> index = Open(database, schema.table, schema.name);
    if (absl::IsNotFound(index.status())) index = Create(database, schema);
    if (absl::IsAlreadyExists(index.status())) index = Open(database, schema.table, schema.name);
    if (!index.ok() || index->schema() == schema) return index;
    return internal::FailedPrecondition("%s is on the column %s:%s; drop it, or use another name",
                                        index->index_->Title(), index->schema().family,
                                        Quote(index->schema().qualifier));
  });
}

absl::StatusOr<Index> Index::Open(const Database& database, std::string_view table,
                                  std::string_view name) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<Index> {
    WT_ASSIGN_OR_RETURN(const std::string store_name, internal::StoreName(table, name));
    WT_ASSIGN_OR_RETURN(std::shared_ptr<const OpenIndex> index, OpenStore(database, store_name));
    if (index == nullptr) return NoSuchIndex(table, name);
    return Index(std::move(index));
  });
}

absl::StatusOr<std::vector<Index>> Index::List(const Database& database,
                                               std::optional<std::string_view> table) {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<std::vector<Index>> {
    WT_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                        Access::BackendOf(database).ListTables(TableRole::kIndex, table));
    std::vector<Index> indexes;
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
  return RowReader(
      internal::CatchOutOfMemory([&] { return internal::StartQuery(index_, values, options); }));
}

absl::StatusOr<IndexProgress> Index::GetProgress() const {
  return internal::CatchOutOfMemory([&] { return internal::MeasureProgress(*index_); });
}

absl::Status Index::CatchUp(const CatchUpOptions& options) const {
  return internal::CatchOutOfMemory([&] { return internal::CatchUp(*index_, options).status(); });
}

absl::Status Index::Compact() const { return index_->store.Compact(); }

}  // namespace widetable
