#include "storage/changes/stream_table.h"

#include <algorithm>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "common/model/table_rules.h"
#include "storage/changes/records.h"
#include "widetable/gc_rule.h"
#include "widetable/schema.h"

namespace widetable::internal {
namespace {

// Null if the table has no stream.
const ChangeStream* StreamOf(const TableDefinition* table) {
  if (table == nullptr) return nullptr;
  const std::optional<ChangeStream>& stream = table->rules->schema().change_stream;
  return stream ? &*stream : nullptr;
}

const TableDefinition* OldDefinition(const View& view, const TableEdit& edit) {
  const TableState* table = view.Find(edit.table);
  return table != nullptr ? &table->definition : nullptr;
}

const TableDefinition* NewDefinition(const TableEdit& edit) {
  return edit.definition ? &*edit.definition : nullptr;
}

TableDefinition NewStreamTable(TableId id, const TableDefinition& source) {
  const Family family{std::string(kStreamFamily), GcRule::MaxAge(StreamOf(&source)->retention)};
  return {.id = id,
          .name = StreamName(source.name),
          .rules = std::make_shared<const TableRules>(TableSchema{
              .families = {family}, .tablet_bytes = source.rules->schema().tablet_bytes}),
          .role = TableRole::kStream,
          .owner = source.id};
}

}  // namespace

bool ChangesRetention(const View& view, const TableEdit& edit) {
  const ChangeStream* before = StreamOf(OldDefinition(view, edit));
  const ChangeStream* after = StreamOf(NewDefinition(edit));
  return before != nullptr && after != nullptr && *before != *after;
}

std::vector<TableEdit> WithStreamTable(const View& view, TableEdit edit, const Stamp& stamp) {
  const TableDefinition* before = OldDefinition(view, edit);
  const StreamLink* link = before != nullptr && before->stream ? &*before->stream : nullptr;
  if (StreamOf(NewDefinition(edit)) == nullptr) {
    edit.definition->stream.reset();
    if (link == nullptr) return {std::move(edit)};
    return {std::move(edit), {link->table}};
  }

  TableDefinition& source = *edit.definition;
  if (link == nullptr) {
    const TableId id = std::max(view.next_table, After(source.id));
    source.stream = {id, before != nullptr ? stamp.commit.time : kFirstTime};
    return {edit, {id, NewStreamTable(id, source)}};
  }
  if (!ChangesRetention(view, edit)) return {std::move(edit)};

  source.stream = {link->table,
                   std::max(link->complete_since, stamp.trusted - StreamOf(before)->retention)};
  TableDefinition stream = NewStreamTable(link->table, source);
  if (const TableState* old = view.Find(link->table)) {
    stream.retired = old->definition.retired;
    stream.retired.push_back({{stamp.commit.sequence, stamp.trusted}, old->definition.rules});
  }
  return {edit, {link->table, std::move(stream)}};
}

std::vector<std::string> StopBrokenStreams(View& view, absl::FunctionRef<bool(TableId)> damaged) {
  std::set<TableId> sound;
  std::vector<TableDefinition> broken;
  for (const std::shared_ptr<const TableState>& table : view.tables) {
    const std::optional<StreamLink>& link = table->definition.stream;
    if (!link) continue;
    if (view.Find(link->table) != nullptr && !damaged(link->table) && !damaged(table->id())) {
      sound.insert(link->table);
    } else {
      broken.push_back(table->definition);
      // A later stream must not reuse this id, or it would accept this stream's tokens.
      view.next_table = std::max(view.next_table, After(link->table));
    }
  }
  std::erase_if(view.tables, [&](const std::shared_ptr<const TableState>& table) {
    return table->definition.is_stream() && !sound.contains(table->id());
  });
  std::vector<std::string> names;
  for (TableDefinition& source : broken) {
    names.push_back(source.name);
    TableSchema schema = source.rules->schema();
    schema.change_stream.reset();
    source.rules = std::make_shared<const TableRules>(std::move(schema));
    source.stream.reset();
    view.Define(std::move(source));
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace widetable::internal
