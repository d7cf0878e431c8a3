#ifndef WIDETABLE_TESTS_SUPPORT_SIMULATED_MACHINE_H_
#define WIDETABLE_TESTS_SUPPORT_SIMULATED_MACHINE_H_

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/engine/environment.h"
#include "support/fake_clock.h"
#include "support/manual_executor.h"
#include "support/simulated_file_system.h"
#include "widetable/database.h"

namespace widetable::test {

// The disk, clock and background work of one database, all in the test's hands.
class SimulatedMachine {
 public:
  static constexpr const char* kDirectory = "/db";
  static constexpr const char* kManifest = "widetable.manifest";

  // With the sizes of TinyEnvironment, or of `sizes`.
  SimulatedMachine();
  explicit SimulatedMachine(internal::Environment sizes);

  // Makes clock() the system's clock, which a database does not take on trust. By default it is a
  // clock of the user's own.
  void UseSystemClock() { uses_system_clock_ = true; }
  // Lets time pass. A change of clock() alone is a leap.
  void Pass(std::chrono::microseconds time) const;

  // Opens kDirectory. The clock in `options` is not used.
  absl::StatusOr<Database> Open(Options options = {});
  absl::StatusOr<Database> OpenReadOnly() { return Open({.read_only = true}); }
  // Opens another directory, whose background work never runs.
  absl::StatusOr<Database> OpenAt(const std::string& directory, Options options = {}) const;

  // Its sizes and its disk, with an executor that nothing drives.
  internal::Environment environment() const;

  // Copies with the same clock, whose disks are as SimulatedFileSystem describes.
  SimulatedMachine AfterProcessDeath() const;
  SimulatedMachine AfterPowerCut(std::uint64_t seed) const;

  SimulatedFileSystem& disk() const { return *disk_; }
  const FakeClock& clock() const { return clock_; }
  // Of the writer that was opened last.
  ManualExecutor& executor() const { return *executor_; }

  // The database's files, by name, and the sorted names of those that end in `suffix`.
  std::map<std::string, std::string> Files() const { return disk_->Files(kDirectory); }
  std::vector<std::string> Names(std::string_view suffix) const;
  static std::string PathOf(std::string_view name);

 private:
  SimulatedMachine WithDisk(std::shared_ptr<SimulatedFileSystem> disk) const;

  internal::Environment sizes_;
  std::shared_ptr<SimulatedFileSystem> disk_ = SimulatedFileSystem::New();
  FakeClock clock_;
  FakeClock steady_clock_;
  bool uses_system_clock_ = false;
  std::shared_ptr<ManualExecutor> executor_;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_SIMULATED_MACHINE_H_
