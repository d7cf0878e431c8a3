#include "common/base/out_of_memory.h"

#include "common/base/status.h"

namespace widetable::internal {
namespace {

struct MemoryErrors {
  absl::Status plain = absl::ResourceExhaustedError("there is not enough memory");
  absl::Status outcome_unknown = OutcomeUnknown(plain);
};

// Never destroyed, since a database may still be at work while the process exits.
const MemoryErrors& TheMemoryErrors() {
  static const MemoryErrors* const errors = new MemoryErrors;
  return *errors;
}

// Makes them when the library is loaded, before memory can have run out.
[[maybe_unused]] const MemoryErrors& memory_errors_in_advance = TheMemoryErrors();

}  // namespace

absl::Status OutOfMemory() noexcept { return TheMemoryErrors().plain; }

absl::Status OutOfMemoryWithOutcomeUnknown() noexcept { return TheMemoryErrors().outcome_unknown; }

absl::Status WithOutcomeUnknown(const absl::Status& cause) noexcept {
  try {
    return OutcomeUnknown(cause);
  } catch (const std::bad_alloc&) {
    return OutOfMemoryWithOutcomeUnknown();
  }
}

}  // namespace widetable::internal
