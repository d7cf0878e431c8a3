#include "storage/indexing/entry_packer.h"

#include "common/model/index_keys.h"

namespace widetable::internal {

void EntryPacker::Change(const IndexedColumn& column, std::string_view key,
                         const std::optional<IndexedCell>& before,
                         const std::optional<IndexedCell>& after, bool takes_commit_time,
                         Sink sink) {
  // An index keeps one version, so a later entry for the same value replaces the old one.
  if (before && !(after && after->code == before->code && after->time >= before->time))
    Remove(column, key, before->code, sink);
  if (!after) return;
  const EntryPlace place = PlaceOfEntry(after->code, key, column.unique);
  builder_.Clear();
  builder_.Add({.key = {kEntryFamily, place.qualifier, EntryKind::kCell, after->time}});
  sink(place.row, {.fragment = builder_.Finish(),
                   .takes_commit_time = takes_commit_time,
                   .collects_older = true});
}

void EntryPacker::Remove(const IndexedColumn& column, std::string_view key, std::string_view code,
                         Sink sink) {
  const EntryPlace place = PlaceOfEntry(code, key, column.unique);
  builder_.Clear();
  if (!place.alone) builder_.Add({.key = EntryKey::ColumnStart(kEntryFamily, place.qualifier)});
  sink(place.row, {.deletes_row = place.alone, .fragment = builder_.Finish()});
}

}  // namespace widetable::internal
