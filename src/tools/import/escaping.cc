#include "tools/import/escaping.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>

#include "absl/strings/ascii.h"
#include "common/base/sprintf.h"
#include "common/base/utf8.h"
#include "widetable/text.h"

namespace widetable {
namespace {

using internal::TextKind;

constexpr std::size_t kEscapeSize = 4;  // \xHH

struct Character {
  std::size_t size = 1;
  TextKind kind = TextKind::kBinary;
};

// The C0 and C1 controls, and the invisible characters that break, join or reorder text.
bool IsControl(char32_t code) {
  return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200b ||
         code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xfeff;
}

// The first character of `bytes`, which is not empty. A byte that begins none is one by itself.
Character FirstCharacter(std::string_view bytes) {
  const std::optional<internal::CodePoint> first = internal::FirstCodePoint(bytes);
  if (!first) return {};
  return {.size = first->size,
          .kind = IsControl(first->code) ? TextKind::kControl : TextKind::kPrintable};
}

bool StartsWithEscape(std::string_view text) {
  return text.size() >= kEscapeSize && text.starts_with("\\x") && absl::ascii_isxdigit(text[2]) &&
         absl::ascii_isxdigit(text[3]);
}

// `stays(position, printable)` says whether the character at a position is written as it is.
template <class Stays>
std::string Escape(std::string_view bytes, Stays stays) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t position = 0; position < bytes.size();) {
    const std::string_view rest = bytes.substr(position);
    const Character character = FirstCharacter(rest);
    const bool as_it_is =
        stays(position, character.kind == TextKind::kPrintable) && !StartsWithEscape(rest);
    for (const char byte : rest.substr(0, character.size)) {
      if (as_it_is) {
        text += byte;
      } else {
        text += {'\\', 'x', kHexDigits[(byte >> 4) & 0xf], kHexDigits[byte & 0xf]};
      }
    }
    position += character.size;
  }
  return text;
}

// Whether a spreadsheet could run `text`, or would once the apostrophes in front were gone. To
// count those too keeps the guard reversible.
bool NeedsApostrophe(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  if (text.starts_with('\t')) return true;
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
  if (text.starts_with('=') || text.starts_with('@') || text.starts_with('+')) return true;
  if (!text.starts_with('-')) return false;
  // A negative number stays a number.
  double number = 0;
  const char* end = text.data() + text.size();
  return text.size() < 2 || !(absl::ascii_isdigit(text[1]) || text[1] == '.') ||
         std::from_chars(text.data(), end, number).ptr != end;
}

}  // namespace

std::string EscapeBytes(std::string_view bytes, std::string_view also) {
  return Escape(bytes, [bytes, also](std::size_t i, bool printable) {
    if (bytes[i] == ' ' && (i == 0 || i + 1 == bytes.size() || bytes[i - 1] == ' ')) return false;
    return printable && also.find(bytes[i]) == std::string_view::npos;
  });
}

std::string UnescapeBytes(std::string_view text) {
  std::string bytes;
  bytes.reserve(text.size());
  while (!text.empty()) {
    auto byte = static_cast<unsigned char>(text.front());
    const bool escaped = StartsWithEscape(text);
    if (escaped) std::from_chars(text.data() + 2, text.data() + kEscapeSize, byte, 16);
    bytes += static_cast<char>(byte);
    text.remove_prefix(escaped ? kEscapeSize : 1);
  }
  return bytes;
}

namespace internal {

TextKind ClassifyText(std::string_view bytes) {
  // Most text is printable ASCII. This loop has no branch, so that it is vectorized.
  unsigned char other = 0;
  for (const char byte : bytes) other |= static_cast<unsigned char>(byte - ' ') > '~' - ' ' ? 1 : 0;
  TextKind worst = TextKind::kPrintable;
  if (other == 0) return worst;
  while (!bytes.empty() && worst != TextKind::kBinary) {
    const Character character = FirstCharacter(bytes);
    worst = std::max(worst, character.kind);
    bytes.remove_prefix(character.size);
  }
  return worst;
}

std::string Quoted(std::string_view bytes) {
  constexpr std::size_t kMaxBytes = 80;
  return Sprintf("\"%s%s\"", EscapeBytes(bytes.substr(0, kMaxBytes)),
                 bytes.size() > kMaxBytes ? "..." : "");
}

std::string ToSpreadsheetText(std::string_view bytes) {
  std::string text = Escape(bytes, [bytes](std::size_t i, bool printable) {
    return printable || bytes[i] == '\t' || bytes[i] == '\n';
  });
  if (NeedsApostrophe(text)) text.insert(text.begin(), '\'');
  return text;
}

std::string FromSpreadsheetText(std::string_view text) {
  if (text.starts_with('\'') && NeedsApostrophe(text)) text.remove_prefix(1);
  return UnescapeBytes(text);
}

std::string_view TrimSpaces(std::string_view text) {
  while (!text.empty() && absl::ascii_isblank(text.front())) text.remove_prefix(1);
  while (!text.empty() && absl::ascii_isblank(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace internal
}  // namespace widetable
