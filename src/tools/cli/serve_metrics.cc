#include "tools/cli/serve_metrics.h"

#include <httplib.h>

#include <atomic>
#include <thread>

#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "tools/cli/errors.h"

namespace widetable::cli {
namespace {

class HttpMetrics final : public MetricsEndpoint {
 public:
  explicit HttpMetrics(const server::Server& server) {
    http_.new_task_queue = [] { return new httplib::ThreadPool(2); };
    // The library's own options would let a second server share the port.
    http_.set_socket_options([](int socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    });
    http_.set_keep_alive_max_count(1);
    http_.set_payload_max_length(0);
    http_.Get("/metrics",
              [&server](const httplib::Request& /*request*/, httplib::Response& response) {
                const absl::StatusOr<std::string> text = server.GetMetrics();
                response.status = text.ok() ? 200 : 503;
                response.set_content(text.ok() ? *text : text.status().ToString(),
                                     "text/plain; version=0.0.4");
              });
  }

  ~HttpMetrics() override {
    // A stop is heard only once the thread is listening.
    while (thread_.joinable() && !ended_ && !http_.is_running()) std::this_thread::yield();
    http_.stop();
  }

  absl::Status Listen(const std::string& address) {
    const std::string host = address.substr(0, address.rfind(':'));
    const std::string bare(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
    int port = std::stoi(address.substr(host.size() + 1));
    port = port == 0 ? http_.bind_to_any_port(bare) : http_.bind_to_port(bare, port) ? port : -1;
    if (port < 0) return Failure("cannot listen at %s for metrics", address);
    url_ = absl::StrFormat("http://%s:%d/metrics", host, port);
    thread_ = std::jthread([this] {
      http_.listen_after_bind();
      ended_ = true;
    });
    return absl::OkStatus();
  }

  std::string url() const override { return url_; }

 private:
  httplib::Server http_;
  std::string url_;
  std::atomic<bool> ended_ = false;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsEndpoint>> MetricsEndpoint::Start(
    const std::string& address, const server::Server& server) {
  auto endpoint = std::make_unique<HttpMetrics>(server);
  WT_CLI_CHECK(endpoint->Listen(address));
  return endpoint;
}

}  // namespace widetable::cli
