// Finds two records that would be written to the same place, so that one would be lost.
#ifndef WIDETABLE_FEATURES_ARROW_REPEAT_CHECK_H_
#define WIDETABLE_FEATURES_ARROW_REPEAT_CHECK_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "common/base/spool.h"

namespace widetable::internal {

// It keeps hashes, divided into parts by their first bits. A part that is full goes to a temporary
// file, and Finish looks at one part at a time. So it needs 32 MiB, and then 1/8 byte per record.
class RepeatCheck {
 public:
  explicit RepeatCheck(std::size_t entries_per_chunk = 4096) : chunk_entries_(entries_per_chunk) {}

  absl::Status Add(std::uint64_t record, std::string_view place, std::string_view contents);
  // InvalidArgument, naming two records, if they have the same place and different contents.
  absl::Status Finish();

 private:
  struct Entry {
    // 128 bits, so that different places never look alike.
    std::array<std::uint64_t, 2> place;
    std::uint64_t record;
    std::uint64_t contents;
  };
  struct Part {
    std::vector<Entry> entries;
    std::vector<std::uint64_t> chunks;  // Their offsets in the file.
  };

  absl::Status Spill(Part& part);
  absl::Status ReadBack(Part& part);

  const std::size_t chunk_entries_;
  std::array<Part, 256> parts_;
  Spool file_{0};
};

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_ARROW_REPEAT_CHECK_H_
