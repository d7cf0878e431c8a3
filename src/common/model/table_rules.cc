#include "common/model/table_rules.h"

#include <algorithm>
#include <utility>

#include "common/base/status.h"

namespace widetable::internal {

TableRules::TableRules(TableSchema schema) : schema_(std::move(schema)) {
  for (const Family& family : schema_.families) {
    const size_t storage = std::ranges::find(storages_, family.storage) - storages_.begin();
    if (storage == storages_.size()) storages_.push_back(family.storage);
    families_.push_back({family.name, Retention(family.gc), family.aggregation, storage});
    const Retention& retention = families_.back().retention;
    shortest_max_age_ = std::min(shortest_max_age_, retention.max_age());
    depends_on_time_ |= retention.depends_on_time();
    families_.back().has_declared_types = std::ranges::any_of(
        schema_.types,
        [&](const ColumnType& type) { return !type.noted && type.family == family.name; });
  }
}

const FamilyRules* TableRules::Find(std::string_view family) const {
  const auto found = std::ranges::lower_bound(
      families_, family, {}, [](const FamilyRules& rules) { return std::string_view(rules.name); });
  return found != families_.end() && found->name == family ? &*found : nullptr;
}

absl::Status TableRules::NoSuchFamily(std::string_view family) const {
  constexpr size_t kListed = 10;
  std::string known = families_.empty() ? "none" : "";
  for (size_t i = 0; i < families_.size() && i <= kListed; ++i) {
    known.append(i > 0 ? ", " : "").append(i < kListed ? families_[i].name : "...");
  }
  return NotFound("the table has no family %s (it has: %s); add the family first", Quote(family),
                  known);
}

absl::Status NotWholeMilliseconds() {
  return InvalidArgument(
      "the table's granularity is milliseconds, so a timestamp must be a multiple of 1000 "
      "microseconds");
}

}  // namespace widetable::internal
