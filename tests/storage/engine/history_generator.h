#ifndef WIDETABLE_TESTS_STORAGE_ENGINE_HISTORY_GENERATOR_H_
#define WIDETABLE_TESTS_STORAGE_ENGINE_HISTORY_GENERATOR_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "storage/engine/history.h"
#include "support/model.h"
#include "support/operation_generator.h"

namespace widetable::test {

// The steps of one seeded history. The seed also sets its length and its temper: in some, data
// dwells in a large memtable or in a tall stack of runs, and in others it is never left alone.
class HistoryGenerator {
 public:
  explicit HistoryGenerator(std::uint64_t seed);

  // A step that suits the state of `model`, or nullopt at the end.
  std::optional<Step> Next(const Model& model);

 private:
  Random& random() { return operations_.arguments().random(); }

  Step AnyStep(const Model& model);
  Step AnyUpkeep(const Model& model);
  Step AnyRead(const Model& model);
  step::MoveClock AnyClockMove();

  OperationGenerator operations_;
  std::size_t length_;
  std::size_t upkeep_rarity_;
  std::size_t work_rarity_;
  std::size_t clock_rarity_;
  std::size_t steps_made_ = 0;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_STORAGE_ENGINE_HISTORY_GENERATOR_H_
