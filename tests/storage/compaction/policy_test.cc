// The policy, on tablets that are only metadata.
#include "storage/compaction/policy.h"

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "gtest/gtest.h"
#include "storage/sstable/file_store.h"
#include "storage/sstable/file_summary.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/tablet.h"
#include "support/fake_clock.h"
#include "support/random.h"
#include "support/simulated_file_system.h"

namespace widetable::internal {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kMiB = 1 << 20;
constexpr uint64_t kRowBytes = 128;
constexpr Timestamp kNow = test::FakeClock::kStart;

// A run of one whole file, which is never read.
Run RunOf(FileSummary file, std::string start = "a", std::string end = "z") {
  static const auto store = std::make_shared<FileStore>(
      Directory{test::SimulatedFileSystem::New(), "/db"}, DatabaseId{1}, FileShape{}, kMiB);
  const uint64_t bytes = file.size;
  file.rows = file.cells = bytes / kRowBytes;
  return {
      .slices = {{std::make_shared<const SortedFile>(
                      std::make_shared<DataFile>(store, FileId{}, DataFile::Seal{bytes}, nullptr),
                      std::move(file)),
                  std::move(start), std::move(end), bytes}},
      .order = Sequence{1},
      .epoch = Sequence{10},
      .written = kNow};
}

// Newest first.
Tablet TabletOfMiB(const std::vector<uint64_t>& sizes) {
  Tablet tablet;
  for (const uint64_t size : sizes) {
    const Sequence order{sizes.size() - tablet.runs.size()};
    tablet.runs.emplace_back(RunOf({.size = size * kMiB})).order = order;
  }
  return tablet;
}

// "split", "join 0+2", "merge 1+4" or "nothing".
std::string Planned(const Tablet& tablet, const PolicyInput& input = {.now = kNow}) {
  const std::optional<Plan> plan = PlanFor(tablet, input);
  if (!plan) return "nothing";
  if (plan->kind == Plan::Kind::kSplit) return "split";
  return absl::StrFormat("%s %d+%d", plan->kind == Plan::Kind::kJoin ? "join" : "merge",
                         plan->first, plan->count);
}

TEST(PolicyTest, MergesRunsOfLikeSizeAndLeavesTheLargeOnes) {
  EXPECT_EQ(Planned({}), "nothing");
  EXPECT_EQ(Planned(TabletOfMiB({1, 1, 1})), "nothing");
  EXPECT_EQ(Planned(TabletOfMiB({1, 1, 1, 50})), "nothing");
  EXPECT_EQ(Planned(TabletOfMiB({1, 1, 1, 1, 50})), "merge 0+4");
  EXPECT_EQ(Planned(TabletOfMiB({50, 1, 1, 1, 1, 1, 500})), "merge 1+5");
}

TEST(PolicyTest, MergesTheSmallestOfTooManyRuns) {
  std::vector<uint64_t> sizes = {1};
  while (sizes.size() < 10) sizes.push_back(sizes.back() * 3);
  EXPECT_EQ(Planned(TabletOfMiB(sizes)), "nothing");
  sizes.insert(sizes.begin(), sizes.back());
  EXPECT_EQ(Planned(TabletOfMiB(sizes)), "merge 1+4");
}

TEST(PolicyTest, SplitsALargeTabletFirstUnlessItCannotBeCut) {
  const Tablet tablet = TabletOfMiB({1, 1, 1, 1});
  EXPECT_EQ(Planned(tablet, {.tablet_bytes = 4 * kMiB}), "merge 0+4");
  EXPECT_EQ(Planned(tablet, {.tablet_bytes = 4 * kMiB - 1}), "split");
  EXPECT_EQ(Planned(tablet, {.tablet_bytes = kMiB, .may_split = false}), "merge 0+4");
}

TEST(PolicyTest, JoinsOnlyLargeRunsThatDoNotOverlap) {
  const auto planned = [](uint64_t bytes, const std::string& start) {
    return Planned({.runs = {RunOf({.size = bytes}, start, "z"), RunOf({.size = bytes}, "a", "m")}},
                   {.tablet_bytes = 64 * kMiB});
  };
  EXPECT_EQ(planned(8 * kMiB, "m"), "join 0+2");
  EXPECT_EQ(planned(8 * kMiB, "l"), "nothing");
  EXPECT_EQ(planned(4096, "m"), "nothing");
}

TEST(PolicyTest, OnlyAMergeOfAllRunsCrossesAChangeOfRules) {
  Tablet tablet = TabletOfMiB({1, 1, 1, 1, 50});
  tablet.runs.back().epoch = Sequence{5};
  EXPECT_EQ(Planned(tablet, {.rules_changed = Sequence{5}}), "merge 0+4");
  EXPECT_EQ(Planned(tablet, {.rules_changed = Sequence{6}}), "merge 0+5");
  EXPECT_EQ(Planned(tablet, {.rules_changed = Sequence{20}, .rules_flushed = false}), "nothing");
}

TEST(PolicyTest, MergesAllOnceAQuarterIsDeleted) {
  const auto planned = [](uint64_t percent) {
    const uint64_t tombstones = 40 * kMiB / kRowBytes * percent / 100;
    return Planned({.runs = {RunOf({.size = kMiB, .row_tombstones = tombstones}),
                             RunOf({.size = 39 * kMiB})}});
  };
  EXPECT_EQ(planned(20), "nothing");
  EXPECT_EQ(planned(26), "merge 0+2");
}

TEST(PolicyTest, GoesByWhatTombstonesWereMeasuredToHide) {
  const auto planned = [](uint64_t tombstones, uint64_t hidden) {
    return Planned(
        {.runs = {RunOf({.size = kMiB, .row_tombstones = tombstones, .hidden_bytes = hidden}),
                  RunOf({.size = 39 * kMiB})}});
  };
  EXPECT_EQ(planned(1'000'000, kMiB), "nothing");
  EXPECT_EQ(planned(1, 11 * kMiB), "merge 0+2");
}

TEST(PolicyTest, MergesRunsOfLargeValuesSooner) {
  const auto planned = [](uint64_t newer, uint64_t percent_large) {
    const auto run = [&](uint64_t size) {
      return RunOf({.size = size * kMiB, .value_bytes = size * kMiB * percent_large / 100});
    };
    return Planned({.runs = {run(newer), run(20)}});
  };
  EXPECT_EQ(planned(9, 99), "nothing");
  EXPECT_EQ(planned(10, 99), "merge 0+2");
  EXPECT_EQ(planned(10, 90), "nothing");
}

TEST(PolicyTest, CollectsFilesOfLargeValuesOnceAQuarterIsDead) {
  EXPECT_EQ(Planned(TabletOfMiB({30}), {.dead_linked_bytes = {9 * kMiB}}), "nothing");
  EXPECT_EQ(Planned(TabletOfMiB({30}), {.dead_linked_bytes = {10 * kMiB}}), "merge 0+1");
}

TEST(PolicyTest, CountsWhatAKeyRangeDeleteCutAwayAsGarbage) {
  Tablet tablet = TabletOfMiB({1, 7});
  tablet.runs.back().trimmed = true;
  EXPECT_EQ(Planned(tablet, {.dead_bytes = {0, kMiB}}), "nothing");
  EXPECT_EQ(Planned(tablet, {.dead_bytes = {0, 2 * kMiB}}), "merge 0+2");
}

TEST(PolicyTest, LetsGoOfASharedFileWithoutRewritingOlderRuns) {
  EXPECT_EQ(Planned(TabletOfMiB({1, 1, 30}), {.dead_bytes = {0, 16 * kMiB, 0}}), "nothing");
  EXPECT_EQ(Planned(TabletOfMiB({1, 1, 30}), {.dead_bytes = {0, 32 * kMiB, 0}}), "merge 0+2");
  EXPECT_EQ(Planned(TabletOfMiB({1, 1, 1, 1, 30}), {.dead_bytes = {64 * kMiB}}), "merge 0+4");
}

TEST(PolicyTest, MergesOnlyWhatIsNewerThanDamage) {
  const Tablet tablet = TabletOfMiB({1, 1, 1, 1, 1, 1});
  EXPECT_EQ(Planned(tablet, {.damaged = tablet.runs[3].order}), "nothing");
  EXPECT_EQ(Planned(tablet, {.damaged = tablet.runs[4].order}), "merge 0+4");
  EXPECT_EQ(Planned(tablet, {.tablet_bytes = kMiB, .damaged = tablet.runs[5].order}), "merge 0+5");
}

// By the time alone, it would plan merges that remove nothing, for ever.
TEST(PolicyTest, JudgesExpiryByTheHorizon) {
  FileSummary file{.size = 8 * kMiB};
  for (int eighth = 0; eighth <= 8; ++eighth) file.expiries.push_back(kNow + eighth * 1min);
  const Tablet tablet{.runs = {RunOf(file)}};
  EXPECT_EQ(Planned(tablet, {.now = kNow + 1h, .horizon = kNow + 2min}), "nothing");
  EXPECT_EQ(Planned(tablet, {.now = kNow + 1h, .horizon = kNow + 2min + 1us}), "merge 0+1");
}

TEST(PolicyTest, SlowReadsOrADayMergeAllButNeverACleanRun) {
  Tablet tablet = TabletOfMiB({1, 7});
  EXPECT_EQ(Planned(tablet, {.now = kNow + 23h, .read_debt = kMiB}), "nothing");
  EXPECT_EQ(Planned(tablet, {.now = kNow + 24h}), "merge 0+2");
  EXPECT_EQ(Planned(tablet, {.now = kNow, .read_debt = 8 * kMiB}), "merge 0+2");

  tablet = TabletOfMiB({8});
  EXPECT_EQ(Planned(tablet, {.now = kNow + 1000h, .read_debt = 1000 * kMiB}), "nothing");
  tablet.runs[0].trimmed = true;
  EXPECT_EQ(Planned(tablet, {.now = kNow + 24h}), "merge 0+1");
}

TEST(PolicyTest, ALongLoadKeepsRunsFewAndRewritesEachByteAFewTimes) {
  // As many as five fourfold merges bring together.
  constexpr int kFlushes = 1024;
  for (const uint64_t spread : {1, 10, 1000}) {
    test::Random random(spread);
    Tablet tablet;
    uint64_t rewritten = 0;
    for (int flush = 0; flush < kFlushes; ++flush) {
      tablet.runs.insert(tablet.runs.begin(), RunOf({.size = (1 + random.Below(spread)) << 16}));
      while (const std::optional<Plan> plan = PlanFor(tablet, {.now = kNow})) {
        ASSERT_GE(plan->count, 2);
        uint64_t bytes = 0;
        for (const auto& run : std::span(tablet.runs).subspan(plan->first, plan->count)) {
          bytes += run.bytes();
        }
        const auto first = tablet.runs.begin() + plan->first;
        *first = RunOf({.size = bytes});
        tablet.runs.erase(first + 1, first + plan->count);
        rewritten += bytes;
      }
      ASSERT_LE(tablet.runs.size(), 10);
    }
    EXPECT_LE(rewritten, 7 * tablet.bytes()) << spread;
  }
}

TEST(ExpirySamplerTest, FindsTheShareOfBytesThatHaveExpired) {
  // Half of the bytes expire, evenly over 1,000 seconds, though nine cells in ten do.
  ExpirySampler sampler;
  test::Random random(1);
  for (int cell = 0; cell < 100'000; ++cell) {
    if (random.OneIn(10)) {
      sampler.Add(kLastTime, 90);
    } else {
      sampler.Add(kNow + random.Between(0, 999) * 1s, 10);
    }
  }
  const FileSummary file{.expiries = sampler.Finish()};
  EXPECT_EQ(file.expiries.front(), kNow);
  EXPECT_EQ(file.ExpiredShare(kNow), 0);
  EXPECT_EQ(file.ExpiredShare(kNow + 375s), 0.125);
  EXPECT_EQ(file.ExpiredShare(kNow + 625s), 0.25);
  EXPECT_LE(file.ExpiredShare(kLastTime), 0.5);
}

}  // namespace
}  // namespace widetable::internal
