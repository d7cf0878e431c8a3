#include "support/model_index.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/hash.h"
#include "support/row_text.h"
#include "support/status_matchers.h"

namespace widetable::test {

std::optional<IndexSchema> AnyIndex(const ModelTables& tables, Random& random) {
  if (tables.empty()) return std::nullopt;
  const auto& [name, table] = random.PickFrom(tables);
  if (table.rows.empty()) return std::nullopt;
  const auto& [family, qualifier] = random.PickFrom(random.PickFrom(table.rows).second).first;
  if (family == kUnindexedFamily) return std::nullopt;
  return IndexSchema{name, absl::StrCat("i", internal::Hash(family + ":" + qualifier)), family,
                     qualifier};
}

std::vector<std::string> ExpectedKeys(const ModelTable& table, const IndexSchema& index,
                                      const ByteRange& values) {
  std::vector<std::pair<std::string, std::string>> entries;
  for (const auto& [key, row] : table.rows) {
    const auto column = row.find({index.family, index.qualifier});
    if (column == row.end()) continue;
    const std::string& newest = column->second.begin()->second;
    if (newest != kNullValue && values.Contains(newest)) entries.emplace_back(newest, key);
  }
  std::ranges::sort(entries);
  std::vector<std::string> keys;
  keys.reserve(entries.size());
  for (auto& [value, key] : entries) keys.push_back(std::move(key));
  return keys;
}

IndexCheck CheckIndexes(const Database& database, const ModelTables& tables) {
  IndexCheck check;
  for (const Index& index : Must(Index::List(database))) {
    const IndexSchema& schema = index.schema();
    const ModelTable& table = tables.at(schema.table);
    if (Must(index.GetProgress()).state == IndexProgress::State::kFilling ||
        std::ranges::count(table.schema.families, schema.family, &Family::name) == 0) {
      continue;
    }
    std::vector<std::string> expected = ExpectedKeys(table, schema);
    std::vector<std::string> found;
    for (const absl::StatusOr<Row>& row : index.Query(ByteRange::All()))
      found.emplace_back(Must(row).key());
    // Long values with the same beginning come in no set order.
    std::ranges::sort(expected);
    std::ranges::sort(found);
    check.rows_found += found.size();
    if (found == expected) continue;
    check.difference = absl::StrCat("the index of ", schema.table, " on ", schema.family, ":",
                                    Escape(schema.qualifier),
                                    "\n  should have: ", Escape(absl::StrJoin(expected, " ")),
                                    "\n      but has: ", Escape(absl::StrJoin(found, " ")));
    break;
  }
  return check;
}

}  // namespace widetable::test
