#include "support/model_sketch.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace widetable::test {
namespace {

using SparseEntries = std::set<std::uint64_t>;

std::uint64_t Fingerprint(std::uint64_t input) {
  constexpr std::uint64_t kMultiplier = 0xc6a4a7935bd1e995;
  const auto mix = [](std::uint64_t bits) { return bits ^ (bits >> 47); };
  std::uint64_t murmur = 0xec9b9ee68cf8f8dd ^ (8 * kMultiplier);
  murmur = (murmur ^ (mix(input * kMultiplier) * kMultiplier)) * kMultiplier;
  murmur = mix(mix(murmur) * kMultiplier) + 0xa5b85c5e198ed849;
  return mix((murmur ^ mix((murmur ^ input) * kMultiplier)) * kMultiplier) * kMultiplier;
}

// One more than the number of zeros that follow the highest `skipped` bits.
int RankAfter(std::uint64_t hash, int skipped) {
  int rank = 1;
  for (int bit = 63 - skipped; bit >= 0 && (hash >> bit) % 2 == 0; --bit) ++rank;
  return rank;
}

std::string ProtoVarint(std::uint64_t number) {
  if (number < 128) return {static_cast<char>(number)};
  return static_cast<char>(128 + number % 128) + ProtoVarint(number / 128);
}

std::uint64_t TakeProtoVarint(std::string_view& bytes) {
  const auto byte = static_cast<std::uint8_t>(bytes.at(0));
  bytes.remove_prefix(1);
  return byte < 128 ? byte : byte - 128 + 128 * TakeProtoVarint(bytes);
}

std::string ProtoNumber(int field, std::uint64_t number) {
  return ProtoVarint(8 * field) + ProtoVarint(number);
}

std::string ProtoBytes(int field, const std::string& bytes) {
  return ProtoVarint(8 * field + 2) + ProtoVarint(bytes.size()) + bytes;
}

std::string PrecisionFields(SketchShape shape) {
  return ProtoNumber(3, shape.precision) +
         (shape.sparse_precision > 0 ? ProtoNumber(4, shape.sparse_precision) : "");
}

std::string AggregatorOf(const std::string& fields, std::size_t in_use, SketchShape shape) {
  return ProtoNumber(1, 112) + ProtoNumber(2, in_use) + ProtoNumber(3, 2) +
         ProtoNumber(4, shape.value_type) + ProtoBytes(112, fields);
}

std::uint64_t RankFlag(SketchShape shape) {
  return std::uint64_t{1} << std::max(shape.sparse_precision, shape.precision + 6);
}

std::string SparseSketch(const SparseEntries& entries, SketchShape shape) {
  std::string data;
  std::size_t count = 0;
  std::uint64_t previous = 0;
  for (const std::uint64_t entry : entries) {
    const auto next = entries.upper_bound(entry);
    if (entry >= RankFlag(shape) && next != entries.end() && *next / 64 == entry / 64) continue;
    data += ProtoVarint(entry - previous);
    previous = entry;
    ++count;
  }
  const std::string size = count > 0 ? ProtoNumber(2, count) : "";
  return AggregatorOf(size + PrecisionFields(shape) + ProtoBytes(6, data), count, shape);
}

}  // namespace

std::string SketchOf(const std::vector<std::int64_t>& inputs, SketchShape shape) {
  std::string registers(std::size_t{1} << shape.precision, '\0');
  std::size_t in_use = 0;
  for (const std::int64_t input : inputs) {
    const std::uint64_t hash = Fingerprint(input);
    char& rank = registers[hash >> (64 - shape.precision)];
    in_use += rank == 0 ? 1 : 0;
    rank = std::max(rank, static_cast<char>(RankAfter(hash, shape.precision)));
  }
  if (shape.normal || shape.sparse_precision == 0 || 16 * in_use > 7 * registers.size()) {
    const bool has_data = in_use > 0 || shape.sparse_precision > 0;
    return AggregatorOf(PrecisionFields(shape) + (has_data ? ProtoBytes(5, registers) : ""), in_use,
                        shape);
  }

  SparseEntries entries;
  for (const std::int64_t input : inputs) {
    const std::uint64_t hash = Fingerprint(input);
    const std::uint64_t index = hash >> (64 - shape.precision);
    const std::uint64_t sparse_index = hash >> (64 - shape.sparse_precision);
    entries.insert(sparse_index != index << (shape.sparse_precision - shape.precision)
                       ? sparse_index
                       : RankFlag(shape) + 64 * index + RankAfter(hash, shape.sparse_precision));
  }
  return SparseSketch(entries, shape);
}

std::vector<std::int64_t> InputsFrom(std::int64_t first, std::int64_t end) {
  std::vector<std::int64_t> inputs(end - first);
  std::iota(inputs.begin(), inputs.end(), first);
  return inputs;
}

std::string UniteSketches(std::string_view a, std::string_view b) {
  SparseEntries entries;
  for (std::string_view bytes : {a, b}) {
    // Up to the entries, each tag is followed by one varint, which is a number or a length.
    for (std::uint64_t tag = 0; tag != 8 * 6 + 2; TakeProtoVarint(bytes))
      tag = TakeProtoVarint(bytes);
    for (std::uint64_t entry = 0; !bytes.empty();) entries.insert(entry += TakeProtoVarint(bytes));
  }
  return SparseSketch(entries, {});
}

}  // namespace widetable::test
