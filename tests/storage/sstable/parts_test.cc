// The parts of a sorted file that a wrong answer would not give away: a cache that keeps the wrong
// things, a Bloom filter that passes too much, a page that trusts its bytes.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "common/base/cache.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "gtest/gtest.h"
#include "storage/sstable/bloom.h"
#include "storage/sstable/compression.h"
#include "storage/sstable/page.h"
#include "support/random.h"

namespace widetable::internal {
namespace {

// Counts the living items.
struct Counted final : Cache::Item {
  Counted(uint64_t own_number, std::atomic<size_t>& count) : number(own_number), alive(count) {
    ++alive;
  }
  ~Counted() override { --alive; }

  const uint64_t number;
  std::atomic<size_t>& alive;
};

class CacheTest : public testing::Test {
 protected:
  static constexpr size_t kCharge = 100;
  static constexpr size_t kItems = 256;

  static Cache::Key KeyOf(uint64_t number) { return {FileId{number % 3}, number}; }
  Cached<Counted> Find(uint64_t number) { return cache_.Find<Counted>(KeyOf(number)); }
  Cached<Counted> Insert(uint64_t number, CachePriority priority = CachePriority::kRows,
                         size_t charge = kCharge) {
    Cached<Counted> item(std::make_unique<Counted>(number, alive_));
    cache_.Insert(KeyOf(number), item, charge, priority);
    return item;
  }
  // Inserts items that are never used again.
  void Stream(size_t count) {
    for (size_t i = 0; i < count; ++i) Insert(next_streamed_++);
  }

