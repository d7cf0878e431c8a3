#include "common/model/random_regex.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"

namespace widetable::test {
namespace {

constexpr std::size_t kLongestRegexText = 40;
// The bit in which the two cases of a letter differ, in ASCII and in Latin-1.
constexpr unsigned char kCaseBit = 0x20;

std::bitset<256> BytesBetween(std::size_t first, std::size_t last) {
  std::bitset<256> bytes;
  for (std::size_t byte = first; byte <= last; ++byte) bytes.set(byte);
  return bytes;
}

std::bitset<256> FoldedIf(bool fold, std::bitset<256> bytes) {
  for (std::size_t upper = 'A'; fold && upper <= 'Z'; ++upper) {
    if (bytes[upper] || bytes[upper | kCaseBit]) bytes.set(upper).set(upper | kCaseBit);
  }
  return bytes;
}

}  // namespace

RandomRegex::RandomRegex(std::uint64_t seed) : random_(seed) {
  constexpr std::string_view kHigh = "\x80\x9c\xb5\xc3\xd0\xd1\xdf\xe0\xf0\xff";
  constexpr std::string_view kLow = "aAkKsS0|()[]^-:\\\n";
  alphabet_ += random_.PickFrom(kHigh);
  alphabet_ += random_.PickFrom(kHigh);
  alphabet_ += random_.PickFrom(kLow);
  alphabet_ += random_.Pick({'a', 'k', 'S'});

  const bool fold = random_.OneIn(3);
  if (fold) pattern_ += "(?i)";
  if (random_.OneIn(2)) {
    root_ = Choice(2, fold);
    return;
  }
  pattern_ += "^(?:";
  root_ = Choice(1, fold);
  pattern_ += random_.Pick({")$", ")"});
}

bool RandomRegex::Matches(std::string_view text) const {
  return (Advance(root_, text, 1) >> text.size() & 1) != 0;
}

std::string RandomRegex::DrawText() {
  std::string text;
  AppendMatch(root_, text);
  text.resize(std::min(text.size(), kLongestRegexText));
  if (text.empty() || random_.OneIn(2)) return text;
  char& byte = random_.PickFrom(text);
  byte = static_cast<char>(random_.OneIn(3) ? DrawByte() : byte ^ kCaseBit);
  return text;
}

RandomRegex::Node RandomRegex::Choice(int depth, bool fold) {
  Node choice{.kind = Node::Kind::kChoice};
  for (std::int64_t left = random_.Between(1, 3); left > 0; --left) {
    choice.parts.push_back(Sequence(depth, fold));
    if (left > 1) pattern_ += '|';
  }
  return choice;
}

RandomRegex::Node RandomRegex::Sequence(int depth, bool& fold) {
  Node sequence;
  for (int left = random_.Pick({0, 1, 1, 1, 2, 2, 3}); left > 0; --left) {
    if (random_.OneIn(12)) {
      fold = !fold;
      pattern_ += fold ? "(?i)" : "(?U-i)";
    }
    if (random_.OneIn(30)) {
      const bool start = random_.OneIn(2);
      pattern_ += start ? random_.Pick({"^", "\\A"}) : random_.Pick({"$", "\\z"});
      sequence.parts.push_back({.kind = start ? Node::Kind::kStart : Node::Kind::kEnd});
    }
    Node atom = Atom(depth, fold);
    sequence.parts.push_back(random_.OneIn(6) ? Repeated(std::move(atom)) : std::move(atom));
  }
  return sequence;
}

RandomRegex::Node RandomRegex::Atom(int depth, bool fold) {
  if (depth > 0 && random_.OneIn(5)) {
    const std::string named = absl::StrFormat("(?P<i%d>", ++groups_);
    const auto opening = random_.Pick<std::string_view>({"(", "(?:", "(?i:", "(?-i:", named});
    pattern_ += opening;
    Node group = Choice(depth - 1, opening == "(?i:" || (fold && opening != "(?-i:"));
    pattern_ += ')';
    return group;
  }
  const unsigned char byte = DrawByte();
  Node atom{.kind = Node::Kind::kByte, .bytes = FoldedIf(fold, Bytes().set(byte))};
  switch (random_.Below(16)) {
    case 0:
    case 1:
      atom.bytes = Brackets(fold);
      break;
    case 2:
      atom.bytes = NamedSet(/*in_brackets=*/false, fold);
      break;
    case 3:
      atom.bytes.set().set('\n', random_.OneIn(2));
      pattern_ += atom.bytes['\n'] ? "\\C" : ".";
      break;
    case 4:
      absl::StrAppendFormat(&pattern_, "\\Q%c\\E", byte);
      break;
    case 5:
      atom.bytes.set(byte ^ kCaseBit);
      absl::StrAppendFormat(&pattern_, "[\\x%02x\\x%02x]", byte, byte ^ kCaseBit);
      break;
    default:
      Spell(byte);
  }
  return atom;
}

RandomRegex::Node RandomRegex::Repeated(Node node) {
  struct Count {
    const char* text;
    std::size_t least;
    std::size_t most;
  };
  const auto count = random_.Pick<Count>({{"*", 0, kLongestRegexText},
                                          {"+", 1, kLongestRegexText},
                                          {"+?", 1, kLongestRegexText},
                                          {"?", 0, 1},
                                          {"{2}", 2, 2},
                                          {"{1,3}", 1, 3}});
  pattern_ += count.text;
  return {.kind = Node::Kind::kRepeat,
          .parts = {std::move(node)},
          .least = count.least,
          .most = count.most};
}

RandomRegex::Bytes RandomRegex::Brackets(bool fold) {
  const bool negated = random_.OneIn(3);
  pattern_ += negated ? "[^" : "[";
  Bytes bytes;
  if (random_.OneIn(8)) {
    pattern_ += "]|(";
    bytes.set(']').set('|').set('(');
  }
  for (std::int64_t left = random_.Between(1, 3); left > 0; --left) {
    if (random_.OneIn(5)) {
      bytes |= NamedSet(/*in_brackets=*/true, fold);
      continue;
    }
    const unsigned char first = DrawByte();
    const unsigned char last = random_.OneIn(2) ? first : std::max(first, DrawByte());
    Spell(first);
    if (last != first) {
      pattern_ += '-';
      Spell(last);
    }
    bytes |= FoldedIf(fold, BytesBetween(first, last));
  }
  pattern_ += ']';
  return negated ? ~bytes : bytes;
}

RandomRegex::Bytes RandomRegex::NamedSet(bool in_brackets, bool fold) {
  struct Set {
    const char* text;
    const char* negated_text;
    Bytes bytes;
  };
  const Bytes upper = BytesBetween('A', 'Z');
  const Bytes lower = BytesBetween('a', 'z');
  const Set sets[] = {
      {"\\w", "\\W", (upper | lower | BytesBetween('0', '9')).set('_')},
      {"\\p{Lu}", "\\P{Lu}", (upper | BytesBetween(0xc0, 0xde)).reset(0xd7)},
      {"\\p{Greek}", "\\p{^Greek}", {}},
      {"[:lower:]", "[:^lower:]", lower},
  };
  const Set& set = sets[random_.Below(in_brackets ? 4 : 3)];
  const bool negated = random_.OneIn(2);
  pattern_ += negated ? set.negated_text : set.text;
  return negated ? ~FoldedIf(fold, set.bytes) : FoldedIf(fold, set.bytes);
}

void RandomRegex::Spell(unsigned char byte) {
  switch (random_.Below(8)) {
    case 0:
      absl::StrAppendFormat(&pattern_, "\\x%02x", byte);
      break;
    case 1:
      absl::StrAppendFormat(&pattern_, "\\x{%x}", byte);
      break;
    case 2:
      absl::StrAppendFormat(&pattern_, "\\%03o", byte);
      break;
    default:
      if (absl::ascii_ispunct(byte)) pattern_ += '\\';
      pattern_ += static_cast<char>(byte);
  }
}

unsigned char RandomRegex::DrawByte() {
  const auto byte = static_cast<unsigned char>(random_.PickFrom(alphabet_));
  return random_.OneIn(8) ? byte ^ kCaseBit : byte;
}

void RandomRegex::AppendMatch(const Node& node, std::string& text) {
  if (node.kind == Node::Kind::kByte) {
    std::size_t byte = DrawByte() ^ (random_.OneIn(2) ? kCaseBit : 0);
    while (node.bytes.any() && !node.bytes[byte]) byte = (byte + 1) % node.bytes.size();
    text += static_cast<char>(byte);
  } else if (node.kind == Node::Kind::kChoice) {
    AppendMatch(random_.PickFrom(node.parts), text);
  } else if (node.kind == Node::Kind::kRepeat) {
    const std::size_t times = std::min(node.most, node.least + random_.Below(3));
    for (std::size_t i = 0; i < times; ++i) AppendMatch(node.parts.front(), text);
  } else {
    for (const Node& part : node.parts) AppendMatch(part, text);
  }
}

RandomRegex::Offsets RandomRegex::Advance(const Node& node, std::string_view text, Offsets starts) {
  Offsets ends = 0;
  switch (node.kind) {
    case Node::Kind::kByte:
      for (std::size_t i = 0; i < text.size(); ++i) {
        if (node.bytes[static_cast<unsigned char>(text[i])]) ends |= (starts >> i & 1) << (i + 1);
      }
      return ends;
    case Node::Kind::kStart:
      return starts & 1;
    case Node::Kind::kEnd:
      return starts & Offsets{1} << text.size();
    case Node::Kind::kSequence:
      for (const Node& part : node.parts) starts = Advance(part, text, starts);
      return starts;
    case Node::Kind::kChoice:
      for (const Node& part : node.parts) ends |= Advance(part, text, starts);
      return ends;
    case Node::Kind::kRepeat:
      // Once a round finds no new end, no later one will.
      for (std::size_t times = 0; times <= node.most && (starts & ~ends) != 0; ++times) {
        if (times >= node.least) ends |= starts;
        starts = Advance(node.parts.front(), text, starts);
      }
  }
  return ends;
}

}  // namespace widetable::test
