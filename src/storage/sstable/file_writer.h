#ifndef WIDETABLE_STORAGE_SSTABLE_FILE_WRITER_H_
#define WIDETABLE_STORAGE_SSTABLE_FILE_WRITER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/table_rules.h"
#include "storage/sstable/file_summary.h"
#include "storage/sstable/frame_writer.h"
#include "storage/sstable/section_writer.h"
#include "storage/sstable/sorted_file.h"
#include "storage/sstable/tombstone_sample.h"

namespace widetable::internal {

struct FileOptions {
  // A large value in one of these data files stays there, and the new file refers to it. Any other
  // is copied.
  std::set<FileId> linkable = {};
  // For a file that is read once and then deleted: its blocks are large, and not compressed.
  bool temporary = false;
  // For a file that a compaction is expected to rewrite. A small saving would not last, and data
  // that compresses poorly is also the slowest to compress. So a block must shrink by a third.
  bool short_lived = false;
};

// Writes one sorted file, with a section for each of the table's storages.
class FileWriter {
 public:
  // The references must outlast it, and `rules` must have a family.
  FileWriter(FrameWriter& frames, FileId id, const TableRules& rules, const FileOptions& options);

  // Rows come in order, and each has a tombstone or an entry. `entries` come from a fold.
  void AddRow(std::string_view key, bool deletes_row, EntryCursor& entries, ReadContext& context);
  // Adds a plain fragment that the rules keep, as it is; or returns false if that cannot be done.
  bool TryAddPlainRow(std::string_view key, bool deletes_row, const Fragment& fragment,
                      ReadContext& context);

  const absl::Status& status() const { return frames_.status(); }
  // About the FileSummary::total_bytes that the file would have now.
  uint64_t size() const;
  // What it has taken so far: as FileSummary::cell_bytes, and in large values, its own or not.
  uint64_t cell_bytes() const { return summary_.cell_bytes; }
  uint64_t large_value_bytes() const { return summary_.value_bytes + linked_bytes_; }
  const TombstoneSample& tombstones() const { return tombstones_; }

  // The result can be read once its data file is finished.
  std::shared_ptr<const SortedFile> Finish(std::string label, std::optional<uint64_t> hidden_bytes);

 private:
  struct Link {
    std::shared_ptr<const DataFile> file;
    uint64_t bytes = 0;
  };

  void StartRow(std::string_view key, bool deletes_row);
  // These return the bytes that the cell takes.
  uint64_t AddCell(const FamilyRules& family, const Entry& cell, ReadContext& context);
  uint64_t AddStoredValue(const FamilyRules& family, const Entry& cell, ReadContext& context);
  uint64_t AddOwnValue(const FamilyRules& family, const EntryKey& cell, Extent extent);
  bool IsLarge(size_t size, const FamilyRules& family) const;
  bool IsCompressed(const FamilyRules& family) const;
  void LimitHeldBlocks();
  // Null if the table has no such family.
  const FamilyRules* FamilyOf(const Entry& entry);
  void CountCell(const FamilyRules& family, const Entry& cell, uint64_t bytes);

  FrameWriter& frames_;
  const TableRules& rules_;
  const FileOptions& options_;
  const FileShape shape_;
  const uint64_t start_;  // In the data file.
  std::vector<std::unique_ptr<SectionWriter>> sections_;
  std::vector<CompressionStream> value_streams_;  // For the large values of each family.
  const FamilyRules* family_ = nullptr;           // The last one seen.

  FileSummary summary_;
  std::map<FileId, Link> links_;
  uint64_t linked_bytes_ = 0;
  uint64_t cell_bytes_when_limited_ = 0;
  // The time of the newest cell of each family, and of the rows that were copied without a look at
  // their families.
  std::vector<std::optional<Timestamp>> newest_cells_;
  std::optional<Timestamp> newest_copied_;
  ExpirySampler expiries_;
  TombstoneSample tombstones_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_FILE_WRITER_H_
