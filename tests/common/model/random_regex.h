// Random patterns over high bytes, each with its meaning worked out without a regex library.
#ifndef WIDETABLE_TESTS_COMMON_MODEL_RANDOM_REGEX_H_
#define WIDETABLE_TESTS_COMMON_MODEL_RANDOM_REGEX_H_

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/random.h"

namespace widetable::test {

class RandomRegex {
 public:
  explicit RandomRegex(std::uint64_t seed);

  const std::string& pattern() const { return pattern_; }

  // Whether the pattern matches all of `text`, which is shorter than 64 bytes.
  bool Matches(std::string_view text) const;

  // A text that matches, or nearly does.
  std::string DrawText();

 private:
  using Bytes = std::bitset<256>;
  // A set of offsets in a text, one bit for each.
  using Offsets = std::uint64_t;

  struct Node {
    enum class Kind : std::uint8_t { kByte, kStart, kEnd, kSequence, kChoice, kRepeat };

    Kind kind = Kind::kSequence;
    Bytes bytes = {};
    std::vector<Node> parts = {};
    std::size_t least = 0;
    std::size_t most = 0;
  };

  // Each of these appends to the pattern, and returns the meaning of what it appended.
  Node Choice(int depth, bool fold);
  Node Sequence(int depth, bool& fold);
  Node Atom(int depth, bool fold);
  Node Repeated(Node node);
  Bytes Brackets(bool fold);
  Bytes NamedSet(bool in_brackets, bool fold);
  void Spell(unsigned char byte);

  unsigned char DrawByte();
  void AppendMatch(const Node& node, std::string& text);
  // Where a match of `node` can end, if it begins at any of `starts`.
  static Offsets Advance(const Node& node, std::string_view text, Offsets starts);

  Random random_;
  // A few bytes, so that alternatives often share a prefix.
  std::string alphabet_;
  std::string pattern_;
  int groups_ = 0;
  Node root_;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_COMMON_MODEL_RANDOM_REGEX_H_
