#include "storage/compaction/hidden_bytes.h"

#include <algorithm>

#include "common/base/hash.h"
#include "storage/sstable/index_cursor.h"
#include "storage/sstable/row_cursor.h"

namespace widetable::internal {
namespace {

using Tombstone = TombstoneSample::Tombstone;

// The entries from `first` up to `end` are those that a tombstone hides.
struct HiddenEntries {
  EntryKey first;
  EntryKey end;
};

HiddenEntries EntriesHiddenBy(const Tombstone& tombstone) {
  // A family's name is ASCII.
  if (!tombstone.family) return {EntryKey::FamilyStart(""), EntryKey::FamilyEnd("\xff")};
  if (!tombstone.qualifier)
    return {EntryKey::FamilyStart(*tombstone.family), EntryKey::FamilyEnd(*tombstone.family)};
  const EntryKey newest{*tombstone.family, *tombstone.qualifier, EntryKind::kCell,
                        tombstone.times.newest};
  return {newest, newest.At(EntryKind::kCell, tombstone.times.oldest - kTick)};
}

// To within a block, which is quick however many entries there are.
uint64_t BytesByIndex(const Section& section, std::string_view row, const HiddenEntries& hidden,
                      ReadContext& context) {
  IndexCursor index(section, context);
  const uint64_t start = index.Seek(row, hidden.first) ? index.value().bytes_before : 0;
  const uint64_t end = index.Seek(row, hidden.end) ? index.value().bytes_before : 0;
  return end - std::min(start, end);
}

double BytesHiddenIn(const StoredRow& row, const Tombstone& tombstone, ReadContext& context) {
  constexpr size_t kMostEntries = 256;
  const HiddenEntries hidden = EntriesHiddenBy(tombstone);
  uint64_t raw = tombstone.family ? 0 : tombstone.row.size();
  uint64_t large = 0;
  WideRowCursor entries(tombstone.row, row, context);
  if (entries.valid()) entries.Seek(hidden.first);
  for (size_t count = 0; entries.valid() && Compare(entries.entry().key, hidden.end) < 0;
       entries.Next()) {
    if (row.continues() && ++count > kMostEntries) {
      large = std::max(large, BytesByIndex(*row.section, tombstone.row, hidden, context));
      break;
    }
    const Entry& entry = entries.entry();
    if (entry.large_value_in != nullptr) large += ValueReference::Parse(entry.value).extent.size;
    raw += entry.key.qualifier.size() + entry.value.size() + FileSummary::kCellOverhead;
  }
  return static_cast<double>(large) + row.section->file->summary().StoredBytes(raw);
}

}  // namespace

std::optional<uint64_t> MeasureHiddenBytes(
    const TombstoneSample& tombstones,
    absl::FunctionRef<std::span<const Run>(std::string_view row)> older_runs) {
  if (tombstones.count() == 0) return 0;
  ReadContext context{.fill_cache = false};
  double bytes = 0;
  for (const Tombstone& tombstone : tombstones.sample()) {
    const HashedKey key(tombstone.row);
    for (const Run& run : older_runs(key.bytes)) {
      const Slice* slice = run.Find(key.bytes);
      if (slice == nullptr) continue;
      const SortedFile::Sections sections = slice->file->Open(context);
      bool hidden_already = false;
      for (const Section& section : sections.get()) {
        if (tombstone.family && std::ranges::count(section.info.families, *tombstone.family) == 0)
          continue;
        StoredRow row;
        const Cached<Page> block = FindRow(section, key, context, row);
        if (!block) continue;
        bytes += BytesHiddenIn(row, tombstone, context);
        hidden_already |= row.deletes_row();
      }
      if (!context.ok()) return std::nullopt;
      if (hidden_already) break;
    }
  }
  return static_cast<uint64_t>(bytes * static_cast<double>(tombstones.count()) /
                               static_cast<double>(tombstones.sample().size()));
}

}  // namespace widetable::internal
