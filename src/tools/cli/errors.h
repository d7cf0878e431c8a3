// The program stands on the public API alone, so it has its own means of passing errors on.

#ifndef WIDETABLE_TOOLS_CLI_ERRORS_H_
#define WIDETABLE_TOOLS_CLI_ERRORS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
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

// The same for an error of the library, in other words. It keeps the mark of IsOutcomeUnknown.
inline absl::Status FailureFrom(const absl::Status& cause, absl::string_view message) {
  absl::Status failure = absl::AbortedError(message);
  cause.ForEachPayload(
      [&](absl::string_view url, const absl::Cord& payload) { failure.SetPayload(url, payload); });
  return failure;
}

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_ERRORS_H_
