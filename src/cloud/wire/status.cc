#include "cloud/wire/status.h"

#include <cstddef>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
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

// The sender's message already says what the mark does.
absl::Status WithMarkOf(const v2::Status& sent, absl::Status status) {
  for (const v2::Status::Any& detail : sent.details()) {
    if (detail.type_url() == internal::kOutcomeUnknownUrl) {
      status.SetPayload(internal::kOutcomeUnknownUrl, absl::Cord());
    }
  }
  return status;
}

}  // namespace

grpc::Status ToWire(const absl::Status& status) {
  const auto code = static_cast<grpc::StatusCode>(status.code());
  if (!IsOutcomeUnknown(status)) return {code, Printable(status.message())};
  // The details repeat the code and the message, and some clients check that they agree. So the
  // headers hold the message twice.
  v2::Status details;
  ToWire(status, details);
  details.set_message(Printable(status.message(), kMaxMessageBytes / 2));
  return {code, details.message(), details.SerializeAsString()};
}

absl::Status FromWire(const grpc::Status& status) {
  if (status.ok()) return absl::OkStatus();
  v2::Status details;
  if (!details.ParseFromString(status.error_details())) details.Clear();
  return WithMarkOf(details, MakeStatus(status.error_code(), status.error_message()));
}

void ToWire(const absl::Status& status, v2::Status& out) {
  if (status.ok()) return;
  out.set_code(static_cast<int>(status.code()));
  out.set_message(Printable(status.message()));
  if (IsOutcomeUnknown(status)) out.add_details()->set_type_url(internal::kOutcomeUnknownUrl);
}

absl::Status FromWire(const v2::Status& status) {
  return WithMarkOf(status, MakeStatus(status.code(), status.message()));
}

}  // namespace widetable::wire
