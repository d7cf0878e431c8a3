// Copies of an error absl::Status share a reference count, which a packaged abseil lowers in code
// that ThreadSanitizer cannot see. It then takes the last owner's delete for a race with the other
// owners' reads. This definition takes the place of abseil's in the tsan preset, so that the false
// reports go and no suppression can hide a true one.
#include "absl/status/status.h"

#include <atomic>
#include <cstdint>

#if ABSL_LTS_RELEASE_VERSION == 20220623

void absl::Status::UnrefNonInlined(std::uintptr_t rep) {
  auto* const shared = RepToPointer(rep);
  const bool was_last_owner = shared->ref.fetch_sub(1, std::memory_order_acq_rel) == 1;
  if (was_last_owner) delete shared;
}

#endif
