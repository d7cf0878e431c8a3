// Regular expressions over bytes, with the same answers from every release of RE2.
#ifndef WIDETABLE_COMMON_MODEL_BYTE_REGEX_H_
#define WIDETABLE_COMMON_MODEL_BYTE_REGEX_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace widetable::internal {

// Compiles `pattern` for RE2::FullMatch. Each byte is one character, and (?i) folds only the ASCII
// letters. InvalidArgument if it is not an RE2 pattern.
absl::StatusOr<std::shared_ptr<const re2::RE2>> CompileByteRegex(std::string_view pattern);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_BYTE_REGEX_H_
