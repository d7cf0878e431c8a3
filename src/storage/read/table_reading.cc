#include "storage/read/table_reading.h"

#include <memory>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "common/base/cache.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "common/model/filter_node.h"
#include "storage/memtable/memtable.h"
#include "storage/read/row_fold.h"
#include "storage/read/run_probes.h"
#include "storage/sstable/page.h"
#include "storage/sstable/row_cursor.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/slice.h"
#include "storage/version/tablet.h"
#include "storage/version/view.h"

namespace widetable::internal {

absl::Status TableDropped(std::string_view name) {
  return NotFound("table %s has been dropped", Quote(name));
}

FamilyTest FamiliesOf(const FilterNode* filter) {
  if (filter == nullptr) return nullptr;
  return [filter](std::string_view family) { return filter->Needs(family); };
}

bool LookUpInMemtables(const TableReading& reading, const HashedKey& key, RowFold& row) {
  const TableId table = reading.table->id();
  row.Reset(key.bytes);
  return reading.ForEachMemtable([&](const Memtable& memtable, Sequence visible) {
    if (const RowVersion* version = memtable.Find(table, key, visible)) {
      row.Add(*version, memtable.first());
    }
    return !row.deletes_row() && !memtable.drops().Find(table, key.bytes, visible);
  });
}

const Tablet* LookUp(const TableReading& reading, const HashedKey& key, const FamilyTest& families,
                     ReadContext& context, RowFold& row) {
  const TableState& table = *reading.table;
  const auto& memtables = reading.view->memtables;
  for (const auto& memtable : memtables) memtable->rows().Prefetch(table.id(), key);
  const Tablet& tablet = *table.tablets[table.TabletOf(key.bytes)];
  if (tablet.runs.size() > 1 || !memtables.front()->empty()) {
    if (RunProbes probes(key.bytes, context); probes.Start(tablet, families)) {
      probes.Filter(key);
      for (const auto& memtable : memtables) memtable->rows().PrefetchNode(table.id(), key);
      probes.Prefetch();
      if (!LookUpInMemtables(reading, key, row)) return nullptr;
      probes.AddTo(row);
      return &tablet;
    }
  }
  if (!LookUpInMemtables(reading, key, row)) return nullptr;
  for (const Run& run : tablet.runs) {
    const Slice* slice = run.Find(key.bytes);
    if (slice == nullptr) continue;
    SortedFile::Sections sections = slice->file->Open(context);
    for (const Section& section : sections.get()) {
      if (!Needs(families, section)) continue;
      StoredRow stored;
      if (Cached<Page> block = FindRow(section, key, context, stored)) {
        row.Add(stored, run.epoch);
        row.Keep(std::move(block));
      }
    }
    row.Keep(sections.TakeOwner());
    if (row.deletes_row() || !context.ok()) break;
  }
  return &tablet;
}

}  // namespace widetable::internal
