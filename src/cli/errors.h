// The program stands on the public API alone, so it has its own means of passing errors on.

#ifndef WIDETABLE_CLI_ERRORS_H_
#define WIDETABLE_CLI_ERRORS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"

namespace widetable::cli {

#define WT_CLI_JOIN_EXPANDED(a, b) a##b
#define WT_CLI_JOIN(a, b) WT_CLI_JOIN_EXPANDED(a, b)

#define WT_CLI_CHECK(...)                                                    \
  do {                                                                       \
    if (absl::Status failure = (__VA_ARGS__); !failure.ok()) return failure; \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define WT_CLI_ASSIGN_AS(name, target, ...)        \
  auto name = (__VA_ARGS__);                       \
  if (!name.ok()) return std::move(name).status(); \
  target = *std::move(name)
// NOLINTEND(bugprone-macro-parentheses)
#define WT_CLI_ASSIGN(target, ...) \
  WT_CLI_ASSIGN_AS(WT_CLI_JOIN(result, __COUNTER__), target, __VA_ARGS__)

// Ends the program with status 2, as does any InvalidArgument from the library.
template <class... Args>
absl::Status BadUsage(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::InvalidArgumentError(absl::StrFormat(format, args...));
}

// Ends the program with status 1, as does every other error.
template <class... Args>
absl::Status Failure(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::AbortedError(absl::StrFormat(format, args...));
}

}  // namespace widetable::cli

#endif  // WIDETABLE_CLI_ERRORS_H_
