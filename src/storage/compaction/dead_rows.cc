#include "storage/compaction/dead_rows.h"

#include <algorithm>
#include <span>
#include <string_view>

#include "storage/read/row_fold.h"
#include "storage/read/row_merger.h"

namespace widetable::internal {
namespace {

// Each range makes the flush read some blocks of every run. The other rows get tombstones.
constexpr size_t kMostRanges = 1024;

bool HasCell(EntryCursor&& entries) {
  while (entries.valid() && entries.entry().key.kind != EntryKind::kCell) entries.Next();
  return entries.valid();
}

bool HasCell(const RowVersion& version, ReadContext& context) {
  return (version.packed != nullptr &&
          HasCell(FragmentCursor(*version.packed, nullptr, context))) ||
         HasCell(TreeCursor(version.tree));
}

class DeadRangeFinder {
 public:
  DeadRangeFinder(const Memtable& memtable, Sequence visible, const TableState& table,
                  Timestamp trusted, size_t least_rows)
      : memtable_(memtable),
        visible_(visible),
        table_(table),
        least_rows_(least_rows),
        row_(FoldRules::ForReading(table.definition, trusted), context_) {}

  std::vector<RowRange> Find() && {
    std::vector<std::string_view> streak;
    memtable_.rows().Order();
    for (const RowIndex::Node* node = memtable_.rows().FirstFrom(table_.id(), "");
         node != nullptr && node->table() == table_.id(); node = node->next()) {
      const RowVersion* version = memtable_.VersionOf(*node, visible_);
      if (version == nullptr) continue;
      if (!HasCell(*version, context_)) {
        streak.push_back(node->key());
        continue;
      }
      Examine(streak);
      streak.clear();
    }
    Examine(streak);
    return std::move(ranges_);
  }

 private:
  // `streak` has adjacent rows of the memtable that hold nothing but tombstones. Scattered deletes
  // look the same, so after each failure it leaves out twice as many before it tries again.
  void Examine(std::span<const std::string_view> streak) {
    for (size_t stride = least_rows_;
         streak.size() >= least_rows_ && ranges_.size() < kMostRanges && context_.ok();) {
      const size_t dead = CountDead(streak);
      const bool enough = dead >= least_rows_;
      if (enough) ranges_.push_back(RowRange::Closed(streak.front(), streak[dead - 1]));
      stride = enough ? least_rows_ : 2 * stride;
      streak = streak.subspan(std::min(streak.size(), enough ? dead : dead + stride / 2));
    }
  }

  // How many of the streak's rows come before the table's first live row among or between them.
  size_t CountDead(std::span<const std::string_view> streak) {
    const std::string end = Successor(streak.back());
    const KeyRange all{streak.front(), end};
    size_t dead = 0;
    RowMerger rows(/*reversed=*/false, /*families=*/nullptr, context_);
    for (size_t position = table_.TabletOf(all.start); dead < streak.size(); ++position) {
      const Tablet& tablet = *table_.tablets[position];
      rows.Reset(all.Intersect(tablet.range()));
      rows.Add(memtable_, table_.id(), visible_);
      for (const Run& run : tablet.runs) rows.Add(run);
      while (rows.Next(row_)) {
        if (row_.Open().valid() || !context_.ok()) return dead;
        if (row_.key() == streak[dead]) ++dead;
      }
      if (!context_.ok()) break;
    }
    return dead;
  }

  const Memtable& memtable_;
  const Sequence visible_;
  const TableState& table_;
  const size_t least_rows_;
  ReadContext context_{.fill_cache = false, .scans = true};
  RowFold row_;
  std::vector<RowRange> ranges_;
};

}  // namespace

std::vector<RowRange> FindDeadRanges(const Memtable& memtable, Sequence visible,
                                     const TableState& table, Timestamp trusted,
                                     size_t least_rows) {
  // Retired rules may still depend on a time that is in doubt.
  if (!table.definition.retired.empty()) return {};
  return DeadRangeFinder(memtable, visible, table, trusted, least_rows).Find();
}

}  // namespace widetable::internal
