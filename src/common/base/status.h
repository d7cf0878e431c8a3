// Making and passing on errors.
#ifndef WIDETABLE_COMMON_BASE_STATUS_H_
#define WIDETABLE_COMMON_BASE_STATUS_H_

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "common/base/sprintf.h"
#include "widetable/status.h"

#define WT_JOIN_EXPANDED(a, b) a##b
#define WT_JOIN(a, b) WT_JOIN_EXPANDED(a, b)

#define WT_RETURN_IF_ERROR_AS(name, ...)                            \
  do {                                                              \
    if (absl::Status name = (__VA_ARGS__); !name.ok()) [[unlikely]] \
      return name;                                                  \
  } while (false)
#define WT_RETURN_IF_ERROR(...) WT_RETURN_IF_ERROR_AS(WT_JOIN(status, __COUNTER__), __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define WT_ASSIGN_OR_RETURN_AS(name, target, ...) \
  auto name = (__VA_ARGS__);                      \
  if (!name.ok()) [[unlikely]]                    \
    return std::move(name).status();              \
  target = *std::move(name)
// NOLINTEND(bugprone-macro-parentheses)
#define WT_ASSIGN_OR_RETURN(target, ...) \
  WT_ASSIGN_OR_RETURN_AS(WT_JOIN(result, __COUNTER__), target, __VA_ARGS__)

namespace widetable::internal {

template <class... Args>
absl::Status InvalidArgument(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::InvalidArgumentError(Sprintf(format, args...));
}

template <class... Args>
absl::Status NotFound(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::NotFoundError(Sprintf(format, args...));
}

template <class... Args>
absl::Status AlreadyExists(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::AlreadyExistsError(Sprintf(format, args...));
}

template <class... Args>
absl::Status FailedPrecondition(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::FailedPreconditionError(Sprintf(format, args...));
}

// Any bytes as a short, printable, quoted text, for a message.
std::string Quote(std::string_view bytes);
// The same, never shortened.
std::string QuotePath(std::string_view path);

// The DataLoss for a fault in the file at `path`.
absl::Status Damaged(std::string_view path, std::string_view fault);

// The FailedPrecondition for a call on a closed database.
absl::Status DatabaseClosed();

// The Cancelled for a reader whose stop token has had a request.
absl::Status ReaderStopped();

// `cause`, with `context` ahead of its message. The code and the payloads are kept.
absl::Status Explain(std::string_view context, const absl::Status& cause);

// The type URL of the empty payload that marks a write which may or may not have taken effect.
// It also goes over the wire, so it never changes.
inline constexpr char kOutcomeUnknownUrl[] = "type.googleapis.com/widetable.OutcomeUnknown";

// `cause`, marked for IsOutcomeUnknown and with a message that says so. A status that is OK or has
// the mark already is returned as it is.
absl::Status OutcomeUnknown(const absl::Status& cause);

// The reverse, for a write that is known after all to have had no effect.
absl::Status WithoutOutcomeUnknown(const absl::Status& status);

// For the status of many writes: keeps the first failure in `first`, as Status::Update does, and
// marks it if the outcome of `next` is unknown.
void UpdateWithOutcome(absl::Status& first, const absl::Status& next);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_STATUS_H_
