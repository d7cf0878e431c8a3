#ifndef WIDETABLE_CLOUD_REMOTE_RESPONSES_H_
#define WIDETABLE_CLOUD_REMOTE_RESPONSES_H_

#include <chrono>
#include <memory>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "cloud/remote/attempts.h"
#include "cloud/remote/table_ref.h"

namespace widetable::remote {

// The responses of a call that may last any time, which is made again after a passing failure.
class Responses {
 public:
  // `rpc` must be of `table`, which must outlast this. The server may be silent for `quiet` beyond
  // the usual timeout.
  Responses(const TableRef& table, Rpc rpc, std::chrono::milliseconds quiet = {})
      : table_(table), rpc_(std::move(rpc)), quiet_(quiet) {}

  // False at the end. Each new call sends what `request` returns, which is null if it cannot
  // resume.
  absl::StatusOr<bool> Next(absl::FunctionRef<const Message*()> request, Message& response);

 private:
  const TableRef& table_;
  const Rpc rpc_;
  const std::chrono::milliseconds quiet_;
  std::unique_ptr<Call> call_;
  Cookies cookies_;
};

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_RESPONSES_H_
