#include "storage/file/format.h"

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "common/base/coding.h"
#include "gtest/gtest.h"

namespace widetable::internal {
namespace {

// What a reader that knows only tag 1, with a body of one byte, makes of these tags and bodies.
absl::StatusCode Read(std::initializer_list<std::pair<int, const char*>> fields) {
  std::string bytes;
  for (const auto& [tag, body] : fields) AppendField(bytes, tag, body);
  const auto read = [](uint64_t tag, ByteReader& body) {
    if (tag == 1) body.Bytes(1);
    return tag == 1;
  };
  return ReadFields("file", bytes, read).code();
}

TEST(FieldsTest, TellsDamageFromWhatALaterVersionWrote) {
  EXPECT_EQ(Read({{1, "a"}, {2, "optional"}}), absl::StatusCode::kOk);
  EXPECT_EQ(Read({{1, "a"}, {3, "required"}}), absl::StatusCode::kFailedPrecondition);
  EXPECT_EQ(Read({{1, "longer"}, {2, "optional"}}), absl::StatusCode::kDataLoss);
  EXPECT_EQ(Read({{1, "longer"}, {3, "required"}}), absl::StatusCode::kFailedPrecondition);
}

}  // namespace
}  // namespace widetable::internal
