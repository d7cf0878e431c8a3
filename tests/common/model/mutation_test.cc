#include "widetable/mutation.h"

#include <string>

#include "gtest/gtest.h"

namespace widetable {
namespace {

TEST(MutationBuilderTest, TakesViewsOfItsOwnOperations) {
  const std::string value(100, 'v');
  Mutation mutation = Mutation().Set("family", "qualifier", value);
  for (int i = 0; i < 100; ++i) {
    const RowOperation first = mutation.operations().front();
    mutation.Set(first.family, first.qualifier, first.value);
  }
  ASSERT_EQ(mutation.operations().size(), 101);
  for (const RowOperation& operation : mutation.operations()) {
    ASSERT_EQ(operation.family, "family");
    ASSERT_EQ(operation.value, value);
  }
}

}  // namespace
}  // namespace widetable
