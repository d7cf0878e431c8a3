#ifndef WIDETABLE_TOOLS_IMPORT_VERSION_CLOCK_H_
#define WIDETABLE_TOOLS_IMPORT_VERSION_CLOCK_H_

#include <cstddef>
#include <string>
#include <unordered_map>

#include "widetable/timestamp.h"

namespace widetable::internal {

// Timestamps for lines that have none, in a table that counts milliseconds. There, commits share
// their time, so a line would replace an earlier one with its key. This gives it the next
// millisecond instead, which may be up to a second ahead of the system clock.
class VersionClock {
 public:
  Timestamp Next(const std::string& key);

  // Waits until every timestamp given is past, so that no cell hides a write that follows.
  void AwaitLatest() const;

 private:
  static constexpr std::size_t kMinKeysKept = 4096;

  // It never goes back.
  Timestamp now_ = {};
  Timestamp latest_ = {};
  // The last timestamp of each key, at least where that is not before `now_`.
  std::unordered_map<std::string, Timestamp> recent_;
  std::size_t prune_at_ = kMinKeysKept;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_VERSION_CLOCK_H_
