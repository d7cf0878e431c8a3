// What a design does to writes.
#ifndef WIDETABLE_TOOLS_KEYLAB_REPLAY_H_
#define WIDETABLE_TOOLS_KEYLAB_REPLAY_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "tools/keylab/dataset.h"
#include "widetable/database.h"
#include "widetable/keylab.h"

namespace widetable::internal {

// The lines in order of arrival, cut into windows of equal counts.
class Windows {
 public:
  explicit Windows(std::size_t lines);

  std::size_t count() const { return count_; }
  std::size_t warm_up() const { return count_ / 4; }
  // Also the end of the window before.
  std::size_t FirstLine(std::size_t window) const { return lines_ * window / count_; }

 private:
  std::size_t lines_;
  std::size_t count_;
};

// The shares of the writes after the warm-up that went to each end of the table.
struct EdgeShares {
  double first_tablet = 0;
  double last_tablet = 0;
};

// Replays the lines into a new table, whose tablets are scaled down from `report.disk_bytes`, fills
// in the part of `report` that is about that table, and drops it.
absl::StatusOr<EdgeShares> Replay(const Database& database, const Dataset& data, std::size_t design,
                                  int nodes, DesignReport& report);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_KEYLAB_REPLAY_H_
