#include "storage/transaction/own_writes.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/operation.h"
#include "storage/commit/named_columns.h"
#include "storage/commit/write_checks.h"

namespace widetable::internal {

absl::StatusOr<PendingWrites> OwnWrites::GetAll() {
  // If this fails, the builder may hold part of a write, so the next call makes another.
  std::unique_ptr<BatchBuilder> builder = std::move(builder_);
  if (builder == nullptr) {
    builder = NewBuilder();
    built_ = credit_ = 0;
  }
  for (; built_ < buffer_.writes().size(); ++built_)
    WT_RETURN_IF_ERROR(Add(buffer_.writes()[built_], *builder));
  PendingWrites pending = builder->basis().pending();
  builder_ = std::move(builder);
  return pending;
}

absl::StatusOr<PendingWrites> OwnWrites::Get(TableId table, std::span<const RowRange> rows) {
  if (credit_ == 0) return GetAll();
  std::vector<size_t> positions;
  for (const RowRange& range : rows) buffer_.Find(table, KeyRange::Of(range), positions);
  std::ranges::sort(positions);
  positions.erase(std::ranges::unique(positions).begin(), positions.end());
  credit_ -= std::min(credit_, positions.size());

  const std::unique_ptr<BatchBuilder> builder = NewBuilder();
  for (const size_t position : positions)
    WT_RETURN_IF_ERROR(Add(buffer_.writes()[position], *builder));
  return builder->basis().pending();
}

void OwnWrites::ForgetUndone() {
  const size_t left = buffer_.writes().size();
  counted_for_indexes_ = std::min(counted_for_indexes_, left);
  if (builder_ != nullptr && built_ <= left) return;
  builder_.reset();
  credit_ = left;
}

std::unique_ptr<BatchBuilder> OwnWrites::NewBuilder() const {
  auto builder = std::make_unique<BatchBuilder>();
  const Moment& moment = snapshot_.moment;
  builder->Start(snapshot_.view, moment.sequence,
                 Stamp{{After(moment.sequence), time_}, moment.time, snapshot_.trusted});
  builder->indexes().set_unique_checks(UniqueChecks::kNever);
  return builder;
}

absl::Status OwnWrites::Add(const BufferedWrite& write, BatchBuilder& builder) {
  WT_RETURN_IF_ERROR(WatchVersions(write, builder));
  return write.AddTo(builder, std::nullopt);
}

// A delete of newer versions saves older ones from a GC rule, but only those that the rule still
// keeps when the delete is committed. So what reads see afterwards depends on when those expire.
absl::Status OwnWrites::WatchVersions(const BufferedWrite& write, BatchBuilder& builder) {
  const TableState& table = *snapshot_.view->Find(write.table);
  if (!table.rules().depends_on_time()) return absl::OkStatus();
  std::vector<Operation> deletes;
  WT_RETURN_IF_ERROR(ReadOperations(Access::Operations(write.mutation), table.rules(), deletes));
  std::erase_if(deletes, [](const Operation& operation) { return !CouldUncover(operation); });
  if (deletes.empty()) return absl::OkStatus();
  SortByColumn(deletes);

  const HashedKey key(write.key);
  TableReading reading = *builder.basis().ReadRow(table, key, snapshot_.moment.time);
  reading.valid_until = reads_.valid_until();
  NamedColumns cells(reading, key, deletes);
  for (std::span<Operation> rest = deletes; !rest.empty();
       rest = rest.subspan(FirstColumn(rest).size())) {
    for (bool more = cells.Seek(rest.front()); more;) more = cells.NextVersion();
  }
  return cells.context().status;
}

void OwnWrites::CountTimedRows() {
  for (const BufferedWrite& write : buffer_.writes()) {
    if (HasSetWithoutTimestamp(Access::Operations(write.mutation)))
      reads_.AddKey(write.table, write.key);
  }
}

void OwnWrites::CountIndexedRows() {
  for (; counted_for_indexes_ < buffer_.writes().size(); ++counted_for_indexes_) {
    const BufferedWrite& write = buffer_.writes()[counted_for_indexes_];
    if (write.dropped == nullptr && !snapshot_.view->IndexesOf(write.table).empty())
      reads_.AddKey(write.table, write.key);
  }
}

}  // namespace widetable::internal
