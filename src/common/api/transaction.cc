#include "widetable/transaction.h"

#include <utility>

#include "common/api/backend.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "widetable/encoding.h"

namespace widetable {

using internal::CatchOutOfMemory;

// Transaction::Query is in features/index/index.cc.
Transaction::Transaction(std::shared_ptr<internal::TransactionBackend> backend)
    : backend_(std::move(backend)) {}

Transaction::Transaction(Transaction&& other) noexcept = default;

Transaction& Transaction::operator=(Transaction&& other) noexcept {
  if (this == &other) return *this;
  Rollback();
  backend_ = std::move(other.backend_);
  return *this;
}

Transaction::~Transaction() { Rollback(); }

absl::Status Transaction::Apply(const Table& table, std::string_view key,
                                const Mutation& mutation) {
  return CatchOutOfMemory([&] { return backend_->Apply(table, key, mutation); });
}

std::vector<absl::Status> Transaction::BulkApply(const Table& table,
                                                 std::span<const RowMutation> entries) {
  std::vector<absl::Status> statuses;
  statuses.reserve(entries.size());
  for (const RowMutation& entry : entries)
    statuses.push_back(Apply(table, entry.key, entry.mutation));
  return statuses;
}

absl::Status Transaction::DropRows(const Table& table, const RowRange& range) {
  return CatchOutOfMemory([&] { return backend_->DropRows(table, range); });
}

absl::Status Transaction::ApplyChange(const Table& table, const ChangeRecord& record) {
  switch (record.kind) {
    case ChangeRecord::Kind::kMutation:
      return Apply(table, record.key, record.mutation);
    case ChangeRecord::Kind::kDropRows:
      return DropRows(table, record.rows);
    case ChangeRecord::Kind::kSchemaChange:
      return CatchOutOfMemory([] {
        return internal::FailedPrecondition(
            "a transaction cannot change a schema; pass this record to Table::ApplyChange");
      });
    case ChangeRecord::Kind::kHeartbeat:
      break;
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Transaction::CheckAndMutate(const Table& table, std::string_view key,
                                                 const Filter& predicate,
                                                 const Branches& branches) {
  return CatchOutOfMemory(
      [&] { return backend_->CheckAndMutate(table, key, predicate, branches); });
}

absl::StatusOr<Row> Transaction::ReadModifyWrite(const Table& table, std::string_view key,
                                                 const RowUpdate& update) {
  return CatchOutOfMemory([&] { return backend_->ReadModifyWrite(table, key, update); });
}

absl::StatusOr<std::int64_t> Transaction::Increment(const Table& table, std::string_view key,
                                                    std::string_view family,
                                                    std::string_view qualifier,
                                                    std::int64_t amount) {
  return CatchOutOfMemory([&]() -> absl::StatusOr<std::int64_t> {
    WT_ASSIGN_OR_RETURN(
        const Row row,
        backend_->ReadModifyWrite(table, key, RowUpdate().Increment(family, qualifier, amount)));
    return DecodeInt64(row.Find(family, qualifier).value_or(""));
  });
}

absl::StatusOr<Row> Transaction::ReadRow(const Table& table, std::string_view key,
                                         const ReadOptions& options) {
  return CatchOutOfMemory([&] { return backend_->ReadRow(table, key, options); });
}

absl::StatusOr<std::vector<Row>> Transaction::ReadMany(const Table& table,
                                                       std::span<const std::string> keys,
                                                       const ReadOptions& options) {
  return CatchOutOfMemory([&] {
    return backend_->ReadMany(table, std::vector<std::string_view>(keys.begin(), keys.end()),
                              options);
  });
}

absl::StatusOr<std::vector<Row>> Transaction::ReadMany(const Table& table,
                                                       std::span<const std::string_view> keys,
                                                       const ReadOptions& options) {
  return CatchOutOfMemory([&] { return backend_->ReadMany(table, keys, options); });
}

RowReader Transaction::ReadRows(const Table& table, const RowSet& rows,
                                const ScanOptions& options) {
  return RowReader(CatchOutOfMemory([&] { return backend_->ReadRows(table, rows, options); }));
}

Savepoint Transaction::SetSavepoint() const { return backend_->SetSavepoint(); }

absl::Status Transaction::RollbackTo(const Savepoint& savepoint) {
  return CatchOutOfMemory([&] { return backend_->RollbackTo(savepoint); });
}

absl::Status Transaction::Commit(const WriteOptions& options) {
  return CatchOutOfMemory([&] { return backend_->Commit(options); });
}

void Transaction::Rollback() {
  if (backend_ != nullptr) backend_->Rollback();
}

}  // namespace widetable
