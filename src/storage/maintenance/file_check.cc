#include "storage/maintenance/file_check.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/cache.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "common/model/fragment_check.h"
#include "common/model/key_range.h"
#include "common/model/table_rules.h"
#include "storage/file/directory.h"
#include "storage/file/format.h"
#include "storage/sstable/bloom.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/file_summary.h"
#include "storage/sstable/frame_reader.h"
#include "storage/sstable/large_values.h"
#include "storage/sstable/page.h"
#include "storage/sstable/row_cursor.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/table_definition.h"
#include "widetable/byte_range.h"

namespace widetable::internal {
namespace {

// What the sections of a file add up to.
struct Totals {
  uint64_t framed_bytes = 0;
  uint64_t linked_bytes = 0;
  uint64_t cells = 0;
  uint64_t cell_tombstones = 0;
};

// Passes on any error but a DataLoss, which it adds to the problems.
absl::Status Note(const absl::Status& status, FileCheck& check) {
  if (!absl::IsDataLoss(status)) return status;
  // A damaged dictionary makes every block fail with the same error, so skip repeats.
  if (check.problems.empty() || check.problems.back() != status) check.problems.push_back(status);
  return absl::OkStatus();
}

// Walks a section from its root down to each entry.
class SectionChecker {
 public:
  SectionChecker(const Section& section, FileCheck& check, Totals& totals)
      : section_(section),
        file_(*section.file),
        check_(check),
        sound_(check.sound.emplace_back()),
        totals_(totals),
        reader_(*file_.data()) {}

  absl::Status Run() {
    const SectionInfo& info = section_.info;
    totals_.framed_bytes += info.root.size + info.dictionary.size;
    if (info.dictionary.size > 0) {
      WT_RETURN_IF_ERROR(Note(reader_.ReadBytes(info.dictionary, buffer_), check_));
    }
    const Page& root = *section_.root;
    for (size_t position = 0; position < root.count(); ++position) {
      WT_RETURN_IF_ERROR(
          Lose(CheckPartition(root.KeyAt(position), IndexValue::Parse(root.at(position).value))));
    }
    if (row_continues_) WT_RETURN_IF_ERROR(Lose(file_.Damage("a row is cut short")));
    if (!gap_cause_.ok()) EndGap(std::nullopt);
    return CheckBytesSoFar(info.bytes);
  }

 private:
  absl::Status CheckPartition(std::string_view last_key, const IndexValue& entry) {
    WT_ASSIGN_OR_RETURN(const Cached<Page> partition, reader_.ReadIndex(entry.extent));
    totals_.framed_bytes += entry.extent.size;
    const size_t last = partition->count() - 1;
    const IndexValue last_value = IndexValue::Parse(partition->at(last).value);
    if (!partition->KeyIs(last, last_key) || last_value.bytes_before != entry.bytes_before ||
        last_value.last_entry != entry.last_entry) {
      return file_.Damage("the levels of an index disagree");
    }
    for (size_t position = 0; position <= last; ++position) {
      WT_RETURN_IF_ERROR(Lose(CheckBlock(*partition, position)));
    }
    return absl::OkStatus();
  }

  absl::Status CheckBlock(const Page& partition, size_t place) {
    const IndexValue entry = IndexValue::Parse(partition.at(place).value);
    WT_RETURN_IF_ERROR(CheckBytesSoFar(entry.bytes_before));
    WT_ASSIGN_OR_RETURN(const Cached<Page> block,
                        reader_.ReadBlock(entry.extent, section_.info.dictionary));
    Count(entry.extent);
    if (!block->KeyIs(block->count() - 1, partition.KeyAt(place))) {
      return file_.Damage("an index and a block disagree");
    }
    for (size_t position = 0; position < block->count(); ++position) {
      const std::string key = block->KeyAt(position);
      StoredRow piece;
      if (!piece.Parse(*block, block->at(position).value) || !CheckRowKey(key).ok()) {
        return file_.Damage("a row is malformed");
      }
      const bool last = position + 1 == block->count();
      if ((piece.continued() && position > 0) || (piece.continues() && !last) ||
          (last && piece.continues() == entry.last_entry.empty())) {
        return file_.Damage("a row's pieces are out of place");
      }
      if (!piece.continued() && !BloomFilterMayContain(partition.extra(), Hash(key))) {
        WT_RETURN_IF_ERROR(Note(file_.Damage("a Bloom filter lacks a row"), check_));
      }
      WT_RETURN_IF_ERROR(Lose(CheckPiece(key, piece, entry.last_entry)));
    }
    return absl::OkStatus();
  }

