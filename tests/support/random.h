#ifndef WIDETABLE_TESTS_SUPPORT_RANDOM_H_
#define WIDETABLE_TESTS_SUPPORT_RANDOM_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <string>

namespace widetable::test {

// Seeded choices. It avoids the standard distributions, whose results differ between libraries, so
// that a seed means the same everywhere. For the same reason, draw at most once in the arguments of
// a call: their order of evaluation differs between compilers.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t Bits() { return engine_(); }
  // In [0, bound).
  std::size_t Below(std::size_t bound) { return Bits() % bound; }
  // In [low, high].
  std::int64_t Between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(Below(high - low + 1));
  }
  bool OneIn(std::size_t times) { return Below(times) == 0; }

  template <class T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }
  // An element of a container that is not empty.
  template <class Container>
  auto& PickFrom(Container& choices) {
    return *std::next(std::begin(choices), static_cast<std::ptrdiff_t>(Below(std::size(choices))));
  }

  // The bytes of an array of floats, none of which is further from 0 than `magnitude`.
  std::string Floats(std::size_t count, float magnitude = 1) {
    constexpr std::int64_t kSteps = 1 << 30;
    std::string bytes;
    for (std::size_t i = 0; i < count; ++i) {
      const float number = static_cast<float>(Between(-kSteps, kSteps)) / kSteps * magnitude;
      bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
    }
    return bytes;
  }

  // Bytes that do not compress.
  std::string Bytes(std::size_t size) {
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(Bits());
    return bytes;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_RANDOM_H_