  std::atomic<size_t> alive_ = 0;
  Cache cache_{kItems * kCharge, kCharge};
  uint64_t next_streamed_ = 1'000'000;
};

TEST_F(CacheTest, FillsItsCapacityAndFreesWhatItEvicts) {
  Stream(kItems);
  EXPECT_EQ(alive_, kItems);
  for (size_t i = 0; i < 10 * kItems; ++i) {
    Stream(1);
    ASSERT_LE(cache_.usage(), cache_.capacity());
    ASSERT_GE(cache_.usage(), cache_.capacity() * 9 / 10);
    ASSERT_EQ(alive_ * kCharge, cache_.usage());
  }
  cache_.Clear();
  EXPECT_EQ(cache_.usage(), 0);
  EXPECT_EQ(alive_, 0);
}

TEST_F(CacheTest, AHandleOutlivesItsItemsRemoval) {
  Insert(1);
  Cached<Counted> held = Find(1);
  cache_.Erase(KeyOf(1));
  EXPECT_FALSE(Find(1));
  EXPECT_EQ(cache_.usage(), 0);
  EXPECT_EQ(held->number, 1);
  EXPECT_EQ(alive_, 1);
  held = {};
  EXPECT_EQ(alive_, 0);
}

TEST_F(CacheTest, RefusesASecondItemForAKeyAndOneLargerThanItself) {
  const Cached<Counted> first = Insert(1);
  Insert(1);
  Insert(2, CachePriority::kRows, cache_.capacity() + 1);
  EXPECT_EQ(&*Find(1), &*first);
  EXPECT_FALSE(Find(2));
  EXPECT_EQ(cache_.usage(), kCharge);
}

// A damaged index can give a block the offset of a dictionary.
TEST_F(CacheTest, DoesNotMistakeOneTypeForAnother) {
  Insert(1);
  EXPECT_FALSE(cache_.Find<Page>(KeyOf(1)));
  cache_.Clear();
  EXPECT_EQ(alive_, 0);
}

TEST_F(CacheTest, AScanDoesNotDisplaceWhatIsHot) {
  constexpr uint64_t kHot = kItems / 4;
  for (uint64_t number = 0; number < kHot; ++number) Insert(number);
  for (int round = 0; round < 100; ++round) {
    for (uint64_t number = 0; number < kHot; ++number) ASSERT_TRUE(Find(number)) << round;
    Stream(kItems / 4);
  }
}

TEST_F(CacheTest, AnIdleIndexOutlastsIdleRowsButNotForEver) {
  Insert(1, CachePriority::kIndex);
  Insert(2, CachePriority::kRows);
  Stream(3 * kItems);
  EXPECT_TRUE(Find(1));
  EXPECT_FALSE(Find(2));
  Stream(20 * kItems);
  EXPECT_FALSE(Find(1));
}

TEST_F(CacheTest, RacingThreadsGetTheRightItemsAndLeakNone) {
  const auto work = [this](uint64_t seed) {
    test::Random random(seed);
    for (int i = 0; i < 20'000; ++i) {
      const uint64_t number = random.Below(2 * kItems);
      if (const Cached<Counted> found = Find(number)) {
        if (random.OneIn(10)) cache_.Erase(KeyOf(number));
        ASSERT_EQ(found->number, number);
      } else {
        Insert(number);
      }
    }
  };
  {
    std::vector<std::jthread> threads(4);
    for (size_t i = 0; i < threads.size(); ++i) threads[i] = std::jthread(work, i);
  }
  EXPECT_LE(cache_.usage(), cache_.capacity());
  EXPECT_EQ(alive_ * kCharge, cache_.usage());
}

std::string PageBytes(const std::vector<std::string>& keys) {
  PageBuilder builder;
  for (size_t i = 0; i < keys.size(); ++i) builder.Add(keys[i], "#", std::to_string(i));
  std::string bytes;
  builder.Finish("extra", bytes);
  return bytes;
}

// Null if the page refuses the bytes.
std::unique_ptr<Page> ParsePage(size_t count, std::string_view bytes) {
  std::unique_ptr<Page> page =
      Page::Allocate(static_cast<uint32_t>(count), static_cast<uint32_t>(bytes.size()));
  StoreBytes(page->bytes().data(), bytes);
  return page->Index() ? std::move(page) : nullptr;
}

// The search goes by four bytes at first, so these keys often tie there, or differ only by zeros.
TEST(PageTest, SearchesLikeASortedList) {
  test::Random random(1);
  const auto random_key = [&](std::string key) {
    for (size_t bytes = random.Below(7); bytes > 0; --bytes)
      key += random.Pick({'\0', 'p', '\xff'});
    return key;
  };
  for (int round = 0; round < 300; ++round) {
    const std::string prefix(random.Pick({0, 1, 3, 20}), 'p');
    std::vector<std::string> keys(1 + random.Below(70));
    for (std::string& key : keys) key = random_key(prefix);
    std::ranges::sort(keys);
    const std::unique_ptr<Page> page = ParsePage(keys.size(), PageBytes(keys));
    ASSERT_NE(page, nullptr);
    EXPECT_EQ(page->extra(), "extra");
    for (size_t i = 0; i < keys.size(); ++i) {
      ASSERT_EQ(page->KeyAt(i), keys[i]);
      ASSERT_EQ(page->at(i).value, "#" + std::to_string(i));
      const std::string stranger =
          random_key(prefix.substr(0, random.Below(2 * prefix.size() + 1)));
      for (const std::string& key : {keys[i], stranger}) {
        ASSERT_EQ(page->LowerBound(key), std::ranges::lower_bound(keys, key) - keys.begin());
        ASSERT_EQ(page->KeyIs(i, key), keys[i] == key);
      }
    }
  }
}

TEST(PageTest, RefusesBytesThatAreNotItsRecordsInOrder) {
  const std::string bytes = PageBytes({"key-1", "key-2"});
  EXPECT_NE(ParsePage(2, bytes), nullptr);
  EXPECT_EQ(ParsePage(1, bytes), nullptr);
  EXPECT_EQ(ParsePage(3, bytes), nullptr);
  EXPECT_EQ(ParsePage(2, bytes + "x"), nullptr);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_EQ(ParsePage(2, bytes.substr(0, size)), nullptr) << size;
  }
  EXPECT_EQ(ParsePage(2, PageBytes({"b", "a"})), nullptr);
  EXPECT_EQ(ParsePage(3, PageBytes({"a", "same-2", "same-1"})), nullptr);
}

TEST(PageTest, SpendsNothingOnSizesThatAreAllEqual) {
  constexpr size_t kSuffixAndValue = 3;
  EXPECT_EQ(PageBytes({"key-1", "key-2", "key-3"}).size(),
            PageBytes({"key-1", "key-2"}).size() + kSuffixAndValue);
}

// Were zstd to frame a block in some other way, it would be stored uncompressed, and nobody told.
TEST(CompressionTest, ABlockOfAnySizeShrinksWithADictionaryAndComesBack) {
  test::Random random(1);
  const auto text = [&random](size_t size) {
    std::string words;
    while (words.size() < size) words += random.Pick({"north ", "east ", "south ", "west "});
    return words.substr(0, size);
  };
  const std::vector<size_t> sizes(100, 500);
  const std::string trained = TrainDictionary(text(sizes.size() * sizes[0]), sizes);
  Compressor compressor;
  CompressionStream stream(16, trained);
  ASSERT_TRUE(stream.has_dictionary());
  const Dictionary dictionary(trained);
  Decompressor decompressor;
  for (const size_t size : {100, 1500, 5000, 20'000, 100'000}) {
    const std::string block = text(size);
    const std::optional<std::string_view> compressed = compressor.Compress(block, stream);
    ASSERT_TRUE(compressed) << size;
    EXPECT_LT(compressed->size(), size / 2);
    std::string output(size, '\0');
    EXPECT_TRUE(decompressor.Decompress(*compressed, &dictionary, output));
    EXPECT_EQ(output, block);
  }
  EXPECT_FALSE(compressor.Compress(random.Bytes(1500), stream));
}

TEST(CompressionTest, AStreamThatGaveUpStartsAgainWhenItsInputsCompress) {
  test::Random random(1);
  Compressor compressor;
  CompressionStream stream(16);
  for (int i = 0; i < 1000; ++i) ASSERT_FALSE(compressor.Compress(random.Bytes(300), stream));
  int compressed = 0;
  for (int i = 0; i < 1000; ++i)
    compressed += compressor.Compress(std::string(300, 'a'), stream) ? 1 : 0;
  EXPECT_GT(compressed, 930);
  EXPECT_LT(compressed, 1000);
}

TEST(BloomTest, PassesEveryKeyAndAboutOneStrangerInAHundred) {
  constexpr size_t kStrangers = 50'000;
  for (const size_t count : {0, 1, 100, 2000, 50'000}) {
    std::vector<uint64_t> hashes(count);
    for (size_t i = 0; i < count; ++i) hashes[i] = Hash("row-" + std::to_string(2 * i));
    const std::string filter = BuildBloomFilter(hashes);
    EXPECT_LE(filter.size(), count * 10 / 8 + 64);
    for (const uint64_t hash : hashes) ASSERT_TRUE(BloomFilterMayContain(filter, hash));

    size_t passed = 0;
    for (size_t i = 0; i < kStrangers; ++i) {
      passed += BloomFilterMayContain(filter, Hash("row-" + std::to_string(2 * i + 1))) ? 1 : 0;
    }
    EXPECT_LT(passed, kStrangers * 13 / 1000) << count;
  }
}

// Files hold these bits, so they may never change. The numbers follow docs/file-formats.md.
TEST(BloomTest, SetsTheBitsThatTheFormatNames) {
  const std::string filter = BuildBloomFilter(std::vector<uint64_t>{0x0123456789abcdef});
  ASSERT_EQ(filter.size(), 64);
  ByteReader words(filter);
  for (const int bit : {45, 43, 9, 17, 18, 44, 36, 45})
    EXPECT_EQ(words.Fixed<uint64_t>(), uint64_t{1} << bit);
}

}  // namespace
}  // namespace widetable::internal
