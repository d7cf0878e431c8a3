#ifndef WIDETABLE_TOOLS_IMPORT_REPEAT_COUNTER_H_
#define WIDETABLE_TOOLS_IMPORT_REPEAT_COUNTER_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/spool.h"
#include "tools/import/record.h"

namespace widetable::internal {

struct Repeats {
  // Lines whose key an earlier line had.
  std::uint64_t keys = 0;
  // Cells that a later line with the same key and time gave another value.
  std::uint64_t values_lost = 0;
  // The first line that did so, and the line whose value it replaced.
  std::uint64_t replacing_line = 0;
  std::uint64_t replaced_line = 0;
};

// Counts repeats in bounded memory, by an external sort of the keys' 128-bit hashes and the times.
// Hashes of each line's cells wait in a spool, and are read only if its key and time come twice.
// Asking the table instead would cost a read a line, could not tell this file's rows from older
// ones, and would not work in a dry run.
class RepeatCounter {
 public:
  // It goes to temporary files beyond this many lines, and sooner if they have times.
  explicit RepeatCounter(std::size_t lines_in_memory = std::size_t{1} << 19);

  // For a line that replaces no cell.
  absl::Status Add(std::string_view key);
  // For a line whose cells, of which it has some, all have the same family and timestamp.
  absl::Status AddTimed(const Record& record, std::uint64_t line);

  absl::StatusOr<Repeats> Count() &&;

 private:
  struct Entry {
    static constexpr std::int64_t kUntimed = -1;

    std::uint64_t key_high = 0;
    std::uint64_t key_low = 0;
    std::int64_t time = kUntimed;
    // In `cells_`, so it also gives the order of the lines.
    std::uint64_t offset = 0;

    friend auto operator<=>(const Entry&, const Entry&) = default;
  };
  // Entries in ascending order, as positions in `sorted_`, counted in entries.
  struct Run {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };
  struct Version {
    std::uint32_t value_hash = 0;
    std::uint64_t line = 0;
  };

  absl::Status AddEntry(std::string_view key, std::int64_t time);
  void Sort();
  absl::Status Spill();
  absl::Status VisitRuns();
  // Is given all entries in ascending order.
  absl::Status Visit(const Entry& entry);
  // Writes the cells of the entry's line over `versions_`, as the table does.
  absl::Status Overlay(const Entry& entry);

  std::size_t lines_in_memory_;
  std::vector<Entry> entries_;
  Spool sorted_{0};
  std::vector<Run> runs_;
  Spool cells_;
  // One line's part of `cells_`.
  std::vector<std::byte> line_bytes_;
  // The hashes of qualifiers that were last written or read, and where they lie in `cells_`.
  std::vector<std::uint64_t> qualifiers_;
  std::uint64_t qualifiers_offset_ = 0;

  Repeats repeats_;
  std::optional<Entry> previous_;
  // By the hash of the qualifier. Empty until a second line has the key and time of `previous_`.
  std::unordered_map<std::uint64_t, Version> versions_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_REPEAT_COUNTER_H_
