#ifndef WIDETABLE_TESTS_CLOUD_REMOTE_FAKE_SERVICE_H_
#define WIDETABLE_TESTS_CLOUD_REMOTE_FAKE_SERVICE_H_

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace widetable::test {

// A gRPC server on 127.0.0.1 that answers from a script, and records what it is asked. It knows no
// protocol: messages are bytes. With nothing in the script, it answers with one empty message.
class FakeService {
 public:
  struct Reply {
    std::vector<std::string> messages = {};
    // Without one, the call hangs after the messages.
    std::optional<absl::Status> status = absl::OkStatus();
    std::map<std::string, std::string> trailers = {};
  };

  struct Request {
    std::string method;
    std::map<std::string, std::string> headers;
    std::optional<std::chrono::milliseconds> timeout;
    std::string message;
  };

  FakeService();
  ~FakeService();

  int port() const;
  // Replaces the script, and forgets the requests so far.
  void Script(std::vector<Reply> replies);
  std::vector<Request> requests() const;
  // Waits until no call is open.
  void AwaitIdle() const;
  void Stop();

 private:
  class Server;

  std::unique_ptr<Server> server_;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_CLOUD_REMOTE_FAKE_SERVICE_H_
