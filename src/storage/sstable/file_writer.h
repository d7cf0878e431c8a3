#ifndef WIDETABLE_STORAGE_SSTABLE_FILE_WRITER_H_
#define WIDETABLE_STORAGE_SSTABLE_FILE_WRITER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/table_rules.h"
#include "storage/file/file_reaper.h"
#include "storage/file/file_system.h"
#include "storage/sstable/file_store.h"
#include "storage/sstable/file_summary.h"
#include "storage/sstable/frame_writer.h"
#include "storage/sstable/section_writer.h"
#include "storage/sstable/sorted_file.h"

namespace widetable::internal {

// Writes one sorted file, with a section for each of the table's storages.
class FileWriter {
 public:
  // `rules` must outlast it, and have a family.
  static absl::StatusOr<std::unique_ptr<FileWriter>> Create(std::shared_ptr<FileStore> store,
                                                            FileClaim claim,
                                                            const TableRules& rules);

  // Rows come in order, and each has a tombstone or an entry. `entries` come from a fold.
  void AddRow(std::string_view key, bool deletes_row, EntryCursor& entries, ReadContext& context);
  // Adds a plain fragment that the rules keep, as it is; or returns false if that cannot be done.
  bool TryAddPlainRow(std::string_view key, bool deletes_row, const Fragment& fragment,
                      ReadContext& context);

  const absl::Status& status() const { return frames_.status(); }
  // About the size that the file would have now.
  uint64_t size() const;

  // Syncs the file's contents, but not its directory entry.
  absl::StatusOr<std::shared_ptr<const SortedFile>> Finish(std::string label);

 private:
  FileWriter(std::shared_ptr<FileStore> store, FileClaim claim, const TableRules& rules,
             std::unique_ptr<WritableFile> file);

  // Null if the table has no such family.
  const FamilyRules* FamilyOf(const Entry& entry);
  void CountCell(const FamilyRules& family, const Entry& cell);

  const std::shared_ptr<FileStore> store_;
  const FileClaim claim_;
  const TableRules& rules_;
  FrameWriter frames_;
  std::vector<std::unique_ptr<SectionWriter>> sections_;
  const FamilyRules* family_ = nullptr;  // The last one seen.
  FileSummary summary_;
  // The time of the newest cell of each family, and of the rows that were copied without a look at
  // their families.
  std::vector<std::optional<Timestamp>> newest_cells_;
  std::optional<Timestamp> newest_copied_;
  ExpirySampler expiries_;
  std::string large_value_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_FILE_WRITER_H_
