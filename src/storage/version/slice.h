#ifndef WIDETABLE_STORAGE_VERSION_SLICE_H_
#define WIDETABLE_STORAGE_VERSION_SLICE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/model/key_range.h"
#include "storage/sstable/sorted_file.h"

namespace widetable::internal {

// The rows of a file in [start, end). Unless Run::loose, the bounds are tight: there is a row at
// `start`, and `end` is the successor of one.
struct Slice {
  std::shared_ptr<const SortedFile> file = nullptr;
  std::string start = {};
  std::string end = {};
  uint64_t bytes = 0;  // Its share of the file's total bytes, which include linked values.

  KeyRange range() const { return {start, end}; }
};

// The part of `slice` in `range`, if it has rows there. It reads a few blocks.
absl::StatusOr<std::optional<Slice>> Clip(const Slice& slice, const KeyRange& range);

// A point in the key space for estimating sizes: a key, and the number of bytes between the
// previous mark and that key.
struct Mark {
  std::string key = {};
  uint64_t bytes = 0;
  bool is_row = true;
};

// Adds marks that divide all of the slice's bytes, about `resolution` bytes apart where its index
// allows. They come in no order.
absl::Status AddMarks(const Slice& slice, uint64_t resolution, std::vector<Mark>& marks);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_SLICE_H_
