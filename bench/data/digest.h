#ifndef WIDETABLE_BENCH_DATA_DIGEST_H_
#define WIDETABLE_BENCH_DATA_DIGEST_H_

#include <xxhash.h>

#include <bit>
#include <cstdint>
#include <string_view>

#include "widetable/timestamp.h"

namespace widetable::bench {

// Consumes what reads return. A thorough digest is a checksum of every byte of every key, family,
// qualifier, timestamp and value, in order. A glance, for timed loops, costs next to nothing: it
// takes the sizes, the timestamp and a byte of each value.
class Digest {
 public:
  enum class Depth : std::uint8_t { kThorough, kGlance };

  explicit Digest(Depth depth = Depth::kThorough) : depth_(depth) {}

  void AddRow(std::string_view key) { Absorb(depth_ == Depth::kGlance ? key.size() : Hash(key)); }

  void AddCell(std::string_view family, std::string_view qualifier, Timestamp timestamp,
               std::string_view value) {
    const auto time = static_cast<std::uint64_t>(timestamp.time_since_epoch().count());
    ++cells_;
    if (depth_ == Depth::kGlance) {
      state_ += family.size() + qualifier.size() + time + (value.empty() ? 0 : value.back());
    } else {
      Absorb(Hash(family) + std::rotl(Hash(qualifier), 17) + std::rotl(Hash(value), 37) + time);
    }
  }

  void Append(const Digest& other) {
    Absorb(other.state_);
    cells_ += other.cells_;
  }

  std::uint64_t checksum() const { return state_; }
  std::uint64_t cells() const { return cells_; }

 private:
  static constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;

  static std::uint64_t Hash(std::string_view field) {
    return XXH3_64bits(field.data(), field.size());
  }

  void Absorb(std::uint64_t word) { state_ = (std::rotl(state_, 23) ^ word) * kOdd; }

  Depth depth_;
  std::uint64_t state_ = 1;
  std::uint64_t cells_ = 0;
};

}  // namespace widetable::bench

#endif  // WIDETABLE_BENCH_DATA_DIGEST_H_
