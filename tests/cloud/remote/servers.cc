#include "cloud/remote/servers.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <utility>

namespace widetable::test {
namespace {

constexpr std::string_view kHost = "127.0.0.1:";

std::string AddressOf(int port) { return std::string(kHost) + std::to_string(port); }

}  // namespace

absl::StatusOr<Database> ConnectTo(int port, const remote::ConnectOptions& options,
                                   std::string_view url) {
  if (setenv("BIGTABLE_EMULATOR_HOST", AddressOf(port).c_str(), /*replace=*/1) != 0) std::abort();
  return remote::Connect(url, options);
}

std::unique_ptr<ServerProcess> ServerProcess::Ours(const std::filesystem::path& directory, int port,
                                                   const std::vector<std::string>& options) {
  std::vector<std::string> command = {WIDETABLE_PROGRAM, "--db",     directory,
                                      "serve",           "--listen", AddressOf(port)};
  command.insert(command.end(), options.begin(), options.end());
  return std::make_unique<ServerProcess>(std::move(command));
}

std::unique_ptr<ServerProcess> ServerProcess::Emulator() {
  if (!std::filesystem::exists(WIDETABLE_EMULATOR)) return nullptr;
  return std::make_unique<ServerProcess>(
      std::vector<std::string>{WIDETABLE_EMULATOR, "-host", "127.0.0.1", "-port", "0"});
}

ServerProcess::ServerProcess(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  // The test has other threads, so the child does nothing but start the program.
  child_.emplace([&] {
    const pid_t id = getpid();
    if (write(ends[1], &id, sizeof(id)) != sizeof(id)) _exit(1);
    dup2(ends[1], STDOUT_FILENO);
    execv(arguments.front(), arguments.data());
    _exit(1);
  });
  close(ends[1]);
  output_ = ends[0];

  if (read(output_, &id_, sizeof(id_)) != sizeof(id_)) throw std::runtime_error("cannot fork");
  std::string line;
  for (char c = 0; read(output_, &c, 1) == 1 && c != '\n';) line += c;
  const std::size_t host = line.find(kHost);
  if (host == std::string::npos) throw std::runtime_error(command.front() + " did not start");
  port_ = std::stoi(line.substr(host + kHost.size()));
}

std::size_t ServerProcess::PeakResidentBytes() const {
  std::ifstream status("/proc/" + std::to_string(id_) + "/status");
  std::size_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) return kibibytes << 10;
  }
  throw std::runtime_error("the server is not running");
}

ServerProcess::~ServerProcess() {
  child_.reset();
  close(output_);
}

}  // namespace widetable::test
