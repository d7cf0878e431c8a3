#include "storage/memtable/drop_index.h"

#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/random.h"

namespace widetable::test {
namespace {

TEST(DropIndexTest, AgreesWithAListOfTheDrops) {
  using internal::KeyRange;
  using internal::Sequence;
  using internal::TableId;
  const std::string letters = "abcdefghijklmnopqrstuvwxyz";
  Random random(1);
  const auto letter = [&](size_t i) { return std::string_view(letters).substr(i, 1); };
  const auto any_range = [&](size_t longest) {
    const size_t first = random.Below(25);
    const size_t end = first + 1 + random.Below(longest);
    return KeyRange{letter(first), end < 26 ? std::optional(letter(end)) : std::nullopt};
  };
  internal::Arena arena(std::make_shared<internal::ChunkPool>(1 << 20, 1));
  internal::DropIndex index;
  std::vector<std::pair<TableId, KeyRange>> drops;
  while (drops.size() < 70) {
    const auto& [table, range] =
        drops.emplace_back(static_cast<TableId>(random.Below(3)), any_range(4));
    index.Add(arena, table, range, Sequence{drops.size()});
  }

  for (int trial = 0; trial < 3000; ++trial) {
    const auto table = static_cast<TableId>(random.Below(3));
    const size_t visible = random.Below(drops.size() + 1);
    const auto newest_at = [&](std::string_view key) {
      size_t number = visible;
      while (number > 0 &&
             (drops[number - 1].first != table || !drops[number - 1].second.Contains(key)))
        --number;
      return number > 0 ? std::optional(Sequence{number}) : std::nullopt;
    };
    const KeyRange range = any_range(26);
    ASSERT_EQ(index.Find(table, range.start, Sequence{visible}), newest_at(range.start));
    const KeyRange first = index.FirstPart(table, range, Sequence{visible});
    const KeyRange last = index.LastPart(table, range, Sequence{visible});
    ASSERT_TRUE(first.start == range.start && last.end == range.end);
    for (const KeyRange& part : {first, last}) {
      ASSERT_TRUE(!part.empty() && range.Covers(part));
      for (size_t i = 0; i < letters.size(); ++i) {
        ASSERT_TRUE(!part.Contains(letter(i)) || newest_at(letter(i)) == newest_at(part.start));
      }
    }
  }
}

}  // namespace
}  // namespace widetable::test
