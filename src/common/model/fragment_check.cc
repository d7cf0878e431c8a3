#include "common/model/fragment_check.h"

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "common/base/coding.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/hll_state.h"

namespace widetable::internal {
namespace {

bool Follows(const Entry& before, const Entry& entry) {
  const bool overlaps = entry.key.kind == EntryKind::kDeleteVersions &&
                        before.key.kind == EntryKind::kDeleteVersions &&
                        before.key.SameColumn(entry.key) && entry.key.time >= before.oldest_deleted;
  return Compare(before.key, entry.key) < 0 && !overlaps;
}

bool HasSoundValue(const Entry& entry) {
  if (entry.aggregation != Aggregation::kDistinctCount || entry.key.kind != EntryKind::kCell)
    return entry.aggregation <= Aggregation::kDistinctCount;
  return entry.large_value_in == nullptr && ParseHllState(entry.value).ok();
}

bool HasListedColumn(std::string_view data) {
  for (ByteReader in(data); !in.empty();) {
    const uint64_t head = in.Varint();
    if ((head & kListedColumn) != 0) return true;
    in.Bytes(head >> 1);
  }
  return false;
}

}  // namespace

bool IsWellFormed(const Fragment& fragment, const EntryFile* file,
                  absl::FunctionRef<void(const Entry&)> visit) {
  ReadContext context;
  Entry before;  // Its family is empty, so every real entry sorts after it.
  uint64_t entries = 0;
  uint64_t columns = 0;
  for (FragmentCursor cursor(fragment, file, context); cursor.valid(); cursor.Next()) {
    const Entry& entry = cursor.entry();
    if (!Follows(before, entry) || !HasSoundValue(entry)) return false;
    const bool starts_column =
        before.key.kind == EntryKind::kDeleteFamily || !before.key.SameColumn(entry.key);
    if (starts_column && entry.key.kind != EntryKind::kDeleteFamily) ++columns;
    ++entries;
    visit(entry);
    before = entry;
  }
  if (!context.ok() || columns != fragment.columns() || fragment.empty() != (entries == 0)) {
    return false;
  }
  return !fragment.plain || (columns > 0 && entries == columns && !HasListedColumn(fragment.data));
}

}  // namespace widetable::internal