  absl::Status CheckPiece(const std::string& key, const StoredRow& piece,
                          std::string_view indexed_last_entry) {
    if (!piece.continued()) {
      if (row_continues_) WT_RETURN_IF_ERROR(Lose(file_.Damage("a row is cut short")));
      if (key <= row_key_) return file_.Damage("its rows are out of order");
      row_key_ = key;
      last_entry_.clear();
    } else if (!row_continues_ || key != row_key_) {
      // After a fault, this is the rest of a row that is lost already.
      return gap_cause_.ok() ? file_.Damage("a row has no beginning") : absl::OkStatus();
    }
    WT_RETURN_IF_ERROR(CheckEntries(piece));
    row_continues_ = piece.continues();
    if (!row_continues_) {
      AddSoundRow();
    } else if (last_entry_ != indexed_last_entry) {
      return file_.Damage("an index and a block disagree");
    }
    return absl::OkStatus();
  }

  absl::Status CheckEntries(const StoredRow& piece) {
    absl::Status status;
    std::optional<EntryKey> last;
    const bool well_formed = IsWellFormed(piece.fragment, &file_, [&](const Entry& entry) {
      if (!last && piece.continued() &&
          !IndexValue{.last_entry = last_entry_}.EndsBefore(entry.key)) {
        status.Update(file_.Damage("a row's pieces are out of order"));
      }
      if ((!last || last->family != entry.key.family) && !MayHold(entry.key.family)) {
        status.Update(file_.Damage("a family is in the wrong section"));
      }
      if (entry.large_value_in != nullptr) status.Update(CheckLargeValue(entry.value));
      totals_.cells += entry.key.kind == EntryKind::kCell ? 1 : 0;
      totals_.cell_tombstones += entry.key.kind == EntryKind::kDeleteVersions ? 1 : 0;
      last = entry.key;
    });
    if (!well_formed) return file_.Damage("a row is malformed");
    if (last && piece.continues()) last_entry_ = IndexValue::EncodeEntry(*last);
    return status;
  }

  bool MayHold(std::string_view family) const {
    return std::ranges::count(section_.info.families, family) > 0;
  }

  absl::Status CheckLargeValue(std::string_view reference) {
    const ValueReference parsed = ValueReference::Parse(reference);
    ReadContext context;
    const std::shared_ptr<const DataFile>* holder = file_.FileOf(parsed, context);
    if (holder == nullptr) return context.status;
    section_bytes_ += parsed.extent.size;
    (parsed.file ? totals_.linked_bytes : totals_.framed_bytes) += parsed.extent.size;
    return ValueReaderFor(*holder, values_).ReadLargeValue(parsed.extent).status();
  }

  void Count(Extent extent) {
    section_bytes_ += extent.size;
    totals_.framed_bytes += extent.size;
  }

  // After any damage the running byte count is unreliable, so it is no longer checked.
  absl::Status CheckBytesSoFar(uint64_t indexed) {
    if (indexed == section_bytes_ || !check_.problems.empty()) return absl::OkStatus();
    return Note(file_.Damage("an index miscounts its blocks' bytes"), check_);
  }

  // Like Note, for a fault that loses the current row and any rows that are skipped because of it.
  absl::Status Lose(const absl::Status& status) {
    if (!absl::IsDataLoss(status)) return status;
    gap_cause_.Update(status);
    row_continues_ = false;
    return Note(status, check_);
  }

  void AddSoundRow() {
    const bool after_gap = !gap_cause_.ok();
    if (after_gap) EndGap(row_key_);
    if (after_gap || sound_.empty()) sound_.push_back({.first = row_key_});
    sound_.back().last = row_key_;
  }

  void EndGap(std::optional<std::string_view> end) {
    const std::string start = sound_.empty() ? "" : Successor(sound_.back().last);
    const KeyRange rows{start, end};
    if (!rows.empty()) check_.gaps.push_back({rows.ToOwned(), gap_cause_});
    gap_cause_ = absl::OkStatus();
  }

