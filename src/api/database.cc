#include "widetable/database.h"

#include <utility>
#include <vector>

#include "api/backend.h"
#include "base/status.h"
#include "model/schema.h"

namespace widetable {
namespace {

absl::Status CheckNotReserved(std::string_view name) {
  if (!internal::IsIndexStore(name)) return absl::OkStatus();
  return internal::InvalidArgument(
      R"(%s is not a table name: those that begin with "%s" are kept for indexes)",
      internal::Quote(name), internal::kIndexStorePrefix);
}

}  // namespace

// Database::Open is with the backend that it opens. DropTable and GetStatistics, which know of
// indexes, are in index/database_calls.cc.

Snapshot::Snapshot(std::shared_ptr<internal::SnapshotBackend> backend)
    : backend_(std::move(backend)) {}

absl::StatusOr<Table> Snapshot::OpenTable(std::string_view name) const {
  if (internal::IsIndexStore(name)) return internal::NoSuchTable(name);
  return backend_->OpenTable(name);
}

Database::Database(std::shared_ptr<internal::DatabaseBackend> backend)
    : backend_(std::move(backend)) {}

absl::StatusOr<Table> Database::CreateTable(std::string_view name,
                                            const TableSchema& schema) const {
  WT_RETURN_IF_ERROR(CheckNotReserved(name));
  return backend_->CreateTable(name, schema);
}

absl::StatusOr<Table> Database::EnsureTable(std::string_view name,
                                            const TableSchema& schema) const {
  WT_RETURN_IF_ERROR(CheckNotReserved(name));
  return backend_->EnsureTable(name, schema);
}

absl::StatusOr<Table> Database::OpenTable(std::string_view name) const {
  if (internal::IsIndexStore(name)) return internal::NoSuchTable(name);
  return backend_->OpenTable(name);
}

absl::StatusOr<std::vector<std::string>> Database::ListTables() const {
  WT_ASSIGN_OR_RETURN(std::vector<std::string> names, backend_->ListTables());
  std::erase_if(names, internal::IsIndexStore);
  return names;
}

absl::StatusOr<Snapshot> Database::TakeSnapshot() const { return backend_->TakeSnapshot(); }

absl::Status Database::Flush() const { return backend_->Flush(); }

absl::Status Database::WaitForCompaction() const { return backend_->WaitForCompaction(); }

absl::Status Database::Close() const { return backend_->Close(); }

}  // namespace widetable
