#include "storage/sstable/file_writer.h"

#include <algorithm>
#include <utility>

#include "common/base/hash.h"
#include "storage/file/format.h"
#include "storage/sstable/large_values.h"

namespace widetable::internal {
namespace {

FileShape ShapeFor(FileShape shape, const FileOptions& options, size_t sections) {
  if (options.temporary) shape.block_bytes *= 4;
  if (options.short_lived) shape.worthwhile = 3;
  // A writer or a scan holds one partition of each section, so many sections get smaller ones.
  constexpr size_t kSectionsOfFullSize = 4;
  constexpr size_t kMostShrinkage = 16;
  const size_t shrinkage = std::clamp<size_t>(sections / kSectionsOfFullSize, 1, kMostShrinkage);
  shape.partition_blocks = std::max<size_t>(shape.partition_blocks / shrinkage, 1);
  return shape;
}

}  // namespace

FileWriter::FileWriter(FrameWriter& frames, FileId id, const TableRules& rules,
                       const FileOptions& options)
    : frames_(frames),
      rules_(rules),
      options_(options),
      shape_(ShapeFor(frames.data()->store().shape(), options, rules.storages().size())),
      start_(frames.size()),
      summary_{.id = id},
      newest_cells_(rules.families().size()) {
  for (const Storage& storage : rules.storages()) {
    sections_.push_back(std::make_unique<SectionWriter>(
        frames_, shape_, options.temporary ? Compression::kNone : storage.compression));
  }
  // A value that is not compressed can be read straight into place. That is worth an eighth.
  constexpr size_t kWorthwhile = 8;
  while (value_streams_.size() < rules.families().size()) value_streams_.emplace_back(kWorthwhile);
}

void FileWriter::AddRow(std::string_view key, bool deletes_row, EntryCursor& entries,
                        ReadContext& context) {
  StartRow(key, deletes_row);
  // A read may look at any one section alone, so each has the row's tombstone.
  const HashedKey hashed(key);
  for (const auto& section : sections_) section->StartRow(hashed, deletes_row);
  for (; entries.valid() && context.ok(); entries.Next()) {
    const Entry& entry = entries.entry();
    const FamilyRules* family = FamilyOf(entry);
    if (family == nullptr) continue;
    summary_.cell_bytes += entry.key.qualifier.size() + FileSummary::kCellOverhead;
    if (entry.key.kind == EntryKind::kCell) {
      ++summary_.cells;
      CountCell(*family, entry, AddCell(*family, entry, context));
    } else {
      sections_[family->storage]->Add(entry);
      tombstones_.Add(key, &entry);
      ++(entry.key.kind == EntryKind::kDeleteFamily ? summary_.row_tombstones
                                                    : summary_.cell_tombstones);
    }
    if (sections_.size() > 1) LimitHeldBlocks();
  }
  for (const auto& section : sections_) section->EndRow();
}

bool FileWriter::TryAddPlainRow(std::string_view key, bool deletes_row, const Fragment& fragment,
                                ReadContext& context) {
  if (sections_.size() > 1 || !sections_[0]->TakesWhole(fragment)) return false;
  StartRow(key, deletes_row);
  sections_[0]->AddRow(HashedKey(key), deletes_row, fragment);
  summary_.cells += fragment.columns();
  summary_.cell_bytes += fragment.size();
  if (!rules_.depends_on_time()) {
    newest_copied_ = std::max(newest_copied_.value_or(kFirstTime), fragment.base);
    return true;
  }
  for (FragmentCursor cells(fragment, nullptr, context); cells.valid(); cells.Next()) {
    const Entry& cell = cells.entry();
    if (const FamilyRules* family = FamilyOf(cell)) CountCell(*family, cell, cell.value.size());
  }
  return true;
}

uint64_t FileWriter::size() const {
  uint64_t bytes = frames_.size() - start_ + linked_bytes_;
  for (const auto& section : sections_) bytes += section->held_bytes();
  return bytes;
}

std::shared_ptr<const SortedFile> FileWriter::Finish(std::string label,
                                                     std::optional<uint64_t> hidden_bytes) {
  FileMetadata metadata{.label = std::move(label)};
  for (size_t storage = 0; storage < sections_.size(); ++storage) {
    std::optional<SectionInfo> info = sections_[storage]->Finish();
    if (!info) continue;
    for (const FamilyRules& family : rules_.families()) {
      if (family.storage == storage) info->families.push_back(family.name);
    }
    metadata.sections.push_back(*std::move(info));
  }
  for (const auto& [id, link] : links_) metadata.linked.push_back(id);
  // The first sorted file is charged for both ends of the data file.
  const uint64_t ends = frames_.has_sorted_file() ? 0 : kRowsMagic.size() + Footer::kBytes;
  summary_.metadata = frames_.WriteMetadata(std::move(metadata));
  summary_.size = frames_.size() - start_ + ends;
  summary_.hidden_bytes = hidden_bytes;
  summary_.expiries = expiries_.Finish();
  NewestCells& newest_cells = summary_.newest_cells.emplace();
  for (size_t i = 0; i < newest_cells_.size(); ++i) {
    const std::optional<Timestamp> newest = std::max(newest_cells_[i], newest_copied_);
    if (newest) newest_cells[rules_.families()[i].name] = *newest;
  }
  DataFiles linked;
  for (const auto& [id, link] : links_) {
    summary_.links.push_back({id, link.bytes});
    linked.push_back(link.file);
  }
  return std::make_shared<const SortedFile>(frames_.data(), summary_, std::move(linked));
}

void FileWriter::StartRow(std::string_view key, bool deletes_row) {
  ++summary_.rows;
  summary_.cell_bytes += key.size();
  if (!deletes_row) return;
  ++summary_.row_tombstones;
  tombstones_.Add(key, nullptr);
}

uint64_t FileWriter::AddCell(const FamilyRules& family, const Entry& cell, ReadContext& context) {
  if (cell.large_value_in != nullptr) return AddStoredValue(family, cell, context);
  if (IsLarge(cell.value.size(), family)) {
    CompressionStream& stream = value_streams_[&family - rules_.families().data()];
    return AddOwnValue(family, cell.key,
                       frames_.Write(cell.value, 0, IsCompressed(family) ? &stream : nullptr));
  }
  sections_[family.storage]->Add(cell);
  summary_.cell_bytes += cell.value.size();
  return cell.value.size();
}

// For a large value that is in a file already. It stays there if it may. Otherwise its frame is
// copied as it is, unless the family's compression has changed.
uint64_t FileWriter::AddStoredValue(const FamilyRules& family, const Entry& cell,
                                    ReadContext& context) {
  const auto& source = static_cast<const SortedFile&>(*cell.large_value_in);
  const ValueReference reference = ValueReference::Parse(cell.value);
  const std::shared_ptr<const DataFile>* file = source.FileOf(reference, context);
  if (file == nullptr) return 0;
  if (options_.linkable.contains((*file)->id())) {
    links_.try_emplace((*file)->id(), *file).first->second.bytes += reference.extent.size;
    linked_bytes_ += reference.extent.size;
    sections_[family.storage]->AddReference(cell.key, {reference.extent, (*file)->id()});
    return reference.extent.size;
  }
  Cached<LargeValue> holder;
  Entry loaded = cell;
  loaded.large_value_in = nullptr;
  const absl::StatusOr<Frame> frame = ValueReaderFor(*file, context).ReadFrame(reference.extent);
  context.Fail(frame.status());
  if (!frame.ok()) return 0;
  if (frame->codec == Codec::kNone) {
    loaded.value = frame->payload;
    return AddCell(family, loaded, context);
  }
  if (IsCompressed(family) && IsLarge(frame->size, family))
    return AddOwnValue(family, cell.key, frames_.Write(*frame));
  loaded.value = cell.Value(context, holder);
  return AddCell(family, loaded, context);
}

uint64_t FileWriter::AddOwnValue(const FamilyRules& family, const EntryKey& cell, Extent extent) {
  summary_.value_bytes += extent.size;
  sections_[family.storage]->AddReference(cell, {extent});
  return extent.size;
}

// The fold combines aggregates without reading files, so they stay in the block.
bool FileWriter::IsLarge(size_t size, const FamilyRules& family) const {
  return size > shape_.large_value_bytes && family.aggregation == Aggregation::kNone;
}

bool FileWriter::IsCompressed(const FamilyRules& family) const {
  return rules_.storages()[family.storage].compression == Compression::kZstd;
}

// Each section holds back blocks to train a dictionary. With many sections, they share the memory
// of a few, and the one that holds most goes ahead with what it has.
void FileWriter::LimitHeldBlocks() {
  constexpr size_t kSectionsInTraining = 4;
  if (summary_.cell_bytes - cell_bytes_when_limited_ < shape_.training_bytes / 16) return;
  cell_bytes_when_limited_ = summary_.cell_bytes;
  const auto held = [](const auto& section) { return section->blocks().held_bytes(); };
  size_t total = 0;
  for (const auto& section : sections_) total += held(section);
  while (total > kSectionsInTraining * shape_.training_bytes) {
    const auto& fullest = *std::ranges::max_element(sections_, {}, held);
    total -= held(fullest);
    fullest->blocks().StartCompressing();
  }
}

const FamilyRules* FileWriter::FamilyOf(const Entry& entry) {
  if (family_ == nullptr || CompareNames(family_->name, entry.key.family) != 0) {
    family_ = rules_.Find(entry.key.family);
  }
  return family_;
}

void FileWriter::CountCell(const FamilyRules& family, const Entry& cell, uint64_t bytes) {
  std::optional<Timestamp>& newest = newest_cells_[&family - rules_.families().data()];
  newest = std::max(newest.value_or(kFirstTime), cell.key.time);
  if (!rules_.depends_on_time()) return;
  expiries_.Add(family.retention.Expiry(cell.rank, cell.key.time),
                bytes + 2 * FileSummary::kCellOverhead);
}

}  // namespace widetable::internal
