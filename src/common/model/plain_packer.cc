#include "common/model/plain_packer.h"

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "common/base/coding.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/mutation_packer.h"
#include "common/model/operation.h"
#include "common/model/table_rules.h"
#include "common/model/time.h"
#include "common/model/value_type.h"
#include "widetable/limits.h"
#include "widetable/schema.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

std::optional<PackedMutation> PlainPacker::Pack(std::string_view encoded, const TableRules& table) {
  static_assert(kMaxBytes <= kMaxQualifierBytes, "no limit need be checked");
  if (encoded.empty() || encoded.size() > kMaxBytes) return std::nullopt;
  size_t count = 0;
  std::optional<Timestamp> time;
  const FamilyRules* family = nullptr;
  for (ByteReader in(encoded); !in.empty(); ++count) {
    Operation set;
    ReadOperation(in, set);
    if (family == nullptr || CompareNames(family->name, set.family) != 0) {
      family = table.Find(set.family);
      if (family == nullptr || family->aggregation != Aggregation::kNone) return std::nullopt;
    }
    if (const ColumnType* type = table.DeclaredType(*family, set.qualifier);
        type != nullptr && !Admits(type->type, set.value))
      return std::nullopt;
    if (count == 0) time = set.times.start;
    if (set.kind != Operation::Kind::kSet || set.times.start != time || count == kMaxColumns ||
        !Insert({family,
                 {set.qualifier.data(), set.qualifier.size()},
                 {set.value.data(), set.value.size()}},
                count)) {
      return std::nullopt;
    }
  }
  const Timestamp base = time.value_or(kFirstTime);
  if (base < kFirstTime || table.CellTime(base) != base) return std::nullopt;

  char* layout = StoreVarint(layout_.data(), count);
  char* data = data_.data();
  family = nullptr;
  bool collects_older = true;
  for (const Column& column : std::span(columns_).first(count)) {
    if (column.family != family) {
      family = column.family;
      collects_older &= family->retention.keeps_one_version();
      layout = StoreName(StoreVarint(layout, family->name.size() << 1 | kFamilyItem), family->name);
      layout = StoreFixed(layout, FamilyFlags(Aggregation::kNone, /*deleted=*/false));
    }
    layout = StoreName(StoreVarint(layout, column.qualifier.size << 1), column.qualifier.view());
    data = StoreBytes(StoreVarint(data, column.value.size << 1), column.value.view());
  }
  return PackedMutation{
      .fragment = {{layout_.data(), layout}, {data_.data(), data}, base, /*plain=*/true},
      .takes_commit_time = !time,
      .collects_older = collects_older};
}

inline bool PlainPacker::Insert(const Column& column, size_t count) {
  size_t place = count;
  for (; place > 0; --place) {
    const Column& other = columns_[place - 1];
    if (other.family < column.family) break;  // The table's families are sorted.
    if (other.family == column.family) {
      const int order = CompareNames(other.qualifier.view(), column.qualifier.view());
      if (order == 0) return false;
      if (order < 0) break;
    }
    columns_[place] = other;
  }
  columns_[place] = column;
  return true;
}

}  // namespace widetable::internal
