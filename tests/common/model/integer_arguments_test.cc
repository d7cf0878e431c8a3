// Where the API takes an integer, a floating-point argument must not compile.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>

#include "gtest/gtest.h"
#include "widetable/widetable.h"

namespace widetable::test {
namespace {

// How many of the calls compile with an argument of this type.
template <class T>
constexpr int CallsThatTake() {
  const bool compiles[] = {
      requires(const T& n, Mutation mutation) { mutation.AddToCell("f", "q", n, Timestamp()); },
      requires(const T& n) { Mutation().AddToCell("f", "q", n, Timestamp()); },
      requires(const T& n, RowUpdate update) { update.Increment("f", "q", n); },
      requires(const T& n) { RowUpdate().Increment("f", "q", n); },
      requires(const T& n, const Table& table) { table.Increment("k", "f", "q", n); },
      requires(const T& n, Table table) { table.Increment("k", "f", "q", n, {.sync = true}); },
      requires(const T& n) { EncodeInt64(n); },
      requires(const T& n) { Filter::Latest(n); },
      requires(const T& n) { Filter::CellsPerRowLimit(n); },
      requires(const T& n) { Filter::CellsPerRowOffset(n); },
      requires(const T& n) { GcRule::MaxVersions(n); },
  };
  int count = 0;
  for (const bool each : compiles) count += each ? 1 : 0;
  return count;
}

constexpr int kIntegerCalls = 11;

enum PlainNumber : std::uint8_t { kPlainSeven = 7 };

template <class... Types>
constexpr bool kAllAreRefused =
    ((CallsThatTake<Types>() == 0 && !std::is_constructible_v<KeyValue, Types>) && ...);
template <class... Types>
constexpr bool kAllAreTaken = ((CallsThatTake<Types>() == kIntegerCalls) && ...);

static_assert(kAllAreRefused<float, double, long double>);
static_assert(kAllAreRefused<std::atomic<double>, std::reference_wrapper<double>>);
static_assert(kAllAreTaken<bool, char, std::int8_t, std::uint16_t, int, unsigned, std::int64_t>);
static_assert(kAllAreTaken<std::uint64_t, std::size_t, decltype(1LL), PlainNumber>);
static_assert(kAllAreTaken<std::atomic<int>, std::integral_constant<int, 3>>);
static_assert(std::is_convertible_v<int, KeyValue>);

TEST(IntegerArgumentsTest, KeepTheirValues) {
  const struct {
    int bits : 4;
  } field = {.bits = -3};
  const RowUpdate update = RowUpdate().Increment("f", "q", field.bits);
  EXPECT_EQ(update.operations().front().value, EncodeInt64(-3));
  EXPECT_EQ(EncodeInt64(kPlainSeven), EncodeInt64(7));
}

}  // namespace
}  // namespace widetable::test
