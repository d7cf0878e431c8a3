// Engine settings that reach every boundary with little data, and the settings of a test run.
#ifndef WIDETABLE_TESTS_SUPPORT_ENVIRONMENTS_H_
#define WIDETABLE_TESTS_SUPPORT_ENVIRONMENTS_H_

#include <cstdint>
#include <optional>

#include "absl/base/config.h"
#include "storage/engine/environment.h"
#include "support/random.h"

namespace widetable::test {

// Whether this build is many times slower than a release, so that long tests should do less.
#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

// The number in the environment variable `name`, if it is set.
std::optional<std::uint64_t> NumberFromEnvironment(const char* name);

// Small blocks, memtables and cache, on the real file system with real threads.
internal::Environment TinyEnvironment();

// As TinyEnvironment, with each size drawn at random, down to the least that is allowed.
internal::Environment RandomTinyEnvironment(Random& random);

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_ENVIRONMENTS_H_
