// Assertions on absl::Status and absl::StatusOr.
#ifndef WIDETABLE_TESTS_SUPPORT_STATUS_MATCHERS_H_
#define WIDETABLE_TESTS_SUPPORT_STATUS_MATCHERS_H_

#include <source_location>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"

namespace widetable::test {

inline const absl::Status& StatusOf(const absl::Status& status) { return status; }
template <class T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Whether `status` has `code`, and a message that holds `text`.
testing::AssertionResult HasCode(const absl::Status& status, absl::StatusCode code,
                                 std::string_view text = {});

// For steps that a test cannot go on without. An error ends the test, from any depth, by an
// exception that GoogleTest reports.
void Must(const absl::Status& status, std::source_location where = std::source_location::current());
template <class T>
T Must(absl::StatusOr<T> result, std::source_location where = std::source_location::current()) {
  Must(result.status(), where);
  return *std::move(result);
}

}  // namespace widetable::test

// Each takes a Status or a StatusOr:
//
//   ASSERT_OK(table.Apply("key", mutation));
//   EXPECT_STATUS(database.OpenTable("absent"), kNotFound);
//   EXPECT_STATUS(database.OpenTable("absent"), kNotFound, "part of the message");
#define EXPECT_STATUS(result, ...)                                            \
  EXPECT_TRUE(::widetable::test::HasCode(::widetable::test::StatusOf(result), \
                                         absl::StatusCode::__VA_ARGS__))
#define ASSERT_STATUS(result, ...)                                            \
  ASSERT_TRUE(::widetable::test::HasCode(::widetable::test::StatusOf(result), \
                                         absl::StatusCode::__VA_ARGS__))
#define EXPECT_OK(...) EXPECT_STATUS((__VA_ARGS__), kOk)
#define ASSERT_OK(...) ASSERT_STATUS((__VA_ARGS__), kOk)

#endif  // WIDETABLE_TESTS_SUPPORT_STATUS_MATCHERS_H_
