// Checks of the library's own invariants. They are for our mistakes: bad input and damaged files
// get errors of their own.
//
//   WT_ASSERT   Ends the process, but is compiled only with WIDETABLE_ASSERTIONS, which the dev and
//               sanitizer builds turn on. It may be as costly as it needs to be.
//   WT_ENSURE   Is in every build, and returns an Internal error from the function. It is for cheap
//               checks that stand between a mistake and the disk.

#ifndef WIDETABLE_COMMON_BASE_ASSERT_H_
#define WIDETABLE_COMMON_BASE_ASSERT_H_

#include "absl/status/status.h"

#ifdef WIDETABLE_ASSERTIONS
#define WT_ASSERT(...) \
  ((__VA_ARGS__) ? void() : ::widetable::internal::FailAssertion(#__VA_ARGS__, __FILE__, __LINE__))
#else
// The condition is still compiled, so that it cannot rot.
#define WT_ASSERT(...) (true ? void() : void(__VA_ARGS__))
#endif

#define WT_ENSURE(...)                                             \
  do {                                                             \
    if (!(__VA_ARGS__)) [[unlikely]]                               \
      return ::widetable::internal::BrokenInvariant(#__VA_ARGS__); \
  } while (false)

namespace widetable::internal {

// Says what was expected on standard error, and ends the process.
[[noreturn]] void FailAssertion(const char* condition, const char* file, int line);

// The Internal error of WT_ENSURE.
absl::Status BrokenInvariant(const char* condition);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_ASSERT_H_
