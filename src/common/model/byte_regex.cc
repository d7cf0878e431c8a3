// RE2 before 2024, which Debian 12 ships, gives three kinds of wrong answer in its Latin-1 mode. It
// has no version macro, and may be replaced at run time, so every pattern is rewritten into an
// equivalent one that avoids all three:
//
// 1. A prefix that it factors out of an alternation loses the Latin-1 flag. After "^" it then looks
//    for that prefix in UTF-8, so "^(?:\xd0a|\xd0b)" matches nothing. It looks only if "^" comes
//    first, so we begin the pattern with an empty group.
// 2. When it merges alternatives of one character into a class, it drops the other case of a letter
//    that is in the class already, so "a|[Aa]" does not match "A". An empty group before each "|"
//    keeps alternatives from being one character, and still lets it factor their prefixes.
// 3. (?i) folds the bytes that are letters in Latin-1, so \xd0 matches \xf0. We turn the flag off
//    around whatever that would change.
#include "common/model/byte_regex.h"

#include <re2/re2.h>

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::internal {
namespace {

constexpr std::string_view kEmptyGroup = "(?:)";

using ByteSet = std::bitset<256>;

RE2::Options Latin1Options() {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  return options;
}

// The length of `text` through the first `end`, or all of it if there is none.
size_t LengthThrough(std::string_view text, std::string_view end) {
  const size_t found = text.find(end);
  return found == std::string_view::npos ? text.size() : found + end.size();
}

// The length of the byte or the escape sequence that begins `text`.
size_t CharacterLength(std::string_view text) {
  if (!text.starts_with('\\') || text.size() < 2) return std::min<size_t>(text.size(), 1);
  const char kind = text[1];
  size_t length = 2;
  if (kind == 'x' || kind == 'p' || kind == 'P') {
    if (text.substr(2).starts_with('{')) return LengthThrough(text, "}");
    length = kind == 'x' ? 4 : 3;
  } else if (absl::ascii_isdigit(kind)) {
    length = std::min<size_t>(text.find_first_not_of("01234567", 2), 4);
  }
  return std::min(length, text.size());
}

// The length of the class in brackets that begins `text`.
size_t BracketsLength(std::string_view text) {
  constexpr std::string_view kNamedSets = "dDsSwWpP";
  std::string_view rest = text.substr(text.starts_with("[^") ? 2 : 1);
  // A "]" that comes first stands for itself.
  for (bool first = true; !rest.empty() && (first || rest.front() != ']'); first = false) {
    if (rest.starts_with("[:") && rest.find(":]", 2) != std::string_view::npos) {
      rest.remove_prefix(rest.find(":]", 2) + 2);
      continue;
    }
    const bool named =
        rest.size() > 1 && rest[0] == '\\' && kNamedSets.find(rest[1]) != std::string_view::npos;
    rest.remove_prefix(CharacterLength(rest));
    // The end of a range is one character, even if it is the "[" of "[:".
    if (!named && rest.starts_with('-') && !rest.starts_with("-]")) {
      rest.remove_prefix(1 + CharacterLength(rest.substr(1)));
    }
  }
  return std::min(text.size(), text.size() - rest.size() + 1);
}

// The bytes that `pattern` matches, each alone.
ByteSet BytesMatching(const std::string& pattern) {
  const RE2 regex(pattern, Latin1Options());
  ByteSet bytes;
  for (size_t byte = 0; byte < bytes.size(); ++byte) {
    bytes[byte] = RE2::FullMatch(std::string(1, static_cast<char>(byte)), regex);
  }
  return bytes;
}

std::string ClassOf(const ByteSet& bytes) {
  if (bytes.none()) return R"([^\x00-\xff])";
  std::string ranges;
  for (size_t byte = 0; byte < bytes.size(); ++byte) {
    if (!bytes[byte]) continue;
    const size_t first = byte;
    while (byte + 1 < bytes.size() && bytes[byte + 1]) ++byte;
    AppendSprintf(&ranges, R"(\x%02x-\x%02x)", first, byte);
  }
  return Sprintf("[%s]", ranges);
}

// What to write under (?i) for `atom`, an escape or a class, so that it folds only ASCII.
std::string FoldingOnlyAscii(std::string_view atom) {
  const ByteSet ascii = ~ByteSet() >> 128;
  const ByteSet folded = BytesMatching(Sprintf("(?i)%s", atom));
  const ByteSet wanted = (folded & ascii) | (BytesMatching(std::string(atom)) & ~ascii);
  return wanted == folded ? std::string(atom) : Sprintf("(?-i:%s)", ClassOf(wanted));
}

// Rewrites a pattern to avoid those bugs. RE2 has already accepted the pattern, so this does not
// check its syntax.
class PatternRewriter {
 public:
  explicit PatternRewriter(std::string_view pattern) : rest_(pattern) {}

  std::string Rewrite() && {
    while (!rest_.empty()) {
      if (rest_.starts_with("\\Q")) {
        AddQuotation(Take(LengthThrough(rest_, "\\E")));
      } else if (rest_.starts_with('\\')) {
        AddAtom(Take(CharacterLength(rest_)));
      } else if (rest_.starts_with('[')) {
        AddAtom(Take(BracketsLength(rest_)));
      } else if (rest_.starts_with("(?P<") || rest_.starts_with("(?<")) {
        enclosing_folds_.push_back(folds_);
        output_ += Take(LengthThrough(rest_, ">"));
      } else if (rest_.starts_with("(?")) {
        AddFlags(Take(std::min(LengthThrough(rest_, ":"), LengthThrough(rest_, ")"))));
      } else {
        AddByte(Take(1).front());
      }
    }
    return std::move(output_);
  }

 private:
  std::string_view Take(size_t length) {
    const std::string_view token = rest_.substr(0, length);
    rest_.remove_prefix(token.size());
    return token;
  }

  bool WouldFoldWrongly(char byte) const { return folds_ && !absl::ascii_isascii(byte); }

  void AddByte(char byte) {
    if (byte == '|') output_ += kEmptyGroup;
    if (byte == '(') enclosing_folds_.push_back(folds_);
    if (byte == ')' && !enclosing_folds_.empty()) {
      folds_ = enclosing_folds_.back();
      enclosing_folds_.pop_back();
    }
    if (WouldFoldWrongly(byte)) {
      AppendSprintf(&output_, "(?-i:%c)", byte);
    } else {
      output_ += byte;
    }
  }

  // "\Q...\E", in which every byte stands for itself.
  void AddQuotation(std::string_view quotation) {
    for (const char byte : quotation) {
      if (WouldFoldWrongly(byte)) {
        AppendSprintf(&output_, R"(\E(?-i:%c)\Q)", byte);
      } else {
        output_ += byte;
      }
    }
  }

  void AddAtom(std::string_view atom) {
    if (!folds_) {
      output_ += atom;
      return;
    }
    std::string& replacement = folded_atoms_[atom];
    if (replacement.empty()) replacement = FoldingOnlyAscii(atom);
    output_ += replacement;
  }

  // "(?FLAGS:", which opens a group, or "(?FLAGS)", which holds to the end of the present one.
  void AddFlags(std::string_view flags) {
    if (flags.ends_with(':')) enclosing_folds_.push_back(folds_);
    if (const size_t i = flags.rfind('i'); i != std::string_view::npos)
      folds_ = i < flags.find('-');
    output_ += flags;
  }

  std::string_view rest_;
  std::string output_{kEmptyGroup};
  // Whether (?i) is on here, and whether it was where each open group began.
  bool folds_ = false;
  std::vector<bool> enclosing_folds_;
  std::map<std::string_view, std::string> folded_atoms_;
};

absl::Status CheckCompiled(const RE2& regex, std::string_view pattern) {
  if (regex.ok()) return absl::OkStatus();
  return InvalidArgument("%s is not an RE2 pattern: %s", Quote(pattern), Quote(regex.error()));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const RE2>> CompileByteRegex(std::string_view pattern) {
  // Adding empty groups would make some malformed patterns, such as "*", valid. So the original
  // pattern is checked first.
  WT_RETURN_IF_ERROR(CheckCompiled(RE2(std::string(pattern), Latin1Options()), pattern));
  auto regex = std::make_shared<const RE2>(PatternRewriter(pattern).Rewrite(), Latin1Options());
  WT_RETURN_IF_ERROR(CheckCompiled(*regex, pattern));
  return regex;
}

}  // namespace widetable::internal
