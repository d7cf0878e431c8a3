#include "common/base/assert.h"

#include <cstdio>
#include <cstdlib>

#include "common/base/sprintf.h"

namespace widetable::internal {

void FailAssertion(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: widetable expected %s\n", file, line, condition);
  std::abort();
}

absl::Status BrokenInvariant(const char* condition, const char* function) {
  return absl::InternalError(
      Sprintf("widetable has a bug: %s expected %s. Please report it", function, condition));
}

}  // namespace widetable::internal