  const Section& section_;
  const SortedFile& file_;
  FileCheck& check_;
  std::vector<SoundRows>& sound_;
  Totals& totals_;
  FrameReader reader_;
  ReadContext values_;
  std::string buffer_;
  uint64_t section_bytes_ = 0;

  std::string row_key_;
  bool row_continues_ = false;  // Whether it is sound so far, and has more pieces.
  std::string last_entry_;      // Of the last piece that continues, as in IndexValue.
  absl::Status gap_cause_;      // The first fault since the last sound row.
};

absl::StatusOr<FileLabel> ReadLabel(const SortedFile& file, const SortedFile::Sections& sections,
                                    std::optional<TableId> table) {
  absl::StatusOr<FileLabel> label = FileLabel::Parse(file.path(), sections.contents().label);
  WT_RETURN_IF_ERROR(label.status());
  if (RulesOf(*label).families().empty()) return file.Damage("its label is malformed");
  if (table && label->table.id != *table) return file.Damage("it belongs to another table");
  std::set<std::string_view> families;
  for (const Section& section : sections.get()) {
    for (const std::string& family : section.info.families) {
      if (RulesOf(*label).Find(family) == nullptr || !families.insert(family).second) {
        return file.Damage("its label and its sections disagree");
      }
    }
  }
  return label;
}

absl::Status CheckTotals(const SortedFile& file, const FileContents& contents,
                         const Totals& totals) {
  const FileSummary& summary = file.summary();
  const uint64_t ends = contents.first_in_data_file ? kRowsMagic.size() + Footer::kBytes : 0;
  if (ends + totals.framed_bytes + contents.metadata.size != summary.size ||
      summary.size + totals.linked_bytes != summary.total_bytes()) {
    return file.Damage("its indexes do not account for all of its bytes");
  }
  if (totals.cells != summary.cells || totals.cell_tombstones != summary.cell_tombstones) {
    return file.Damage("it does not hold as many cells as the manifest says");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FileCheck> CheckFile(const SortedFile& file, std::optional<TableId> table) {
  FileCheck check;
  ReadContext context{.fill_cache = false};
  const SortedFile::Sections sections = file.Open(context);
  absl::StatusOr<FileLabel> label =
      context.ok() ? ReadLabel(file, sections, table) : context.status;
  if (!label.ok()) {
    WT_RETURN_IF_ERROR(Note(label.status(), check));
    check.gaps.push_back({RowRange::All(), label.status()});
    return check;
  }
  check.label = *std::move(label);

  Totals totals;
  for (const Section& section : sections.get()) {
    WT_RETURN_IF_ERROR(SectionChecker(section, check, totals).Run());
  }
  if (check.problems.empty())
    WT_RETURN_IF_ERROR(Note(CheckTotals(file, sections.contents(), totals), check));
  WT_RETURN_IF_ERROR(Note(CheckEnds(*file.data()), check));
  return check;
}

absl::Status CheckEnds(const DataFile& file) {
  WT_RETURN_IF_ERROR(file.ReadFooter().status());
  // No checksum covers the rest, since no read needs it.
  std::string magic(kRowsMagic.size(), '\0');
  WT_RETURN_IF_ERROR(file.Read(0, magic));
  if (magic != kRowsMagic) return file.Damage("it does not begin as a sorted file does");
  WT_ASSIGN_OR_RETURN(const uint64_t size, file.store().directory().SizeOf(
                                               FileName{FileKind::kRows, file.id()}.ToString()));
  return size > file.size() ? file.Damage("it has bytes past its end") : absl::OkStatus();
}

const TableRules& RulesOf(const FileLabel& label) {
  for (const RetiredRules& retired : label.table.retired) {
    if (retired.Binds(label.epoch)) return *retired.rules;
  }
  return *label.table.rules;
}

absl::StatusOr<Footer> ReadFooter(const Directory& directory, FileName name, uint64_t size) {
  const std::string path = directory.PathOf(name);
  if (size < Footer::kBytes) return Damaged(path, "it is too short for a footer");
  WT_ASSIGN_OR_RETURN(const auto file, directory.file_system->Open(path));
  std::string bytes(Footer::kBytes, '\0');
  WT_RETURN_IF_ERROR(file->ReadAt(size - Footer::kBytes, bytes).status());
  return Footer::Parse(path, bytes);
}

}  // namespace widetable::internal
