#include "storage/compaction/file_usage.h"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace widetable::internal {
namespace {

enum class UseKind : uint8_t { kBlocks, kOwnValues, kLinkedValues };

// How much of its sorted file a slice is.
double ShareOf(const Slice& slice) {
  return static_cast<double>(slice.bytes) /
         static_cast<double>(std::max<uint64_t>(slice.file->summary().total_bytes(), 1));
}

// Calls `visit` with each data file that the slice uses, what for, and how many bytes.
template <class Visit>
void ForEachUse(const Slice& slice, Visit visit) {
  const SortedFile& file = *slice.file;
  const FileSummary& summary = file.summary();
  const double share = ShareOf(slice);
  const auto part = [share](uint64_t bytes) { return share * static_cast<double>(bytes); };
  visit(*file.data(), UseKind::kBlocks, part(summary.size - summary.value_bytes));
  if (summary.value_bytes > 0) visit(*file.data(), UseKind::kOwnValues, part(summary.value_bytes));
  for (size_t i = 0; i < summary.links.size(); ++i) {
    visit(*file.linked()[i], UseKind::kLinkedValues, part(summary.links[i].bytes));
  }
}

}  // namespace

FileUsage::FileUsage(const View& view) {
  std::unordered_set<const SortedFile*> seen;
  for (const std::shared_ptr<const TableState>& table : view.tables) {
    table->ForEachSlice([&](const Slice& slice) {
      if (seen.insert(slice.file.get()).second)
        sorted_bytes_[slice.file->data()->id()] += slice.file->summary().size;
      ForEachUse(slice, [this](const DataFile& file, UseKind /*kind*/, double bytes) {
        live_bytes_[file.id()] += bytes;
      });
    });
  }
}

FileUsage::DeadBytes FileUsage::DeadBytesOf(const Run& run) const {
  double own = 0;
  double linked = 0;
  for (const Slice& slice : run.slices) {
    ForEachUse(slice, [&](const DataFile& file, UseKind kind, double bytes) {
      (kind == UseKind::kLinkedValues ? linked : own) += DeadShare(file, bytes);
    });
  }
  return {static_cast<uint64_t>(own), static_cast<uint64_t>(linked)};
}

bool FileUsage::KeepsDeadRows(const Run& run) const {
  return std::ranges::any_of(run.slices, [this](const Slice& slice) {
    return !slice.file->linked().empty() || slice.bytes < slice.file->summary().total_bytes() ||
           SharesFileWithUnused(slice);
  });
}

bool FileUsage::SharesFileWithUnused(const Slice& slice) const {
  const DataFile& data = *slice.file->data();
  return sorted_bytes_.at(data.id()) < data.size();
}

std::set<FileId> FileUsage::Linkable(std::span<const Run> inputs, uint64_t least_bytes) const {
  struct Use {
    double size = 0;
    double blocks = 0;
    double values = 0;
    double doubtful = 0;
    bool packed = false;
  };
  std::map<FileId, Use> uses;
  for (const Run& run : inputs) {
    for (const Slice& slice : run.slices) {
      ForEachUse(slice, [&](const DataFile& file, UseKind kind, double bytes) {
        Use& use = uses[file.id()];
        use.size = static_cast<double>(file.size());
        (kind == UseKind::kBlocks ? use.blocks : use.values) += bytes;
      });
      // A slice's share of a link is a guess, which is far off if keys came in order. So its values
      // stay where they are, and the output tells exactly how much of each file it uses.
      const FileSummary& summary = slice.file->summary();
      uses[slice.file->data()->id()].packed |= summary.size < slice.file->data()->size();
      for (const FileSummary::Link& link : summary.links) {
        uses[link.file].doubtful += (1 - ShareOf(slice)) * static_cast<double>(link.bytes);
      }
    }
  }
  std::set<FileId> linkable;
  for (const auto& [id, use] : uses) {
    const bool mostly_used = 4 * (live_bytes_.at(id) + use.doubtful - use.blocks) >= 3 * use.size;
    if (mostly_used && !use.packed && use.values + use.doubtful >= static_cast<double>(least_bytes))
      linkable.insert(id);
  }
  return linkable;
}

double FileUsage::DeadShare(const DataFile& file, double used) const {
  const double live = live_bytes_.at(file.id());
  return live > 0 ? std::max(0.0, static_cast<double>(file.size()) - live) * used / live : 0;
}

}  // namespace widetable::internal
