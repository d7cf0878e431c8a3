#include "storage/maintenance/file_rescue.h"

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "common/model/key_range.h"
#include "common/model/retention.h"
#include "common/model/table_rules.h"
#include "common/model/time.h"
#include "storage/compaction/output_files.h"
#include "storage/maintenance/destination.h"
#include "storage/maintenance/file_check.h"
#include "storage/read/fold.h"
#include "storage/read/row_fold.h"
#include "storage/sstable/file_writer.h"
#include "storage/sstable/row_cursor.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/slice.h"
#include "storage/version/table_definition.h"
#include "widetable/byte_range.h"

namespace widetable::internal {
namespace {

// Goes through the sound rows of a section, and never steps on a damaged block.
class SoundRowCursor {
 public:
  SoundRowCursor(const Section& section, std::span<const SoundRows> sound, ReadContext& context)
      : file_(section.file), sound_(sound), context_(&context), rows_(section, context) {
    SeekFirst();
  }

  bool valid() const { return !sound_.empty() && context_->ok(); }
  std::string_view key() const { return rows_.key(); }
  const StoredRow& row() const { return rows_.row(); }

  void Next() {
    if (key() != sound_.front().last) return Expect(rows_.Next() && key() <= sound_.front().last);
    sound_ = sound_.subspan(1);
    SeekFirst();
  }

 private:
  void SeekFirst() {
    if (valid()) Expect(rows_.Seek(sound_.front().first) && key() == sound_.front().first);
  }

  void Expect(bool found) {
    if (!found) context_->Fail(file_->Damage("an index does not lead to its rows"));
  }

  const SortedFile* file_;
  std::span<const SoundRows> sound_;
  ReadContext* context_;
  RowCursor rows_;
};

std::optional<std::string> LeastKey(std::span<const SoundRowCursor> cursors) {
  std::optional<std::string> least;
  for (const SoundRowCursor& cursor : cursors) {
    if (cursor.valid() && (!least || cursor.key() < *least)) least = cursor.key();
  }
  return least;
}

absl::StatusOr<std::optional<Slice>> CopySoundRows(const SortedFile& file, const FileCheck& check,
                                                   Destination& destination) {
  const TableRules& rules = RulesOf(*check.label);

  ReadContext context{.fill_cache = false, .scans = true};
  const SortedFile::Sections sections = file.Open(context);
  std::vector<SoundRowCursor> cursors;
  for (const Section& section : sections.get()) {
    cursors.emplace_back(section, check.sound[cursors.size()], context);
  }

  // Fold at the earliest possible time, so that the GC rules remove none of the file's cells.
  RowFold row({.rules = &rules, .time = GcTime::At(kFirstTime), .tombstones = Tombstones::kKeep},
              context);
  const FileOptions options;
  OutputFiles output(destination.files());
  std::unique_ptr<FileWriter> writer;
  Slice slice;
  while (const std::optional<std::string> key = LeastKey(cursors)) {
    row.Reset(*key);
    for (const SoundRowCursor& cursor : cursors) {
      if (cursor.valid() && cursor.key() == *key) row.Add(cursor.row(), check.label->epoch);
    }
    if (EntryCursor& entries = row.Open(); entries.valid() || row.deletes_row()) {
      if (writer == nullptr) {
        WT_ASSIGN_OR_RETURN(writer, output.Start(rules, options));
        slice.start = *key;
      }
      writer->AddRow(*key, row.deletes_row(), entries, context);
      WT_RETURN_IF_ERROR(writer->status());
      slice.end = Successor(*key);
    }
    for (SoundRowCursor& cursor : cursors) {
      if (cursor.valid() && cursor.key() == *key) cursor.Next();
    }
  }
  WT_RETURN_IF_ERROR(context.status);
  if (writer == nullptr) return std::nullopt;
  slice.file = writer->Finish(check.label->Encode(), file.summary().hidden_bytes);
  WT_RETURN_IF_ERROR(output.Finish());
  slice.bytes = slice.file->summary().size;
  return slice;
}

}  // namespace

absl::StatusOr<RescuedFile> RescueFile(const SortedFile& file, std::optional<TableId> table,
                                       Destination& destination) {
  WT_ASSIGN_OR_RETURN(const FileCheck check, CheckFile(file, table));
  RescuedFile rescued{.label = check.label, .gaps = check.gaps};
  if (!check.label) return rescued;
  absl::StatusOr<std::optional<Slice>> copy = CopySoundRows(file, check, destination);
  // A failing disk may return different bytes on a second read, so the copy can meet damage that
  // the check did not.
  if (absl::IsDataLoss(copy.status())) {
    rescued.gaps = {{RowRange::All(), copy.status()}};
    return rescued;
  }
  WT_ASSIGN_OR_RETURN(rescued.rows, std::move(copy));
  return rescued;
}

}  // namespace widetable::internal
