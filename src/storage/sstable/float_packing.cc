#include "storage/sstable/float_packing.h"

#include <algorithm>
#include <cstdint>

#include "common/base/coding.h"

namespace widetable::internal {
namespace {

// Four floats, or their packed forms, for the compiler to keep in one vector register.
using Lanes = uint32_t __attribute__((vector_size(16)));

// A packed float has 28 bits. A group is eight Lanes, and the last of those is spread over the four
// spare bits of the other seven.
constexpr size_t kCarriers = 7;
constexpr size_t kPackedGroupBytes = kCarriers * sizeof(Lanes);
constexpr size_t kGroupBytes = kPackedGroupBytes + sizeof(Lanes);
constexpr int kPackedBits = 28;

// A float's last byte is its sign and its *scale*, the top seven bits of the exponent.
constexpr uint32_t kScaleMask = 0x7f;
constexpr uint32_t kScales = 8;
constexpr uint32_t kLowBytes = 0xffffff;

uint32_t ScaleAt(std::string_view bytes, size_t index) {
  return LoadFixed<uint32_t>(bytes.data() + index * sizeof(float)) >> 24 & kScaleMask;
}

// The least of the eight scales that end with the largest in `bytes`.
uint32_t LeastScale(std::string_view bytes) {
  uint8_t largest = kScales - 1;
  for (size_t i = 0; i < bytes.size() / sizeof(float); ++i)
    largest = std::max(largest, static_cast<uint8_t>(ScaleAt(bytes, i)));
  return largest - (kScales - 1);
}

Lanes Narrow(Lanes floats, uint32_t least) {
  return ((floats - (least << 24)) & ((kScales - 1) << 24 | kLowBytes)) | (floats >> 31 << 27);
}

Lanes Widen(Lanes packed, uint32_t least) {
  return ((packed & ((kScales - 1) << 24 | kLowBytes)) + (least << 24)) | (packed >> 27 << 31);
}

// Returns whether each float of the group has a scale of at least `least`.
bool PackGroup(const char* in, uint32_t least, char* out) {
  Lanes below = {};
  const auto narrow = [&](size_t position) {
    const auto floats = LoadFixed<Lanes>(in + position * sizeof(Lanes));
    below |= (floats >> 24 & kScaleMask) - least;
    return Narrow(floats, least);
  };
  const Lanes spread = narrow(kCarriers);
  for (size_t i = 0; i < kCarriers; ++i)
    out = StoreFixed(out, narrow(i) | (spread >> (4 * i) << kPackedBits));
  return (below[0] | below[1] | below[2] | below[3]) < kScales;
}

void UnpackGroup(const char* in, uint32_t least, char* out) {
  Lanes spread = {};
  for (size_t i = 0; i < kCarriers; ++i) {
    const auto packed = LoadFixed<Lanes>(in + i * sizeof(Lanes));
    spread |= packed >> kPackedBits << (4 * i);
    out = StoreFixed(out, Widen(packed, least));
  }
  StoreFixed(out, Widen(spread, least));
}

}  // namespace

std::optional<size_t> PackFloats(std::string_view bytes, std::span<char> output) {
  const size_t groups = bytes.size() / kGroupBytes;
  if (groups == 0 || bytes.size() % sizeof(float) != 0) return std::nullopt;
  // Nearly all other bytes fail in their first group, which spares a pass over the rest.
  const std::string_view first = bytes.substr(0, kGroupBytes);
  size_t strays = 0;
  for (size_t i = 0, least = LeastScale(first); i < kGroupBytes / sizeof(float); ++i)
    strays += ScaleAt(first, i) < least ? 1 : 0;
  if (strays > kGroupBytes / sizeof(float) / 4) return std::nullopt;

  const uint32_t least = LeastScale(bytes.substr(0, groups * kGroupBytes));
  char* const packed = StoreFixed(output.data(), static_cast<uint8_t>(least));
  char* end = StoreBytes(packed + groups * kPackedGroupBytes, bytes.substr(groups * kGroupBytes));
  // The floats that are too small for three bits are listed, and may use up half of the saving.
  const char* const limit = end + groups * sizeof(Lanes) / 2;
  for (size_t group = 0; group < groups; ++group) {
    if (PackGroup(&bytes[group * kGroupBytes], least, packed + group * kPackedGroupBytes)) continue;
    for (size_t i = group * kGroupBytes / sizeof(float);
         i < (group + 1) * kGroupBytes / sizeof(float); ++i) {
      if (ScaleAt(bytes, i) >= least) continue;
      if (end >= limit) return std::nullopt;
      end = StoreFixed(StoreVarint(end, i), bytes[(i + 1) * sizeof(float) - 1]);
    }
  }
  return end - output.data();
}

bool UnpackFloats(std::string_view packed, std::span<char> output) {
  const size_t groups = output.size() / kGroupBytes;
  ByteReader in(packed);
  const auto least = in.Fixed<uint8_t>();
  const std::string_view body = in.Bytes(groups * kPackedGroupBytes);
  const std::string_view rest = in.Bytes(output.size() % kGroupBytes);
  if (!in.ok() || groups == 0) return false;
  for (size_t group = 0; group < groups; ++group)
    UnpackGroup(&body[group * kPackedGroupBytes], least, &output[group * kGroupBytes]);
  StoreBytes(output.data() + groups * kGroupBytes, rest);
  while (!in.empty()) {
    const size_t index = in.Varint(output.size() / sizeof(float) - 1);
    output[(index + 1) * sizeof(float) - 1] = in.Fixed<char>();
  }
  return in.ok();
}

}  // namespace widetable::internal
