#ifndef WIDETABLE_STORAGE_COMPACTION_FILE_USAGE_H_
#define WIDETABLE_STORAGE_COMPACTION_FILE_USAGE_H_

#include <cstdint>
#include <set>
#include <span>
#include <unordered_map>

#include "storage/version/view.h"

namespace widetable::internal {

// How much of each data file the tablets of a view still use. The figures are estimates, since a
// slice is taken to have its share of everything in its sorted file.
class FileUsage {
 public:
  explicit FileUsage(const View& view);

  // A file's unused bytes are divided among the runs that keep it, in proportion to what they use.
  struct DeadBytes {
    uint64_t own = 0;     // In the data files of its slices.
    uint64_t linked = 0;  // In those that only hold large values for it.
  };
  DeadBytes DeadBytesOf(const Run& run) const;

  // Whether the run's data files may hold rows that no tablet uses any more.
  bool KeepsDeadRows(const Run& run) const;
  // Whether the slice's data file holds a sorted file that no tablet uses.
  bool SharesFileWithUnused(const Slice& slice) const;

  // The data files whose large values a compaction of `inputs` should leave where they are: those
  // of which three quarters would stay in use, and in which the inputs have at least `least_bytes`.
  // A file of several sorted files is never among them, or it would keep other tables' dead rows.
  std::set<FileId> Linkable(std::span<const Run> inputs, uint64_t least_bytes) const;

 private:
  double DeadShare(const DataFile& file, double used) const;

  // Not an absl::flat_hash_map, which is left broken if it fails to grow.
  std::unordered_map<FileId, double> live_bytes_;
  std::unordered_map<FileId, uint64_t> sorted_bytes_;  // Of the sorted files that are in use.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_FILE_USAGE_H_
