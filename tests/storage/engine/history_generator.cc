#include "storage/engine/history_generator.h"

#include <chrono>
#include <string>

#include "support/model_index.h"

namespace widetable::test {
namespace {

using std::chrono::microseconds;

constexpr std::size_t kSnapshots = 2;

}  // namespace

HistoryGenerator::HistoryGenerator(std::uint64_t seed)
    : operations_(seed),
      length_(random().Pick({300, 300, 1000, 1000, 3000})),
      upkeep_rarity_(random().Pick({6, 20, 100})),
      work_rarity_(random().Pick({5, 20, 200})),
      clock_rarity_(random().Pick({6, 20, 100})) {}

std::optional<Step> HistoryGenerator::Next(const Model& model) {
  const std::size_t number = steps_made_++;
  if (number == 0) return step::Reopen{.sizes_seed = random().Bits()};
  if (number < length_) return AnyStep(model);
  // Whatever went wrong unseen comes to light at the end.
  const History ending = {
      step::FinishReads(),    step::ReadEverything(), step::Compact{model.tables().begin()->first},
      step::ReadEverything(), step::Reopen(),         step::ReadEverything()};
  if (number - length_ >= ending.size()) return std::nullopt;
  return ending[number - length_];
}

Step HistoryGenerator::AnyStep(const Model& model) {
  if (!model.tables().empty()) {
    if (random().OneIn(upkeep_rarity_)) return AnyUpkeep(model);
    if (random().OneIn(work_rarity_)) {
      return step::Work{random().Pick({1, 1, 1, 2, 5, 100}), random().Below(4)};
    }
    if (random().OneIn(clock_rarity_)) return AnyClockMove();
    if (random().OneIn(100)) return step::TakeSnapshot{random().Below(kSnapshots)};
    if (random().OneIn(400)) return step::ReleaseSnapshots();
    if (random().OneIn(60)) return step::FinishReads();
    if (random().OneIn(80)) return step::ReadEverything{.read_only = random().OneIn(5)};
    if (random().OneIn(3)) return AnyRead(model);
    if (random().OneIn(30)) return step::Write{operations_.NextTransaction(model)};
    if (random().OneIn(400)) {
      if (const auto index = AnyIndex(model.tables(), random())) return step::EnsureIndex{*index};
    }
  }
  return step::Write{operations_.Next(model), {.sync = random().OneIn(20)}};
}

Step HistoryGenerator::AnyUpkeep(const Model& model) {
  if (random().OneIn(10)) return step::Compact{random().PickFrom(model.tables()).first};
  if (random().OneIn(7)) return step::Reopen{random().OneIn(2), random().Bits()};
  return step::Flush();
}

Step HistoryGenerator::AnyRead(const Model& model) {
  ArgumentGenerator& arguments = operations_.arguments();
  const auto& [name, table] = random().PickFrom(model.tables());
  step::Source source = {name};
  if (random().OneIn(5)) source.snapshot = random().Below(kSnapshots);
  const ModelFilter filter =
      random().OneIn(4) ? ModelFilter() : arguments.AnyFilter(table.schema, model.now());
  if (!random().OneIn(3)) return step::ReadRow{source, arguments.Key(), filter};

  step::ReadRows read = {.source = source, .filter = filter};
  for (int parts = random().Pick({0, 1, 1, 1, 1, 2, 2, 3, 8}); parts > 0; --parts) {
    if (random().OneIn(3)) {
      read.rows.AddKey(arguments.Key());
    } else {
      read.rows.AddRange(random().OneIn(6) ? RowRange::All() : arguments.KeyRange());
    }
  }
  read.options.reversed = random().OneIn(3);
  if (random().OneIn(3)) read.options.limit = random().Pick({0, 1, 1, 2, 3, 10});
  if (random().OneIn(4)) read.options.resume_after = arguments.Key();
  if (random().OneIn(4)) read.options.piece_bytes = random().Pick({1, 10, 40, 300, 5000});
  if (random().OneIn(6)) read.pause_after = random().Pick({0, 1, 2, 5});
  return read;
}

step::MoveClock HistoryGenerator::AnyClockMove() {
  // Long enough for the engine to tidy up an idle table.
  if (random().OneIn(60)) {
    return {random().Pick<microseconds>({std::chrono::minutes(11), std::chrono::hours(25)})};
  }
  // Long enough for it to judge the load.
  if (random().OneIn(20)) return {std::chrono::seconds(5)};
  const microseconds distance(random().Pick({1, 499, 1000, 1000, 1000, 2000, 7000}));
  return {random().OneIn(6) ? -distance : distance};
}

}  // namespace widetable::test
