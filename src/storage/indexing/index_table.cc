#include "storage/indexing/index_table.h"

#include <algorithm>
#include <string>
#include <utility>

#include "common/model/index_keys.h"
#include "widetable/gc_rule.h"
#include "widetable/schema.h"

namespace widetable::internal {

std::shared_ptr<const TableRules> IndexRules(const TableRules& owner, const IndexedColumn& column) {
  // Every GC rule keeps a column's newest version longest, so expiry never makes an older one the
  // newest.
  const FamilyRules* family = owner.Find(column.family);
  const GcRule one = GcRule::MaxVersions(1);
  const bool expires = family != nullptr && family->retention.max_age() != Retention::kForever;
  const GcRule entries =
      expires ? GcRule::Union({one, GcRule::MaxAge(family->retention.max_age())}) : one;
  return std::make_shared<const TableRules>(
      TableSchema{.families = {{std::string(kEntryFamily), entries},
                               {std::string(kPassFamily), one},
                               {std::string(kStaleFamily), one}},
                  .granularity = owner.schema().granularity,
                  .tablet_bytes = owner.schema().tablet_bytes});
}

std::vector<IndexName> EmptyBrokenIndexes(View& view, absl::FunctionRef<bool(TableId)> damaged) {
  std::vector<IndexName> names;
  for (std::shared_ptr<const TableState>& table : view.tables) {
    const TableState* owner = table->definition.index ? view.Find(table->owner()) : nullptr;
    if (owner == nullptr || !(damaged(table->id()) || damaged(owner->id()))) continue;
    TableDefinition definition = table->definition;
    IndexedColumn column = *definition.index;
    names.push_back({owner->definition.name, column.name});
    column.emptied |= std::exchange(column.filled, false);
    definition.rules = IndexRules(owner->rules(), column);
    definition.retired.clear();
    definition.index = std::make_shared<const IndexedColumn>(std::move(column));
    ++definition.revision;
    table = std::make_shared<const TableState>(TableState{std::move(definition)});
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace widetable::internal
