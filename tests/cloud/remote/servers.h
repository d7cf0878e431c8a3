// Real servers on 127.0.0.1, each a child process, and the only way in which tests connect.
#ifndef WIDETABLE_TESTS_CLOUD_REMOTE_SERVERS_H_
#define WIDETABLE_TESTS_CLOUD_REMOTE_SERVERS_H_

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "support/child_process.h"
#include "widetable/database.h"
#include "widetable/remote.h"

namespace widetable::test {

// Sets BIGTABLE_EMULATOR_HOST first, so that no test can look for credentials or reach Google.
absl::StatusOr<Database> ConnectTo(int port, const remote::ConnectOptions& options = {},
                                   std::string_view url = "bigtable://p/i");

// It is killed when destroyed.
class ServerProcess {
 public:
  // `widetable serve`. Port 0 is any that is free.
  static std::unique_ptr<ServerProcess> Ours(const std::filesystem::path& directory, int port = 0,
                                             const std::vector<std::string>& options = {});
  // Null if it is not installed.
  static std::unique_ptr<ServerProcess> Emulator();

  // Runs `command`, and waits for a line of output with its address.
  explicit ServerProcess(std::vector<std::string> command);
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess();

  int port() const { return port_; }
  // The most memory that it has had resident.
  std::size_t PeakResidentBytes() const;

 private:
  std::optional<ChildProcess> child_;
  pid_t id_ = 0;
  int output_ = -1;
  int port_ = 0;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_CLOUD_REMOTE_SERVERS_H_
