// The bytes of a HyperLogLog++ sketch: ZetaSketch's AggregatorStateProto, coded by hand because the
// library does not link protobuf. docs/file-formats.md gives the fields.
#ifndef WIDETABLE_COMMON_MODEL_HLL_STATE_H_
#define WIDETABLE_COMMON_MODEL_HLL_STATE_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace widetable::internal {

// The position of the first 1 in `hash` after its `index_bits` highest bits, counted from 1. If
// there is none, it is the position after the last.
inline int RankOf(uint64_t hash, int index_bits) {
  return std::min(std::countl_zero(hash << index_bits), 64 - index_bits) + 1;
}

inline int HighestRank(int index_bits) { return RankOf(0, index_bits); }

// A hash that has this index and this rank. Giving it to a sketch of any lower precision has the
// same effect as giving it the real hash, which is how precision is reduced.
inline uint64_t HashWith(uint64_t index, int index_bits, int rank) {
  return index << (64 - index_bits) | uint64_t{1} << (64 - index_bits) >> rank;
}

// How many of a hash's highest bits choose a register, and how many a sparse entry keeps.
//
// A sparse entry is those `sparse` bits, if they tell the register's rank. If they do not, because
// all after the first `normal` are 0, it is a flag, the register's index, and six bits with the
// rank after the `sparse` bits. The flag makes such entries sort last.
struct HllPrecision {
  static constexpr int kRankBits = 6;

  int normal = 15;
  int sparse = 20;  // At least `normal`, or 0 in a sketch that is never sparse.

  uint32_t flag() const { return uint32_t{1} << std::max(sparse, normal + kRankBits); }

  uint32_t EntryOf(uint64_t hash) const {
    const auto kept = static_cast<uint32_t>(hash >> (64 - sparse));
    if (RankOf(hash, normal) <= sparse - normal) return kept;
    return flag() | kept >> (sparse - normal) << kRankBits | RankOf(hash, sparse);
  }
  // A hash whose entry this is.
  uint64_t HashOf(uint32_t entry) const {
    if (entry < flag()) return uint64_t{entry} << (64 - sparse);
    return HashWith((entry - flag()) >> kRankBits << (sparse - normal), sparse,
                    static_cast<int>(entry % (1U << kRankBits)));
  }

  friend bool operator==(const HllPrecision&, const HllPrecision&) = default;
};

// A view of a sketch's fields.
struct HllState {
  HllPrecision precision = {};
  // The highest rank that each register has seen. Empty if the sketch is sparse, and it may be if
  // the sketch has had no input.
  std::string_view registers = {};
  // The sparse entries in order, each as a varint of its difference from the one before.
  std::string_view entries = {};
  uint64_t entry_count = 0;

  bool sparse() const { return registers.empty() && precision.sparse != 0; }
};

// Checks every register and entry, so the result can be used without further checks. Any other
// bytes, and a sketch of anything but 64-bit integers, are InvalidArgument.
absl::StatusOr<HllState> ParseHllState(std::string_view bytes);

// `inputs` goes in the field for the number of inputs, which ParseHllState ignores.
void AppendHllState(std::string& out, const HllState& state, uint64_t inputs);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_HLL_STATE_H_
