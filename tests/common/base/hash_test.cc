#include "common/base/hash.h"

#include <gtest/gtest.h>

#include <string>

#include "support/random.h"

namespace widetable::test {
namespace {

// The two functions use different vector instructions, so this also shows that those agree.
TEST(HashTest, TwoPiecesHashAsOne) {
  Random random(1);
  for (const size_t size : {0, 3, 240, 241, 1024, 100'000}) {
    const std::string bytes = random.Bytes(size);
    for (const uint64_t seed : {uint64_t{0}, random.Bits()}) {
      EXPECT_EQ(internal::Hash(bytes.substr(0, size / 3), bytes.substr(size / 3), seed),
                internal::Hash(bytes, seed))
          << size;
    }
  }
}

}  // namespace
}  // namespace widetable::test
