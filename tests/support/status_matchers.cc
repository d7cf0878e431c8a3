#include "support/status_matchers.h"

#include <stdexcept>
#include <string>

#include "absl/strings/str_format.h"

namespace widetable::test {

testing::AssertionResult HasCode(const absl::Status& status, absl::StatusCode code,
                                 std::string_view text) {
  if (status.code() == code && std::string(status.message()).find(text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  testing::AssertionResult failure = testing::AssertionFailure();
  failure << "got " << status.ToString() << "; wanted " << absl::StatusCodeToString(code);
  if (!text.empty()) failure << " with \"" << text << '"';
  return failure;
}

void Must(const absl::Status& status, std::source_location where) {
  if (status.ok()) return;
  throw std::runtime_error(
      absl::StrFormat("%s:%d: %s", where.file_name(), where.line(), status.ToString()));
}

}  // namespace widetable::test
