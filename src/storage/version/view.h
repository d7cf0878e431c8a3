#ifndef WIDETABLE_STORAGE_VERSION_VIEW_H_
#define WIDETABLE_STORAGE_VERSION_VIEW_H_

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/base/ids.h"
#include "common/model/table_rules.h"
#include "storage/clock/commit_clock.h"
#include "storage/memtable/memtable.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/history.h"
#include "storage/version/table_definition.h"
#include "storage/version/tablet.h"

namespace widetable::internal {

// A table's definition, and its rows on disk.
struct TableState {
  TableDefinition definition = {};
  // In key order. Together they cover every key.
  std::vector<std::shared_ptr<const Tablet>> tablets = {std::make_shared<const Tablet>()};

  TableId id() const { return definition.id; }
  TableId owner() const { return definition.owner; }
  const TableRules& rules() const { return *definition.rules; }

  // The position of the tablet that holds `key`.
  size_t TabletOf(std::string_view key) const {
    const auto after = std::partition_point(
        tablets.begin() + 1, tablets.end(),
        [key](const std::shared_ptr<const Tablet>& tablet) { return tablet->rows.start() <= key; });
    return after - tablets.begin() - 1;
  }

  template <class Visit>
  void ForEachSlice(Visit visit) const {
    for (const std::shared_ptr<const Tablet>& tablet : tablets) {
      for (const Run& run : tablet->runs) std::ranges::for_each(run.slices, std::ref(visit));
    }
  }
};

using FileMap = std::map<FileId, std::shared_ptr<const DataFile>>;
using SortedFileMap = std::map<FileId, std::shared_ptr<const SortedFile>>;

// Everything that a read needs: the tables, their files and the memtables. Once published it never
// changes, so holding one keeps a state of the database alive; only its first memtable still grows.
struct View {
  // Newest first. The first takes the commits, and the others wait to be flushed.
  std::vector<std::shared_ptr<Memtable>> memtables = {};
  std::vector<std::shared_ptr<const TableState>> tables = {};  // By id.

  // The files hold the commits through `flushed`, and these logs, oldest first, hold the rest.
  Sequence flushed{};
  std::vector<FileId> logs = {};
  // The last commit that created, changed or dropped a table.
  Sequence catalog_changed{};
  TableId next_table{1};
  std::shared_ptr<const History> history = std::make_shared<const History>();

  // Set after a crash or a failed log, until every memtable has been flushed. Meanwhile it may show
  // commits that are not safe on disk, so no manifest may be made of it.
  bool recovering = false;

  // The number of tablets, and the most runs that any has. They are counted when it is published.
  size_t tablets = 0;
  size_t max_runs = 0;
  // The tables that hold synchronous indexes, by owner. They too are listed when it is published.
  std::vector<const TableState*> indexes = {};
  // Null unless the database is replicated. It too is set when the view is published.
  const TableState* journal = nullptr;
  // How many edits have led to it, so that a view which is saved already is not saved again.
  uint64_t edits = 0;

  // Null if there is none.
  const TableState* Find(TableId id) const {
    const auto found = std::ranges::lower_bound(tables, id, {}, &TableState::id);
    return found != tables.end() && (*found)->id() == id ? found->get() : nullptr;
  }
  const TableState* Find(std::string_view name) const;
  const Membership* membership() const {
    return journal != nullptr ? journal->definition.membership.get() : nullptr;
  }
  Pace pace() const { return journal != nullptr ? membership()->pace() : Pace::kFree; }
  // Unlike `journal`, it works in a view that has not been published.
  const TableState* FindJournal() const;
  // The synchronous indexes of a table. Only for a view that has been published.
  std::span<const TableState* const> IndexesOf(TableId table) const {
    return std::ranges::equal_range(indexes, table, {}, &TableState::owner);
  }

  // Replaces a table with a copy, and returns that for changing. Null if there is no such table.
  TableState* Change(TableId id);
  // Creates the table or changes its definition.
  void Define(TableDefinition definition);
  void Drop(TableId id);
  // Carries out the edits of one commit, unless the view has them already.
  void EditCatalog(Sequence commit, std::span<const TableEdit> changes);
  // Removes the table's retired rules that no longer apply to any run or memtable.
  void PruneRetired(TableId id);

  // Starts a branch of the history, and forgets those that no change token can name any more.
  void StartBranch(Sequence first, const ReadTimes& times);

  // The files on disk that its tables need, and the sorted files in those.
  FileMap Files() const;
  SortedFileMap SortedFiles() const;
  // Returns an Internal error unless the tables, tablets, runs and slices are in order.
  absl::Status CheckInvariants() const;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_VIEW_H_
