#include "storage/sstable/file_writer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "common/base/hash.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "common/model/fragment.h"
#include "common/model/table_rules.h"
#include "storage/file/directory.h"
#include "storage/file/file_reaper.h"
#include "storage/file/file_system.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/file_store.h"
#include "storage/sstable/section_writer.h"
#include "storage/sstable/sorted_file.h"
#include "widetable/schema.h"

namespace widetable::internal {

absl::StatusOr<std::unique_ptr<FileWriter>> FileWriter::Create(std::shared_ptr<FileStore> store,
                                                               FileClaim claim,
                                                               const TableRules& rules) {
  const Directory& directory = store->directory();
  WT_ASSIGN_OR_RETURN(auto file, directory.file_system->Create(directory.PathOf(*claim)));
  return std::unique_ptr<FileWriter>(
      new FileWriter(std::move(store), std::move(claim), rules, std::move(file)));
}

FileWriter::FileWriter(std::shared_ptr<FileStore> store, FileClaim claim, const TableRules& rules,
                       std::unique_ptr<WritableFile> file)
    : store_(std::move(store)),
      claim_(std::move(claim)),
      rules_(rules),
      frames_(std::move(file), {store_->database(), claim_->id}),
      summary_{.id = claim_->id},
      newest_cells_(rules.families().size()) {
  for (const Storage& storage : rules.storages()) {
    sections_.push_back(
        std::make_unique<SectionWriter>(frames_, store_->shape(), storage.compression));
  }
}

void FileWriter::AddRow(std::string_view key, bool deletes_row, EntryCursor& entries,
                        ReadContext& context) {
  ++summary_.rows;
  summary_.row_tombstones += deletes_row ? 1 : 0;
  // A read may look at any one section alone, so each has the row's tombstone.
  const HashedKey hashed(key);
  for (const auto& section : sections_) section->StartRow(hashed, deletes_row);
  for (; entries.valid() && context.ok(); entries.Next()) {
    Entry entry = entries.entry();
    entry.value = entry.Value(context, large_value_);
    entry.large_value_in = nullptr;
    const FamilyRules* family = FamilyOf(entry);
    if (family == nullptr) continue;
    sections_[family->storage]->Add(entry);
    if (entry.key.kind == EntryKind::kCell) {
      ++summary_.cells;
      CountCell(*family, entry);
    } else {
      ++(entry.key.kind == EntryKind::kDeleteFamily ? summary_.row_tombstones
                                                    : summary_.cell_tombstones);
    }
  }
  for (const auto& section : sections_) section->EndRow();
}

bool FileWriter::TryAddPlainRow(std::string_view key, bool deletes_row, const Fragment& fragment,
                                ReadContext& context) {
  if (sections_.size() > 1 || !sections_[0]->TakesWhole(fragment)) return false;
  sections_[0]->AddRow(HashedKey(key), deletes_row, fragment);
  ++summary_.rows;
  summary_.row_tombstones += deletes_row ? 1 : 0;
  summary_.cells += fragment.columns();
  if (!rules_.depends_on_time()) {
    newest_copied_ = std::max(newest_copied_.value_or(kFirstTime), fragment.base);
    return true;
  }
  for (FragmentCursor cells(fragment, nullptr, context); cells.valid(); cells.Next()) {
    if (const FamilyRules* family = FamilyOf(cells.entry())) CountCell(*family, cells.entry());
  }
  return true;
}

uint64_t FileWriter::size() const {
  uint64_t bytes = frames_.size();
  for (const auto& section : sections_) bytes += section->held_bytes();
  return bytes;
}

absl::StatusOr<std::shared_ptr<const SortedFile>> FileWriter::Finish(std::string label) {
  FileMetadata metadata{.label = std::move(label)};
  for (size_t storage = 0; storage < sections_.size(); ++storage) {
    std::optional<SectionInfo> info = sections_[storage]->Finish();
    if (!info) continue;
    for (const FamilyRules& family : rules_.families()) {
      if (family.storage == storage) info->families.push_back(family.name);
    }
    metadata.sections.push_back(*std::move(info));
  }
  WT_RETURN_IF_ERROR(frames_.Finish(metadata));
  summary_.size = frames_.size();
  summary_.fingerprint = frames_.fingerprint();
  summary_.expiries = expiries_.Finish();
  NewestCells& newest_cells = summary_.newest_cells.emplace();
  for (size_t i = 0; i < newest_cells_.size(); ++i) {
    const std::optional<Timestamp> newest = std::max(newest_cells_[i], newest_copied_);
    if (newest) newest_cells[rules_.families()[i].name] = *newest;
  }
  return std::make_shared<const SortedFile>(store_, summary_, claim_);
}

const FamilyRules* FileWriter::FamilyOf(const Entry& entry) {
  if (family_ == nullptr || CompareNames(family_->name, entry.key.family) != 0) {
    family_ = rules_.Find(entry.key.family);
  }
  return family_;
}

void FileWriter::CountCell(const FamilyRules& family, const Entry& cell) {
  std::optional<Timestamp>& newest = newest_cells_[&family - rules_.families().data()];
  newest = std::max(newest.value_or(kFirstTime), cell.key.time);
  if (!rules_.depends_on_time()) return;
  constexpr size_t kCellOverhead = 4;
  expiries_.Add(family.retention.Expiry(cell.rank, cell.key.time),
                cell.value.size() + kCellOverhead);
}

}  // namespace widetable::internal
