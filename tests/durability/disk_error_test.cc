// Fails each file operation of a script in turn, in each way that it can fail.
//
//   WIDETABLE_FAULT_SCRIPTS=100 WIDETABLE_FAULT_SEED=1000 build/release/tests/durability_test
#include <cstdint>
#include <exception>
#include <string>
#include <tuple>

#include "absl/strings/str_format.h"
#include "durability/history.h"
#include "durability/script.h"
#include "gtest/gtest.h"
#include "support/environments.h"
#include "support/simulated_file_system.h"

namespace widetable::test {
namespace {

struct Trouble {
  const char* name = "";
  Fault fault = Fault::kNone;
  bool (*strikes)(const FileOperation&) = nullptr;
};

bool Any(const FileOperation& /*operation*/) { return true; }
bool Writes(const FileOperation& operation) { return operation.Writes(); }
bool NeedsSpace(const FileOperation& operation) { return operation.NeedsSpace(); }
bool Appends(const FileOperation& operation) {
  return operation.kind == FileOperation::Kind::kAppend;
}
bool NeedsDescriptor(const FileOperation& operation) { return operation.NeedsDescriptor(); }

constexpr Trouble kTroubles[] = {
    {"IoError", Fault::kIoError, Any},
    {"LateIoError", Fault::kLateIoError, Writes},
    {"DiskFull", Fault::kDiskFull, NeedsSpace},
    {"ShortWrite", Fault::kShortWrite, Appends},
    {"NoDescriptors", Fault::kNoDescriptors, NeedsDescriptor},
};

// The parameters are the trouble, and whether it lasts.
class DiskErrorTest : public testing::TestWithParam<std::tuple<Trouble, bool>> {
 protected:
  static constexpr int kSteps = kSanitized ? 20 : 50;
  static constexpr int kStepsInTrouble = 3;

  // Runs a script whose operation number `first`, of those that the trouble strikes, is the first
  // to fail. False if it has too few.
  static bool RunFailingAt(std::uint64_t seed, std::uint64_t first) {
    const Trouble trouble = std::get<Trouble>(GetParam());
    const bool lasts = std::get<bool>(GetParam());
    std::uint64_t seen = 0;
    bool mended = false;
    std::string failed;
    Script script(seed, [&](const FileOperation& operation) {
      if (mended || !trouble.strikes(operation) || seen++ < first) return Fault::kNone;
      if (failed.empty()) failed = operation.ToString();
      mended = !lasts;
      return trouble.fault;
    });
    try {
      for (int step = 0; step < kSteps && failed.empty(); ++step) script.Step();
      if (failed.empty()) return false;
      CheckCrashes(script, first);
      for (int step = 0; step < kStepsInTrouble; ++step) script.Step();
      script.Read();
      CheckCrashes(script, first + 1);

      mended = true;  // From here on, Script accepts no error.
      script.WriteSynced();
      CheckCrashes(script, first + 2);
      script.Close();
      script.Read();
    } catch (const std::exception& error) {
      ADD_FAILURE() << absl::StrFormat("Seed %d, failing operation %d (%s):\n%s%s", seed, first,
                                       failed, script.Transcript(), error.what());
      return false;
    }
    return true;
  }

 private:
  static void CheckCrashes(const Script& script, std::uint64_t seed) {
    const Promise promise = script.promise();
    RequireRecovery(script.machine().AfterProcessDeath(), promise.after_process_death);
    RequireRecovery(script.machine().AfterPowerCut(seed), promise.after_power_cut);
  }
};

TEST_P(DiskErrorTest, LosesNothingAcknowledgedAndWritingResumes) {
  const std::uint64_t first_seed = NumberFromEnvironment("WIDETABLE_FAULT_SEED").value_or(1);
  const std::uint64_t scripts = NumberFromEnvironment("WIDETABLE_FAULT_SCRIPTS").value_or(2);
  std::uint64_t failures = 0;
  for (std::uint64_t seed = first_seed; seed < first_seed + scripts && !HasFailure(); ++seed) {
    for (std::uint64_t first = 0; RunFailingAt(seed, first); ++first) ++failures;
  }
  absl::PrintF("%d operations failed in turn\n", failures);
  EXPECT_GE(failures, 10 * scripts);
}

INSTANTIATE_TEST_SUITE_P(Each, DiskErrorTest,
                         testing::Combine(testing::ValuesIn(kTroubles), testing::Bool()),
                         [](const auto& test) {
                           return absl::StrFormat("%s%s", std::get<Trouble>(test.param).name,
                                                  std::get<bool>(test.param) ? "Lasting" : "Once");
                         });

}  // namespace
}  // namespace widetable::test
