#include "cloud/wire/status.h"

#include <algorithm>
#include <cstddef>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "cloud/wire/times.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::wire {
namespace {

// Clients take 8 KiB of headers by default, and gRPC may spell a byte with three.
constexpr size_t kMaxMessageBytes = 2000;

std::string Printable(absl::string_view message, size_t max_bytes = kMaxMessageBytes) {
  std::string text;
  for (const char c : message) {
    if (text.size() >= max_bytes) return text + "...";
    if (absl::ascii_isprint(c)) {
      text += c;
    } else {
      internal::AppendSprintf(&text, "\\x%02x", static_cast<unsigned char>(c));
    }
  }
  return text;
}

absl::Status MakeStatus(int code, absl::string_view message) {
  const bool known = code >= 0 && code <= static_cast<int>(absl::StatusCode::kUnauthenticated);
  return absl::Status(known ? static_cast<absl::StatusCode>(code) : absl::StatusCode::kUnknown,
                      Printable(message));
}

constexpr char kRetryInfoUrl[] = "type.googleapis.com/google.rpc.RetryInfo";
// The payloads that travel, as details with the same names.
constexpr const char* kPayloadUrls[] = {internal::kOutcomeUnknownUrl, kRetryInfoUrl};

absl::Status WithPayloadsOf(const v2::Status& sent, absl::Status status) {
  for (const v2::Status::Any& detail : sent.details()) {
    if (std::ranges::count(kPayloadUrls, detail.type_url()) > 0)
      status.SetPayload(detail.type_url(), absl::Cord(detail.value()));
  }
  return status;
}

}  // namespace

grpc::Status ToWire(const absl::Status& status) {
  const auto code = static_cast<grpc::StatusCode>(status.code());
  v2::Status details;
  ToWire(status, details);
  if (details.details().empty()) return {code, details.message()};
  // The details repeat the code and the message, and some clients check that they agree. So the
  // headers hold the message twice.
  details.set_message(Printable(status.message(), kMaxMessageBytes / 2));
  return {code, details.message(), details.SerializeAsString()};
}

absl::Status FromWire(const grpc::Status& status) {
  if (status.ok()) return absl::OkStatus();
  v2::Status details;
  if (!details.ParseFromString(status.error_details())) details.Clear();
  return WithPayloadsOf(details, MakeStatus(status.error_code(), status.error_message()));
}

void ToWire(const absl::Status& status, v2::Status& out) {
  if (status.ok()) return;
  out.set_code(static_cast<int>(status.code()));
  out.set_message(Printable(status.message()));
  for (const char* url : kPayloadUrls) {
    const auto payload = status.GetPayload(url);
    if (!payload) continue;
    v2::Status::Any& detail = *out.add_details();
    detail.set_type_url(url);
    detail.set_value(std::string(*payload));
  }
}

absl::Status FromWire(const v2::Status& status) {
  return WithPayloadsOf(status, MakeStatus(status.code(), status.message()));
}

absl::Status WithRetryDelay(absl::Status status, std::chrono::microseconds delay) {
  v2::RetryInfo info;
  ToWire(delay, *info.mutable_retry_delay());
  // Cord's constructor for a temporary is a template, which clang and GCC give different symbols.
  const std::string bytes = info.SerializeAsString();
  status.SetPayload(kRetryInfoUrl, absl::Cord(bytes));
  return status;
}

std::optional<std::chrono::microseconds> RetryDelayOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kRetryInfoUrl);
  v2::RetryInfo info;
  if (!payload || !info.ParseFromString(std::string(*payload))) return std::nullopt;
  const absl::StatusOr<std::chrono::microseconds> delay = FromWire(info.retry_delay());
  return delay.ok() ? std::optional(*delay) : std::nullopt;
}

}  // namespace widetable::wire
