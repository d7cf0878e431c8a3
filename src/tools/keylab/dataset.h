// A file's lines in memory, with the key that each design gives them.
#ifndef WIDETABLE_TOOLS_KEYLAB_DATASET_H_
#define WIDETABLE_TOOLS_KEYLAB_DATASET_H_

#include <cstddef>
#include <cstdint>
#include <istream>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/keylab/experiment.h"
#include "widetable/keylab.h"
#include "widetable/mutation.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// A good line's place in the order of arrival, from 0.
using Line = std::uint32_t;

// The lines that have each combination of values in a query's fields.
using Groups = std::map<std::vector<std::string>, std::vector<Line>>;

// The keys of one design.
struct LineKeys {
  // The last line that has `key`.
  std::optional<Line> Find(std::string_view key) const;

  std::vector<std::string> of_line;
  // By key, and then by arrival.
  std::vector<Line> sorted;
};

struct Dataset {
  // It has at least one line.
  static absl::StatusOr<Dataset> Read(std::istream& input, const KeyLabOptions& options,
                                      const Experiment& experiment);

  std::size_t size() const { return mutations.size(); }

  // Writes the lines [first, end) under the keys of a design.
  absl::Status Write(const Table& table, std::size_t design, std::size_t first,
                     std::size_t end) const;

  // For each line. There are no times without a time field.
  std::vector<Mutation> mutations;
  std::vector<Timestamp> times;
  // For each design, and for each query.
  std::vector<LineKeys> keys;
  std::vector<Groups> groups;

  std::uint64_t lines_rejected = 0;
  bool truncated = false;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_KEYLAB_DATASET_H_
