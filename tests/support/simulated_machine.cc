#include "support/simulated_machine.h"

#include <utility>

#include "absl/strings/str_format.h"
#include "support/environments.h"

namespace widetable::test {

SimulatedMachine::SimulatedMachine() : SimulatedMachine(TinyEnvironment()) {}

SimulatedMachine::SimulatedMachine(internal::Environment sizes) : sizes_(std::move(sizes)) {}

void SimulatedMachine::Pass(std::chrono::microseconds time) const {
  clock_.Advance(time);
  steady_clock_.Advance(time);
}

absl::StatusOr<Database> SimulatedMachine::Open(Options options) {
  const auto executor = std::make_shared<ManualExecutor>();
  internal::Environment driven = environment();
  driven.executor = executor;
  options.clock = uses_system_clock_ ? Options().clock : clock_;
  absl::StatusOr<Database> database = internal::OpenDatabase(kDirectory, options, driven);
  if (database.ok() && !options.read_only) executor_ = executor;
  return database;
}

absl::StatusOr<Database> SimulatedMachine::OpenAt(const std::string& directory,
                                                  Options options) const {
  options.clock = uses_system_clock_ ? Options().clock : clock_;
  return internal::OpenDatabase(directory, options, environment());
}

internal::Environment SimulatedMachine::environment() const {
  internal::Environment environment = sizes_;
  environment.file_system = disk_;
  environment.system_time = {clock_,
                             [steady = steady_clock_] { return steady().time_since_epoch(); }};
  environment.executor = std::make_shared<ManualExecutor>();
  return environment;
}

SimulatedMachine SimulatedMachine::AfterProcessDeath() const {
  return WithDisk(disk_->AfterProcessDeath());
}

SimulatedMachine SimulatedMachine::AfterPowerCut(std::uint64_t seed) const {
  return WithDisk(disk_->AfterPowerCut(seed));
}

SimulatedMachine SimulatedMachine::WithDisk(std::shared_ptr<SimulatedFileSystem> disk) const {
  SimulatedMachine copy = *this;
  copy.disk_ = std::move(disk);
  copy.executor_ = nullptr;
  return copy;
}

std::vector<std::string> SimulatedMachine::Names(std::string_view suffix) const {
  std::vector<std::string> names;
  for (const auto& [name, contents] : Files()) {
    if (name.ends_with(suffix)) names.push_back(name);
  }
  return names;
}

std::string SimulatedMachine::PathOf(std::string_view name) {
  return absl::StrFormat("%s/%s", kDirectory, name);
}

}  // namespace widetable::test
