#include "storage/version/slice.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "common/model/key_range.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/index_cursor.h"
#include "storage/sstable/page.h"
#include "storage/sstable/row_cursor.h"
#include "storage/sstable/sorted_file.h"

namespace widetable::internal {
namespace {

// The bytes of a section that lie before `key`, to within a block.
uint64_t BytesBefore(const Section& section, std::string_view key, ReadContext& context) {
  IndexCursor index(section, context);
  return index.Seek(key) ? index.value().bytes_before : section.info.bytes;
}

// Turns bytes of sections into a share of the file, which also has indexes and metadata.
double ScaleOf(const SortedFile& file, std::span<const Section> sections) {
  double total = 0;
  for (const Section& section : sections) total += static_cast<double>(section.info.bytes);
  return static_cast<double>(file.summary().total_bytes()) / std::max(total, 1.0);
}

uint64_t Scaled(uint64_t bytes, double scale, uint64_t most) {
  return static_cast<uint64_t>(
      std::min(static_cast<double>(bytes) * scale, static_cast<double>(most)));
}

}  // namespace

absl::StatusOr<std::optional<Slice>> Clip(const Slice& slice, const KeyRange& range) {
  if (range.Covers(slice.range())) return slice;
  const KeyRange wanted = slice.range().Intersect(range);
  if (wanted.empty()) return std::nullopt;

  ReadContext context{.fill_cache = false};
  const SortedFile::Sections sections = slice.file->Open(context);
  std::optional<Slice> clipped;
  uint64_t bytes = 0;
  for (const Section& section : sections.get()) {
    bytes += BytesBefore(section, *wanted.end, context);
    bytes -= BytesBefore(section, wanted.start, context);
    RowCursor rows(section, context);
    if (!rows.Seek(wanted.start) || !wanted.Contains(rows.key())) continue;
    if (!clipped) clipped = {slice.file, std::string(rows.key()), Successor(rows.key())};
    if (rows.key() < clipped->start) clipped->start = rows.key();
    if (rows.SeekBefore(wanted.end) && rows.key() >= clipped->end) {
      clipped->end = Successor(rows.key());
    }
  }
  WT_RETURN_IF_ERROR(context.status);
  if (clipped) {
    // Even a cut within one block must show that this is not the whole file.
    const uint64_t most = std::min(slice.bytes, slice.file->summary().total_bytes() - 1);
    clipped->bytes =
        std::max<uint64_t>(1, Scaled(bytes, ScaleOf(*slice.file, sections.get()), most));
  }
  return clipped;
}

absl::Status AddMarks(const Slice& slice, uint64_t resolution, std::vector<Mark>& marks) {
  marks.push_back({slice.start});
  uint64_t unmarked = slice.bytes;
  ReadContext context{.fill_cache = false};
  const SortedFile::Sections sections =
      slice.bytes > resolution ? slice.file->Open(context) : SortedFile::Sections();
  const double scale = ScaleOf(*slice.file, sections.get());
  for (const Section& section : sections.get()) {
    uint64_t marked = BytesBefore(section, slice.start, context);
    std::string last_key = slice.start;
    // Returns whether there may be more to mark.
    const auto visit = [&](std::string key, const IndexValue& value) {
      if (key >= slice.end) return false;
      // A wide row is the last key of several blocks. Only the first of them tells where the row
      // begins, so the others are skipped.
      if (key <= last_key) return true;
      last_key = key;
      const uint64_t bytes = Scaled(value.bytes_before - marked, scale, unmarked);
      if (bytes < resolution) return true;
      marks.push_back({std::move(key), bytes});
      marked = value.bytes_before;
      unmarked -= bytes;
      return true;
    };
    const Page& root = *section.root;
    if (section.info.bytes / root.count() <= resolution) {
      size_t position = root.LowerBound(slice.start);
      while (position < root.count() &&
             visit(root.KeyAt(position), IndexValue::Parse(root.at(position).value))) {
        ++position;
      }
    } else if (IndexCursor index(section, context); index.Seek(slice.start)) {
      while (visit(index.key(), index.value()) && index.Next()) {
      }
    }
  }
  marks.push_back({slice.end, unmarked, /*is_row=*/false});
  return context.status;
}

}  // namespace widetable::internal
