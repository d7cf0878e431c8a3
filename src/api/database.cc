#include "widetable/database.h"

#include <utility>

#include "api/backend.h"

namespace widetable {

// Database::Open is with the backend that it opens.

Snapshot::Snapshot(std::shared_ptr<internal::SnapshotBackend> backend)
    : backend_(std::move(backend)) {}

absl::StatusOr<Table> Snapshot::OpenTable(std::string_view name) const {
  return backend_->OpenTable(name);
}

Database::Database(std::shared_ptr<internal::DatabaseBackend> backend)
    : backend_(std::move(backend)) {}

absl::StatusOr<Table> Database::CreateTable(std::string_view name,
                                            const TableSchema& schema) const {
  return backend_->CreateTable(name, schema);
}

absl::StatusOr<Table> Database::EnsureTable(std::string_view name,
                                            const TableSchema& schema) const {
  return backend_->EnsureTable(name, schema);
}

absl::StatusOr<Table> Database::OpenTable(std::string_view name) const {
  return backend_->OpenTable(name);
}

absl::StatusOr<std::vector<std::string>> Database::ListTables() const {
  return backend_->ListTables();
}

absl::Status Database::DropTable(std::string_view name) const { return backend_->DropTable(name); }

absl::StatusOr<Snapshot> Database::TakeSnapshot() const { return backend_->TakeSnapshot(); }

absl::StatusOr<Statistics> Database::GetStatistics() const { return backend_->GetStatistics(); }

absl::Status Database::Flush() const { return backend_->Flush(); }

absl::Status Database::WaitForCompaction() const { return backend_->WaitForCompaction(); }

absl::Status Database::Close() const { return backend_->Close(); }

}  // namespace widetable
