#include "widetable/table.h"

#include <utility>

#include "common/api/backend.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/schema.h"
#include "widetable/encoding.h"

namespace widetable {
using internal::CatchOutOfMemory;
using internal::CatchOutOfMemoryInWrite;

Table::Table(std::shared_ptr<internal::TableBackend> backend) : backend_(std::move(backend)) {}

std::string_view Table::name() const { return backend_->name(); }

absl::Status Table::Apply(std::string_view key, const Mutation& mutation,
                          const WriteOptions& options) const {
  return CatchOutOfMemoryInWrite(*backend_,
                                 [&] { return backend_->Apply(key, mutation, options); });
}

std::vector<absl::Status> Table::BulkApply(std::span<const RowMutation> entries,
                                           const WriteOptions& options) const {
  return backend_->BulkApply(entries, options);
}

absl::StatusOr<Ingest> Table::BeginIngest() const {
  WT_ASSIGN_OR_RETURN(auto ingest, CatchOutOfMemory([&] { return backend_->BeginIngest(); }));
  return Ingest(std::move(ingest));
}

absl::Status Table::DropRows(const RowRange& range, const WriteOptions& options) const {
  return CatchOutOfMemoryInWrite(*backend_, [&] { return backend_->DropRows(range, options); });
}

absl::Status Table::ApplyChange(const ChangeRecord& record, const WriteOptions& options) const {
  switch (record.kind) {
    case ChangeRecord::Kind::kMutation:
      return Apply(record.key, record.mutation, options);
    case ChangeRecord::Kind::kDropRows:
      return DropRows(record.rows, options);
    case ChangeRecord::Kind::kSchemaChange:
      return CatchOutOfMemoryInWrite(*backend_, [&]() -> absl::Status {
        WT_ASSIGN_OR_RETURN(const TableSchema schema, backend_->GetSchema());
        const SchemaChange rest = internal::StepsLeft(schema, record.schema_change);
        return rest.steps().empty() ? absl::OkStatus() : backend_->Alter(rest);
      });
    case ChangeRecord::Kind::kHeartbeat:
      break;
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Table::CheckAndMutate(std::string_view key, const Filter& predicate,
                                           const Branches& branches,
                                           const WriteOptions& options) const {
  return CatchOutOfMemoryInWrite(
      *backend_, [&] { return backend_->CheckAndMutate(key, predicate, branches, options); });
}

absl::StatusOr<Row> Table::ReadModifyWrite(std::string_view key, const RowUpdate& update,
                                           const WriteOptions& options) const {
  return CatchOutOfMemoryInWrite(*backend_,
                                 [&] { return backend_->ReadModifyWrite(key, update, options); });
}

absl::StatusOr<std::int64_t> Table::Increment(std::string_view key, std::string_view family,
                                              std::string_view qualifier, std::int64_t amount,
                                              const WriteOptions& options) const {
  return CatchOutOfMemoryInWrite(*backend_, [&]() -> absl::StatusOr<std::int64_t> {
    WT_ASSIGN_OR_RETURN(
        const Row row,
        backend_->ReadModifyWrite(key, RowUpdate().Increment(family, qualifier, amount), options));
    return DecodeInt64(row.Find(family, qualifier).value_or(""));
  });
}

absl::StatusOr<Row> Table::ReadRow(std::string_view key, const ReadOptions& options) const {
  return CatchOutOfMemory([&] { return backend_->ReadRow(key, options); });
}

absl::StatusOr<std::vector<Row>> Table::ReadMany(std::span<const std::string> keys,
                                                 const ReadOptions& options) const {
  return CatchOutOfMemory([&] {
    return backend_->ReadMany(std::vector<std::string_view>(keys.begin(), keys.end()), options);
  });
}

absl::StatusOr<std::vector<Row>> Table::ReadMany(std::span<const std::string_view> keys,
                                                 const ReadOptions& options) const {
  return CatchOutOfMemory([&] { return backend_->ReadMany(keys, options); });
}

RowReader Table::ReadRows(const RowSet& rows, const ScanOptions& options) const {
  return RowReader(CatchOutOfMemory([&] { return backend_->ReadRows(rows, options); }));
}

absl::StatusOr<std::vector<KeySample>> Table::SampleRowKeys(const SampleOptions& options) const {
  return CatchOutOfMemory([&] { return backend_->SampleRowKeys(options); });
}

ChangeReader Table::ReadChanges(const ChangeOptions& options) const {
  return ChangeReader(CatchOutOfMemory([&] { return backend_->ReadChanges(options); }));
}

absl::StatusOr<ChangeToken> Table::CurrentChangeToken() const {
  return CatchOutOfMemory([&] { return backend_->CurrentChangeToken(); });
}

absl::StatusOr<TableSchema> Table::GetSchema() const {
  return CatchOutOfMemory([&] { return backend_->GetSchema(); });
}

absl::Status Table::Alter(const SchemaChange& change) const {
  return CatchOutOfMemoryInWrite(*backend_, [&] { return backend_->Alter(change); });
}

absl::StatusOr<std::vector<TabletInfo>> Table::ListTablets() const {
  return CatchOutOfMemory([&] { return backend_->ListTablets(); });
}

absl::StatusOr<std::vector<HotRow>> Table::ListHotRows(const HotRowOptions& options) const {
  return CatchOutOfMemory([&] { return backend_->ListHotRows(options); });
}

absl::Status Table::Compact() const {
  return CatchOutOfMemory([&] { return backend_->Compact(); });
}

}  // namespace widetable
