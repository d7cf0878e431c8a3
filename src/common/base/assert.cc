#include "common/base/assert.h"

#include <cstdio>
#include <cstdlib>

#include "common/base/sprintf.h"

namespace widetable::internal {

void FailAssertion(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: widetable expected %s\n", file, line, condition);
  std::abort();
}

absl::Status BrokenInvariant(const char* condition) {
  return absl::InternalError(
      Sprintf("widetable has a bug: it expected %s. Please report that", condition));
}

}  // namespace widetable::internal
