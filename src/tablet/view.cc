#include "tablet/view.h"

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "tablet/slice.h"
#include "tablet/table_definition.h"
#include "tablet/tablet.h"

namespace widetable::internal {
namespace {

std::vector<std::shared_ptr<const Tablet>> FirstTablets(const TableSchema& schema) {
  std::vector<std::shared_ptr<const Tablet>> tablets;
  std::string_view start;
  for (const std::string& key : schema.split_keys) {
    tablets.push_back(std::make_shared<const Tablet>(Tablet{RowRange::RightOpen(start, key)}));
    start = key;
  }
  tablets.push_back(std::make_shared<const Tablet>(Tablet{RowRange::StartingAt(start)}));
  return tablets;
}

}  // namespace

const TableState* View::Find(std::string_view name) const {
  const auto found = std::ranges::find_if(
      tables, [name](const auto& table) { return table->definition.name == name; });
  return found != tables.end() ? found->get() : nullptr;
}

TableState* View::Change(TableId id) {
  const auto found = std::ranges::find(tables, id, &TableState::id);
  if (found == tables.end()) return nullptr;
  const auto copy = std::make_shared<TableState>(**found);
  *found = copy;
  return copy.get();
}

void View::Define(TableDefinition definition) {
  const TableId id = definition.id;
  next_table = std::max(next_table, After(id));
  if (TableState* table = Change(id)) {
    definition.revision = table->definition.revision + 1;
    table->definition = std::move(definition);
  } else {
    auto first = FirstTablets(definition.rules->schema());
    tables.insert(
        std::ranges::lower_bound(tables, id, {}, &TableState::id),
        std::make_shared<const TableState>(TableState{std::move(definition), std::move(first)}));
  }
}

void View::Drop(TableId id) {
  std::erase_if(tables, [id](const auto& table) { return table->id() == id; });
}

void View::PruneRetired(TableId id) {
  const TableState* table = Find(id);
  if (table == nullptr || table->definition.retired.empty()) return;
  Sequence oldest = memtables.back()->first();
  for (const std::shared_ptr<const Tablet>& tablet : table->tablets) {
    if (!tablet->runs.empty()) oldest = std::min(oldest, tablet->runs.back().epoch);
  }
  std::erase_if(Change(id)->definition.retired,
                [oldest](const RetiredRules& retired) { return !retired.Binds(oldest); });
}

void View::StartBranch(Sequence first, const ReadTimes& times) {
  Duration retention{0};
  for (const std::shared_ptr<const TableState>& table : tables) {
    const std::optional<ChangeStream>& stream = table->rules().schema().change_stream;
    if (stream) retention = std::max<Duration>(retention, stream->retention);
  }
  History changed = *history;
  changed.Branch(first, times.watermark);
  changed.ForgetBefore(times.trusted - retention);
  history = std::make_shared<const History>(std::move(changed));
}

FileMap View::Files() const {
  FileMap files;
  for (const std::shared_ptr<const TableState>& table : tables) {
    table->ForEachSlice(
        [&](const Slice& slice) { files.try_emplace(slice.file->id(), slice.file); });
  }
  return files;
}

}  // namespace widetable::internal
