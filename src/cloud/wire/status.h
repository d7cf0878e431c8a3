// Statuses, to and from gRPC's and those of MutateRows' entries. The codes are the same.
#ifndef WIDETABLE_CLOUD_WIRE_STATUS_H_
#define WIDETABLE_CLOUD_WIRE_STATUS_H_

#include <grpcpp/support/status.h>

#include <chrono>
#include <optional>

#include "absl/status/status.h"
#include "cloud/wire/messages.h"

namespace widetable::wire {

// A message is made printable ASCII in both directions, and cut to fit in a header. The mark of
// IsOutcomeUnknown travels as a detail of a google.rpc.Status, which other clients pass over.
grpc::Status ToWire(const absl::Status& status);
absl::Status FromWire(const grpc::Status& status);

void ToWire(const absl::Status& status, v2::Status& out);
absl::Status FromWire(const v2::Status& status);

// RetryInfo: the server's word that the request may be sent again after this delay.
absl::Status WithRetryDelay(absl::Status status, std::chrono::microseconds delay);
std::optional<std::chrono::microseconds> RetryDelayOf(const absl::Status& status);

}  // namespace widetable::wire

#endif  // WIDETABLE_CLOUD_WIRE_STATUS_H_
