#include "storage/commit/repeat_finder.h"

#include <bit>
#include <utility>

#include "common/base/coding.h"
#include "common/model/access.h"
#include "common/model/operation.h"

namespace widetable::internal {
namespace {

template <class Visit>
void ForEachColumnWithoutTimestamp(uint64_t row_hash, const Mutation& mutation, Visit visit) {
  for (ByteReader in(Access::Operations(mutation)); !in.empty();) {
    Operation operation;
    ReadOperation(in, operation);
    if (operation.kind == Operation::Kind::kSet && !operation.times.start) {
      visit(Hash(operation.qualifier, Hash(operation.family, row_hash)));
    }
  }
}

}  // namespace

void RepeatFinder::Reset(size_t entries) {
  slots_.assign(std::bit_ceil(2 * entries), Slot());
  columns_.clear();
}

bool RepeatFinder::AddToKnownRow(Slot& slot, const Mutation& mutation) {
  const Mutation* first = std::exchange(slot.unexamined, nullptr);
  if (first != nullptr && slot.round == round_) AddColumns(slot.hash, *first);

  bool repeats = false;
  ForEachColumnWithoutTimestamp(slot.hash, mutation,
                                [&](uint64_t column) { repeats |= columns_.contains(column); });
  if (repeats) {
    ++round_;
    columns_ =
        std::unordered_set<uint64_t>();  // Unlike clear, this does not go through every bucket.
  }
  AddColumns(slot.hash, mutation);
  return repeats;
}

void RepeatFinder::AddColumns(uint64_t row_hash, const Mutation& mutation) {
  ForEachColumnWithoutTimestamp(row_hash, mutation,
                                [&](uint64_t column) { columns_.insert(column); });
}

}  // namespace widetable::internal
