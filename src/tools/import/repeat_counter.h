#ifndef WIDETABLE_TOOLS_IMPORT_REPEAT_COUNTER_H_
#define WIDETABLE_TOOLS_IMPORT_REPEAT_COUNTER_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace widetable::internal {

// Counts the keys that repeat an earlier one, in bounded memory, by an external sort of their
// 128-bit hashes. Asking the table instead would cost a read a line, could not tell this file's
// rows from older ones, and would not work in a dry run.
class RepeatCounter {
 public:
  // It goes to a temporary file when it has more than `keys_in_memory` keys.
  explicit RepeatCounter(std::size_t keys_in_memory = std::size_t{1} << 19);

  absl::Status Add(std::string_view key);

  absl::StatusOr<std::uint64_t> Count() &&;

 private:
  struct Hash {
    std::uint64_t high = 0;
    std::uint64_t low = 0;

    friend auto operator<=>(const Hash&, const Hash&) = default;
  };
  // Distinct hashes in ascending order, as positions in the file, counted in hashes.
  struct Run {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  void SortAndDropRepeats();
  absl::Status Spill();
  absl::StatusOr<std::uint64_t> CountDistinctInRuns();

  std::size_t keys_in_memory_;
  std::uint64_t added_ = 0;
  std::vector<Hash> hashes_;
  std::fstream file_;
  std::vector<Run> runs_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_REPEAT_COUNTER_H_
