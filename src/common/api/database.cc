#include "widetable/database.h"

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/api/backend.h"
#include "common/base/out_of_memory.h"
#include "common/model/catalog_key.h"

namespace widetable {

using internal::CatalogKey;
using internal::CatchOutOfMemory;
using internal::CatchOutOfMemoryInWrite;
using internal::TableRole;

Snapshot::Snapshot(std::shared_ptr<internal::SnapshotBackend> backend)
    : backend_(std::move(backend)) {}

absl::StatusOr<Table> Snapshot::OpenTable(std::string_view name) const {
  return CatchOutOfMemory([&] { return backend_->OpenTable(CatalogKey::Public(name)); });
}

// Database::Open is in storage/engine/embedded_database.cc, with the backend that it opens.
Database::Database(std::shared_ptr<internal::DatabaseBackend> backend)
    : backend_(std::move(backend)) {}

absl::StatusOr<Table> Database::CreateTable(std::string_view name,
                                            const TableSchema& schema) const {
  return CatchOutOfMemoryInWrite(*backend_, [&] { return backend_->CreateTable({name}, schema); });
}

absl::StatusOr<Table> Database::EnsureTable(std::string_view name,
                                            const TableSchema& schema) const {
  return CatchOutOfMemoryInWrite(*backend_, [&] { return backend_->EnsureTable({name}, schema); });
}

absl::StatusOr<Table> Database::OpenTable(std::string_view name) const {
  return CatchOutOfMemory([&] { return backend_->OpenTable(CatalogKey::Public(name)); });
}

absl::StatusOr<std::vector<std::string>> Database::ListTables() const {
  return CatchOutOfMemory([&] { return backend_->ListTables(TableRole::kUser, std::nullopt); });
}

absl::Status Database::DropTable(std::string_view name) const {
  return CatchOutOfMemoryInWrite(*backend_,
                                 [&] { return backend_->DropTable(CatalogKey::Public(name)); });
}

absl::StatusOr<Snapshot> Database::TakeSnapshot() const {
  return CatchOutOfMemory([&] { return backend_->TakeSnapshot(); });
}

absl::Status Database::RunTransaction(const std::function<absl::Status(Transaction&)>& function,
                                      const TransactionOptions& options) const {
  return CatchOutOfMemory([&] {
    if (function == nullptr)
      return absl::InvalidArgumentError("the transaction's function may not be empty");
    return backend_->RunTransaction(function, options);
  });
}

absl::StatusOr<Transaction> Database::BeginTransaction() const {
  return CatchOutOfMemory([&] { return backend_->BeginTransaction(); });
}

absl::StatusOr<Statistics> Database::GetStatistics() const {
  return CatchOutOfMemory([&] { return backend_->GetStatistics(); });
}

absl::Status Database::Flush() const {
  return CatchOutOfMemory([&] { return backend_->Flush(); });
}

absl::Status Database::WaitForCompaction() const {
  return CatchOutOfMemory([&] { return backend_->WaitForCompaction(); });
}

absl::Status Database::Close() const {
  return CatchOutOfMemory([&] { return backend_->Close(); });
}

}  // namespace widetable
