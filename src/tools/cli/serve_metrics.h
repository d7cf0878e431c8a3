#ifndef WIDETABLE_TOOLS_CLI_SERVE_METRICS_H_
#define WIDETABLE_TOOLS_CLI_SERVE_METRICS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "widetable/server.h"

namespace widetable::cli {

// Answers GET /metrics over HTTP, until it is destroyed.
class MetricsEndpoint {
 public:
  // `address` is as ServerOptions::listen, and has been checked. `server` must outlast the result.
  static absl::StatusOr<std::unique_ptr<MetricsEndpoint>> Start(const std::string& address,
                                                                const server::Server& server);

  virtual ~MetricsEndpoint() = default;
  virtual std::string url() const = 0;
};

}  // namespace widetable::cli

#endif  // WIDETABLE_TOOLS_CLI_SERVE_METRICS_H_
