#include "widetable/database.h"

#include <utility>
#include <vector>

#include "api/backend.h"
#include "base/out_of_memory.h"
#include "base/status.h"
#include "model/schema.h"

namespace widetable {

// Database::Open is with the backend that it opens. DropTable and GetStatistics, which know of
// indexes, are in index/database_calls.cc.

Snapshot::Snapshot(std::shared_ptr<internal::SnapshotBackend> backend)
    : backend_(std::move(backend)) {}

absl::StatusOr<Table> Snapshot::OpenTable(std::string_view name) const {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<Table> {
    if (internal::IsInternalTable(name)) return internal::NoSuchTable(name);
    return backend_->OpenTable(name);
  });
}

Database::Database(std::shared_ptr<internal::DatabaseBackend> backend)
    : backend_(std::move(backend)) {}

absl::StatusOr<Table> Database::CreateTable(std::string_view name,
                                            const TableSchema& schema) const {
  return internal::CatchOutOfMemoryInWrite(*backend_, [&]() -> absl::StatusOr<Table> {
    WT_RETURN_IF_ERROR(internal::CheckUserTableName(name));
    return backend_->CreateTable(name, schema);
  });
}

absl::StatusOr<Table> Database::EnsureTable(std::string_view name,
                                            const TableSchema& schema) const {
  return internal::CatchOutOfMemoryInWrite(*backend_, [&]() -> absl::StatusOr<Table> {
    WT_RETURN_IF_ERROR(internal::CheckUserTableName(name));
    return backend_->EnsureTable(name, schema);
  });
}

absl::StatusOr<Table> Database::OpenTable(std::string_view name) const {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<Table> {
    if (internal::IsInternalTable(name)) return internal::NoSuchTable(name);
    return backend_->OpenTable(name);
  });
}

absl::StatusOr<std::vector<std::string>> Database::ListTables() const {
  return internal::CatchOutOfMemory([&]() -> absl::StatusOr<std::vector<std::string>> {
    WT_ASSIGN_OR_RETURN(std::vector<std::string> names, backend_->ListTables());
    std::erase_if(names, [](const std::string& name) {
      return internal::IsInternalTable(name) || internal::IsOfOtherInstance(name);
    });
    return names;
  });
}

absl::StatusOr<Snapshot> Database::TakeSnapshot() const {
  return internal::CatchOutOfMemory([&] { return backend_->TakeSnapshot(); });
}

absl::Status Database::Flush() const {
  return internal::CatchOutOfMemory([&] { return backend_->Flush(); });
}

absl::Status Database::WaitForCompaction() const {
  return internal::CatchOutOfMemory([&] { return backend_->WaitForCompaction(); });
}

absl::Status Database::Close() const {
  return internal::CatchOutOfMemory([&] { return backend_->Close(); });
}

}  // namespace widetable
