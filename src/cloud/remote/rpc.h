#ifndef WIDETABLE_CLOUD_REMOTE_RPC_H_
#define WIDETABLE_CLOUD_REMOTE_RPC_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "cloud/remote/attempts.h"

namespace widetable::remote {

// A method of the service, and what it is called on.
struct Rpc {
  enum class Service : uint8_t { kData, kAdmin, kNative, kOperations };

  static Rpc Admin(std::string_view method, std::string_view field, std::string_view name) {
    return {Service::kAdmin, method, field, name};
  }
  static Rpc Native(std::string_view method) { return {Service::kNative, method}; }

  Rpc Until(std::stop_token token,
            std::optional<std::chrono::milliseconds> limit = std::nullopt) && {
    stop = std::move(token);
    timeout = limit;
    return std::move(*this);
  }

  // Whether it may succeed if it is sent again. A session that is Aborted stays so.
  bool MayRetryAfter(const absl::Status& status) const {
    return IsTransient(status) && !stop.stop_requested() &&
           (session.empty() || !absl::IsAborted(status));
  }

  Service service;
  std::string_view method;
  // The request's field by which the service routes it, and its value.
  std::string_view field = {};
  std::string_view resource = {};
  // The id of a snapshot or a transaction at a widetable server.
  std::string_view session = {};
  // In place of the one in ConnectOptions.
  std::optional<std::chrono::milliseconds> timeout = std::nullopt;
  std::stop_token stop = {};
  // For a write: whether it must survive a power cut, and whether it has an idempotency token.
  bool sync = false;
  bool has_token = false;
  // The cluster to try first.
  std::optional<size_t> home = std::nullopt;
};

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_RPC_H_
