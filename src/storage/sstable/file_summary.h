#ifndef WIDETABLE_STORAGE_SSTABLE_FILE_SUMMARY_H_
#define WIDETABLE_STORAGE_SSTABLE_FILE_SUMMARY_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/coding.h"
#include "common/base/ids.h"
#include "common/model/time.h"
#include "storage/sstable/file_format.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// By the name of the family.
using NewestCells = std::map<std::string, Timestamp, std::less<>>;

// What the manifest knows of a sorted file: enough to find it, and to guess how much of it is
// garbage without opening it.
struct FileSummary {
  static constexpr size_t kQuantiles = 8;
  // What cell_bytes counts for an entry beside its qualifier and its value.
  static constexpr size_t kCellOverhead = 2;

  // Large values that it refers to in another data file.
  struct Link {
    FileId file{};
    uint64_t bytes = 0;
  };

  // The first sorted file in a data file has that file's id.
  FileId id{};
  // If it is absent, the footer of the data file has it.
  std::optional<Extent> metadata = std::nullopt;
  // What it takes of its data file, and how much of that is large values.
  uint64_t size = 0;
  uint64_t value_bytes = 0;
  std::vector<Link> links = {};  // By id.
  // Its keys, qualifiers and other values before compression, or 0 if that is not known.
  uint64_t cell_bytes = 0;
  uint64_t rows = 0;
  uint64_t cells = 0;
  uint64_t row_tombstones = 0;  // Of rows and of families.
  uint64_t cell_tombstones = 0;
  // About how many bytes of older runs those tombstones hide, if that was measured.
  std::optional<uint64_t> hidden_bytes = std::nullopt;
  // The time at which the file's first cell expires, then the times by which one eighth of its
  // bytes have expired, two eighths, and so on. Quantiles that never expire are left out.
  std::vector<Timestamp> expiries = {};
  // For each family that may have cells in the file, an upper bound on their timestamps. If this is
  // absent, the file is never dropped as wholly expired.
  std::optional<NewestCells> newest_cells = std::nullopt;

  // Its size with all its large values. Slices measure their shares of it in this.
  uint64_t total_bytes() const;
  // What `raw_bytes` of its cell_bytes take on the disk.
  double StoredBytes(uint64_t raw_bytes) const;
  // The share of its bytes that have expired before `time`, rounded down.
  double ExpiredShare(Timestamp time) const;

  void AppendTo(std::string& out) const;
  static FileSummary Read(ByteReader& in);
};

std::vector<Timestamp> ReadExpiries(ByteReader& in);

// Finds FileSummary::expiries from an even sample of the bytes.
class ExpirySampler {
 public:
  void Add(Timestamp expiry, size_t bytes);
  std::vector<Timestamp> Finish();

 private:
  Timestamp first_ = kLastTime;
  std::vector<Timestamp> samples_;
  uint64_t stride_ = 1;  // The bytes that a sample stands for.
  uint64_t unsampled_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_FILE_SUMMARY_H_
