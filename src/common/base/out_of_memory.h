// A failed allocation throws std::bad_alloc, which must neither reach the library's caller nor end
// a background thread. It becomes a status at those two borders, and wherever shared state is half
// changed and has to be put right. Destructors never allocate.
#ifndef WIDETABLE_COMMON_BASE_OUT_OF_MEMORY_H_
#define WIDETABLE_COMMON_BASE_OUT_OF_MEMORY_H_

#include <new>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"

namespace widetable::internal {

// The ResourceExhausted for a failed allocation. It is made in advance, so this does not allocate.
absl::Status OutOfMemory() noexcept;

// The same, for a write that may have taken effect before the allocation failed.
absl::Status OutOfMemoryWithOutcomeUnknown() noexcept;

// As OutcomeUnknown, for where nothing may throw.
absl::Status WithOutcomeUnknown(const absl::Status& cause) noexcept;

// Returns what `work` returns, which is a Status or a StatusOr, or else OutOfMemory() if it throws
// std::bad_alloc. `work` runs at once, so it may say that it needs a lock which the caller holds.
template <class Work>
ABSL_NO_THREAD_SAFETY_ANALYSIS auto CatchOutOfMemory(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return OutOfMemory();
  }
}

// For work that may be left undone, such as reporting an event or taking a sample.
template <class Work>
ABSL_NO_THREAD_SAFETY_ANALYSIS void IgnoreOutOfMemory(Work work) {
  try {
    work();
  } catch (const std::bad_alloc&) {
    return;
  }
}

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_OUT_OF_MEMORY_H_
