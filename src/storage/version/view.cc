#include "storage/version/view.h"

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/assert.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "storage/version/slice.h"
#include "storage/version/table_definition.h"
#include "storage/version/tablet.h"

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

// A flush or a compaction removes retired rules from the view once it has applied them, and a
// logged definition may already lack them. After a crash that job may be lost, so the rules are
// needed again. A definition from a commit therefore only adds retired rules, and never removes
// any.
TableDefinition WithRetiredRulesOf(const TableState* table, TableDefinition definition) {
  if (table == nullptr) return definition;
  std::vector<RetiredRules> retired = table->definition.retired;
  for (RetiredRules& rules : definition.retired) {
    if (retired.empty() || rules.change.sequence > retired.back().change.sequence) {
      retired.push_back(std::move(rules));
    }
  }
  definition.retired = std::move(retired);
  return definition;
}

absl::Status CheckTablet(const Tablet& tablet) {
  const Run* newer = nullptr;
  for (const Run& run : tablet.runs) {
    WT_ENSURE(!run.slices.empty());
    WT_ENSURE(newer == nullptr || (run.order < newer->order && run.epoch <= newer->epoch));
    std::string_view passed = tablet.rows.start();
    for (const Slice& slice : run.slices) {
      WT_ENSURE(passed <= slice.start && slice.start < slice.end);
      passed = slice.end;
    }
    WT_ENSURE(passed <= tablet.rows.end().value_or(passed));
    newer = &run;
  }
  return absl::OkStatus();
}

}  // namespace

const TableState* View::Find(std::string_view name) const {
  const auto found = std::ranges::find_if(
      tables, [name](const auto& table) { return table->definition.name == name; });
  return found != tables.end() ? found->get() : nullptr;
}

const TableState* View::FindJournal() const {
  const auto found = std::ranges::find(tables, TableRole::kJournal,
                                       [](const auto& table) { return table->definition.role; });
  return found != tables.end() ? found->get() : nullptr;
}

TableState* View::Change(TableId id) {
  const auto found = std::ranges::lower_bound(tables, id, {}, &TableState::id);
  if (found == tables.end() || (*found)->id() != id) return nullptr;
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

void View::EditCatalog(Sequence commit, std::span<const TableEdit> changes) {
  // A manifest stores the catalog as of the time it was saved, which may be later than the last
  // flush. So replaying the log can repeat edits that the view already has.
  if (commit <= catalog_changed) return;
  catalog_changed = commit;
  for (const TableEdit& edit : changes) {
    if (edit.definition) {
      Define(WithRetiredRulesOf(Find(edit.table), *edit.definition));
      PruneRetired(edit.table);
    } else {
      Drop(edit.table);
    }
  }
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
  changed.Branch(first, times.watermark.certain);
  changed.ForgetBefore(times.trusted - retention);
  history = std::make_shared<const History>(std::move(changed));
}

FileMap View::Files() const {
  FileMap files;
  for (const std::shared_ptr<const TableState>& table : tables) {
    table->ForEachSlice([&](const Slice& slice) {
      files.try_emplace(slice.file->data()->id(), slice.file->data());
      for (const std::shared_ptr<const DataFile>& linked : slice.file->linked())
        files.try_emplace(linked->id(), linked);
    });
  }
  return files;
}

SortedFileMap View::SortedFiles() const {
  SortedFileMap files;
  for (const std::shared_ptr<const TableState>& table : tables) {
    table->ForEachSlice(
        [&](const Slice& slice) { files.try_emplace(slice.file->id(), slice.file); });
  }
  return files;
}

absl::Status View::CheckInvariants() const {
  const TableState* earlier = nullptr;
  for (const std::shared_ptr<const TableState>& table : tables) {
    WT_ENSURE(table->id() < next_table && (earlier == nullptr || earlier->id() < table->id()));
    std::optional<std::string_view> start = "";
    for (const std::shared_ptr<const Tablet>& tablet : table->tablets) {
      WT_ENSURE(tablet->rows.start() == start);
      WT_RETURN_IF_ERROR(CheckTablet(*tablet));
      start = tablet->rows.end();
    }
    WT_ENSURE(!start);
    earlier = table.get();
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal
