#ifndef WIDETABLE_COMMON_MODEL_VALUE_MEMORY_H_
#define WIDETABLE_COMMON_MODEL_VALUE_MEMORY_H_

#include <cstddef>

#include "absl/status/status.h"

namespace widetable::internal {

// Lets the owner of many scans bound the memory that their large values take. A scan asks before it
// allocates, because a value's size is not known until the scan comes to it.
class ValueMemory {
 public:
  // A scan does not ask for smaller values.
  static constexpr size_t kLargeBytes = size_t{64} << 10;

  // Waits until the scan may hold its copies of a value of this size. The scan reuses its buffers
  // within a row, so only the largest request counts. An error ends the scan.
  virtual absl::Status Reserve(size_t value_bytes) = 0;
  // The scan is between rows, and has freed those buffers.
  virtual void Release() = 0;

 protected:
  ~ValueMemory() = default;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_VALUE_MEMORY_H_
