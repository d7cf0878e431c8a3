// Random histories that go on in the middle of compactions, on one thread, so that a seed replays.
#include <chrono>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/engine/environment.h"
#include "storage/maintenance/maintenance.h"
#include "support/environments.h"
#include "support/manual_executor.h"
#include "support/model.h"
#include "support/operation.h"
#include "support/operation_generator.h"
#include "support/random.h"
#include "support/simulated_file_system.h"
#include "support/simulated_machine.h"
#include "support/status_matchers.h"
#include "widetable/database.h"

namespace widetable::test {
namespace {

using namespace std::chrono_literals;

class CompactingExecutor final : public ManualExecutor {
 public:
  // The first worker flushes, and the others compact.
  void Start(std::vector<Worker> workers) override { compact_ = workers.at(1); }
  void Stop() override { compact_ = nullptr; }

  bool RunJob() const { return compact_(); }

 private:
  Worker compact_;
};

class Interleaver {
 public:
  explicit Interleaver(std::uint64_t seed)
      : random_(seed),
        generator_(random_.Bits()),
        machine_(RandomTinyEnvironment(random_)),
        database_(Open()),
        model_(machine_.clock()()) {
    machine_.disk().Intercept([this](const FileOperation& operation) { return On(operation); });
  }
  Interleaver(const Interleaver&) = delete;
  Interleaver& operator=(const Interleaver&) = delete;
  ~Interleaver() { machine_.disk().Intercept(nullptr); }

  void Work(int operations) {
    for (; operations > 0 && !testing::Test::HasFailure(); --operations) {
      if (random_.OneIn(6)) Flush();
      if (random_.OneIn(8) && depth_ < 2) RunJobs();
      if (random_.OneIn(10)) MoveClock();
      const Operation operation = generator_.Next(model_);
      EXPECT_EQ(Describe(Perform(operation, database_)), Describe(model_.Perform(operation)));
    }
  }

  void Check() const {
    EXPECT_EQ(FirstDifference(model_.tables(), Must(ReadTables(database_))), "");
    SimulatedMachine copy = machine_.AfterProcessDeath();
    EXPECT_EQ(FirstDifference(model_.tables(), Must(ReadTables(Must(copy.Open())))), "");
    EXPECT_THAT(Must(internal::Verify(SimulatedMachine::kDirectory, copy.environment())).problems,
                testing::IsEmpty());
  }

  int interruptions() const { return interruptions_; }

 private:
  enum class Doing : std::uint8_t { kOther, kJob, kFaultyFlush };

  Database Open() const {
    internal::Environment environment = machine_.environment();
    environment.executor = executor_;
    return Must(internal::OpenDatabase(SimulatedMachine::kDirectory, {.clock = machine_.clock()},
                                       environment));
  }

  Fault On(const FileOperation& operation) {
    if (doing_ == Doing::kFaultyFlush && operation.kind == FileOperation::Kind::kRead) {
      return random_.OneIn(4) ? Fault::kIoError : Fault::kNone;
    }
    // A compaction holds no lock while it creates a file.
    if (doing_ == Doing::kJob && operation.kind == FileOperation::Kind::kCreate &&
        operation.path.ends_with(".rows") && random_.OneIn(2)) {
      doing_ = Doing::kOther;
      ++interruptions_;
      Work(random_.Pick({1, 5, 15}));
    }
    return Fault::kNone;
  }

  void Flush() {
    doing_ = random_.OneIn(3) ? Doing::kFaultyFlush : Doing::kOther;
    database_.Flush().IgnoreError();
    doing_ = Doing::kOther;
    Must(database_.Flush());
  }

  void RunJobs() {
    ++depth_;
    for (int jobs = random_.Pick({1, 3, 10}); jobs > 0; --jobs) {
      doing_ = Doing::kJob;
      if (!executor_->RunJob()) break;
    }
    doing_ = Doing::kOther;
    --depth_;
  }

  void MoveClock() {
    // The long steps are enough for tablets to merge, and for any garbage to be due.
    machine_.clock().Advance(random_.OneIn(15) ? random_.Pick<std::chrono::minutes>({2min, 25h})
                                               : 1ms);
    model_.AdvanceTo(machine_.clock()());
  }

  Random random_;
  OperationGenerator generator_;
  SimulatedMachine machine_;
  const std::shared_ptr<CompactingExecutor> executor_ = std::make_shared<CompactingExecutor>();
  const Database database_;
  Model model_;
  Doing doing_ = Doing::kOther;
  int depth_ = 0;
  int interruptions_ = 0;
};

TEST(InterleavingTest, NothingThatHappensDuringACompactionChangesAnAnswer) {
  const std::uint64_t seeds =
      NumberFromEnvironment("WIDETABLE_SEEDS").value_or(kSanitized ? 5 : 30);
  std::uint64_t interruptions = 0;
  for (std::uint64_t seed = 1; seed <= seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Interleaver interleaver(seed);
    for (int round = 0; round < 10; ++round) {
      interleaver.Work(20);
      interleaver.Check();
    }
    interruptions += interleaver.interruptions();
  }
  EXPECT_GT(interruptions, 5 * seeds);
}

}  // namespace
}  // namespace widetable::test
