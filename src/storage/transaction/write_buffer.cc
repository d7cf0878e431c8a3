#include "storage/transaction/write_buffer.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "common/base/assert.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/operation.h"

namespace widetable::internal {
namespace {

constexpr size_t kBytesPerWrite = 100;

}  // namespace

absl::Status BufferedWrite::AddTo(BatchBuilder& builder, std::optional<Timestamp> time) const {
  const TableState* state = builder.view().Find(table);
  if (state == nullptr) return NotFound("a table that the transaction writes has been dropped");
  if (dropped != nullptr) return builder.DropRows(*state, KeyRange::Of(*dropped));
  if (!time) return builder.Mutate(*state, HashedKey(key), mutation);
  Mutation timed;
  WT_ENSURE(RestoreMutation(Access::Operations(mutation), state->rules().CellTime(*time), timed));
  return builder.Mutate(*state, HashedKey(key), timed);
}

size_t WriteBuffer::BytesOf(std::string_view key, const Mutation& mutation) {
  return kBytesPerWrite + key.size() + Access::Operations(mutation).size();
}

size_t WriteBuffer::BytesOf(const KeyRange& range) {
  return kBytesPerWrite + range.start.size() + range.end.value_or("").size();
}

void WriteBuffer::Add(TableId table, std::string_view key, const Mutation& mutation) {
  writes_.push_back({table, ++serials_, std::string(key), mutation});
  bytes_ += BytesOf(key, mutation);
}

void WriteBuffer::Add(TableId table, const KeyRange& dropped) {
  if (drops_.size() == drops_.capacity()) drops_.reserve(2 * drops_.size() + 1);
  writes_.push_back({table, ++serials_, {}, {}, std::make_unique<RowRange>(dropped.ToOwned())});
  drops_.push_back(writes_.size() - 1);
  bytes_ += BytesOf(dropped);
}

bool WriteBuffer::Changes(TableId table, std::string_view key) {
  if (writes_.size() > kFewWrites || !drops_.empty())
    return Changes(table, KeyRange{key, Successor(key)});
  return std::ranges::any_of(writes_, [&](const BufferedWrite& write) {
    return write.table == table && write.key == key;
  });
}

bool WriteBuffer::Changes(TableId table, const KeyRange& range) {
  return AnyIn(table, range, [](size_t /*position*/) { return true; });
}

void WriteBuffer::Find(TableId table, const KeyRange& range, std::vector<size_t>& found) {
  AnyIn(table, range, [&found](size_t position) {
    found.push_back(position);
    return false;
  });
}

Savepoint WriteBuffer::Mark() const {
  static std::atomic<uint64_t> last_id = 0;
  if (id_ == 0) id_ = ++last_id;
  return Access::MakeSavepoint(id_, writes_.size(), writes_.empty() ? 0 : writes_.back().serial);
}

absl::Status WriteBuffer::RollbackTo(const Savepoint& savepoint) {
  const auto [id, count, last] = Access::PlaceOf(savepoint);
  if (id == 0 || id != id_) return InvalidArgument("the savepoint is not of this transaction");
  if (count > writes_.size() || (count > 0 && writes_[count - 1].serial != last))
    return InvalidArgument("the transaction has been rolled back to before this savepoint");
  for (; writes_.size() > count; writes_.pop_back()) {
    const BufferedWrite& write = writes_.back();
    if (write.dropped != nullptr) drops_.pop_back();
    by_row_.erase(writes_.size() - 1);
    bytes_ -= write.dropped != nullptr ? BytesOf(KeyRange::Of(*write.dropped))
                                       : BytesOf(write.key, write.mutation);
  }
  ordered_ = std::min(ordered_, count);
  return absl::OkStatus();
}

bool WriteBuffer::AnyIn(TableId table, const KeyRange& range,
                        absl::FunctionRef<bool(size_t)> visit) {
  for (; ordered_ < writes_.size(); ++ordered_) {
    if (writes_[ordered_].dropped == nullptr) by_row_.insert(ordered_);
  }
  for (auto next = by_row_.lower_bound(ByRow::Place{table, range.start, 0});
       next != by_row_.end() && writes_[*next].table == table && range.Contains(writes_[*next].key);
       ++next) {
    if (visit(*next)) return true;
  }
  return std::ranges::any_of(drops_, [&](size_t position) {
    const BufferedWrite& drop = writes_[position];
    return drop.table == table && range.Overlaps(KeyRange::Of(*drop.dropped)) && visit(position);
  });
}

}  // namespace widetable::internal
