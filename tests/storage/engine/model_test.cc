// Random histories, on the engine and on a plain model, which must always agree.
//
//   WIDETABLE_SEED=7 WIDETABLE_OPERATIONS=5000000 storage_test --gtest_filter='ModelTest.*'
//
// runs the histories with seeds 7, 8, 9 and so on, until they add up to that many steps. So with
// WIDETABLE_OPERATIONS=1, it runs the one history.
#include <cstdint>
#include <iostream>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "gtest/gtest.h"
#include "storage/engine/history.h"
#include "storage/engine/history_generator.h"
#include "storage/engine/history_runner.h"
#include "support/environments.h"

namespace widetable::test {
namespace {

constexpr std::uint64_t kUsualOperations = kSanitized ? 20'000 : 200'000;

struct Trial {
  // Up to the disagreement, if there was one.
  History history = {};
  std::optional<Disagreement> disagreement = std::nullopt;
};

Trial RunSeed(std::uint64_t seed, Coverage* coverage) {
  Trial trial;
  HistoryGenerator generator(seed);
  HistoryRunner runner(coverage);
  try {
    while (std::optional<Step> step = generator.Next(runner.model())) {
      runner.Run(trial.history.emplace_back(*std::move(step)));
    }
  } catch (const Disagreement& disagreement) {
    trial.disagreement = disagreement;
  }
  return trial;
}

std::string Explain(const Trial& trial) {
  Disagreement last = *trial.disagreement;
  const History shrunk = Shrink(trial.history, [&](const History& candidate) {
    const std::optional<Disagreement> found = Replay(candidate);
    if (!found || found->kind != last.kind) return false;
    last = *found;
    return true;
  });
  return absl::StrFormat("%d steps shrank to these, with the clock starting at %d:\n%s%s: %s",
                         trial.history.size(), FakeClock::kStart.time_since_epoch().count(),
                         Describe(shrunk), last.kind, last.details);
}

TEST(ModelTest, TheEngineAgreesWithTheModel) {
  const std::uint64_t operations =
      NumberFromEnvironment("WIDETABLE_OPERATIONS").value_or(kUsualOperations);
  Coverage coverage;
  std::uint64_t done = 0;
  std::cout << "Seeds:";
  for (std::uint64_t seed = NumberFromEnvironment("WIDETABLE_SEED").value_or(1); done < operations;
       ++seed) {
    // Before it runs, in case it crashes.
    std::cout << ' ' << seed << std::flush;
    const Trial trial = RunSeed(seed, &coverage);
    if (trial.disagreement) {
      std::cout << "\nShrinking: " << trial.disagreement->kind << '\n' << std::flush;
      FAIL() << "WIDETABLE_SEED=" << seed << " WIDETABLE_OPERATIONS=1\n" << Explain(trial);
    }
    done += trial.history.size();
  }
  std::cout << absl::StreamFormat(
      "\n%d steps, %d flushes, %d compactions, %d splits (%d for load), %d merges, "
      "%d recoveries, %d cells compared, %d change records replayed\n",
      done, coverage.flushes, coverage.compactions, coverage.splits, coverage.busy_splits,
      coverage.merges, coverage.recoveries, coverage.cells_compared, coverage.records_replayed);

  if (operations < kUsualOperations) return;
  EXPECT_GT(coverage.flushes, done / 200);
  EXPECT_GT(coverage.compactions, done / 500);
  EXPECT_GT(coverage.background_jobs, done / 500);
  EXPECT_GT(coverage.splits, done / 2000);
  EXPECT_GT(coverage.busy_splits, 0);
  EXPECT_GT(coverage.merges, 0);
  EXPECT_GT(coverage.records_replayed, done / 10);
  EXPECT_GT(coverage.recoveries, done / 2000);
  EXPECT_GT(coverage.cells_compared, done);
  EXPECT_GT(coverage.rows_found_by_index, done / 100);
}

TEST(ModelTest, ShrinkingKeepsOnlyWhatAFailureNeeds) {
  Coverage coverage;
  History history = RunSeed(1, &coverage).history;
  const Edit culprit = {Edit::Kind::kDeleteFamily, "culprit"};
  history.insert(history.begin() + std::ssize(history) / 2,
                 step::Write{{"t", Apply{"row", {Edit(), culprit, Edit()}}}});

  // It fails if the culprit comes before a reading of everything.
  const History shrunk = Shrink(history, [](const History& candidate) {
    const std::string text = Describe(candidate);
    return text.find("Read everything\n", text.find("culprit")) != std::string::npos;
  });
  EXPECT_EQ(Describe(shrunk),
            "   1  t: Apply row {DeleteFamily culprit}\n"
            "   2  Read everything\n");
}

}  // namespace
}  // namespace widetable::test
