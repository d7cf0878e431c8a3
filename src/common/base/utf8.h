#ifndef WIDETABLE_COMMON_BASE_UTF8_H_
#define WIDETABLE_COMMON_BASE_UTF8_H_

#include <bit>
#include <cstddef>
#include <optional>
#include <string_view>

namespace widetable::internal {

struct CodePoint {
  char32_t code = 0;
  std::size_t size = 1;  // In bytes.
};

// The character with which `bytes` begin, if they begin with one. They are not empty. As RFC 3629
// says, overlong forms, surrogates and anything above U+10FFFF are none.
inline std::optional<CodePoint> FirstCodePoint(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes.front());
  if (lead < 0x80) return CodePoint{lead};
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size < 2 || size > 4 || size > bytes.size()) return std::nullopt;
  char32_t code = lead & (0x7f >> size);
  for (const char byte : bytes.substr(1, size - 1)) {
    if ((byte & 0xc0) != 0x80) return std::nullopt;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr char32_t kLeastOfSize[] = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kLeastOfSize[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
    return std::nullopt;
  return CodePoint{code, size};
}

inline bool IsUtf8(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::optional<CodePoint> first = FirstCodePoint(bytes);
    if (!first) return false;
    bytes.remove_prefix(first->size);
  }
  return true;
}

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_UTF8_H_
