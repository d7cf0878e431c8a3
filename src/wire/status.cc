#include "wire/status.h"

#include <cstddef>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"

namespace widetable::wire {
namespace {

// Clients take 8 KiB of headers by default, and gRPC may spell a byte with three.
constexpr size_t kMaxMessageBytes = 2000;

std::string Printable(absl::string_view message) {
  std::string text;
  for (const char c : message) {
    if (text.size() >= kMaxMessageBytes) return text + "...";
    if (absl::ascii_isprint(c)) {
      text += c;
    } else {
      absl::StrAppendFormat(&text, "\\x%02x", static_cast<unsigned char>(c));
    }
  }
  return text;
}

absl::Status MakeStatus(int code, absl::string_view message) {
  const bool known = code >= 0 && code <= static_cast<int>(absl::StatusCode::kUnauthenticated);
  return absl::Status(known ? static_cast<absl::StatusCode>(code) : absl::StatusCode::kUnknown,
                      Printable(message));
}

}  // namespace

grpc::Status ToWire(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), Printable(status.message())};
}

absl::Status FromWire(const grpc::Status& status) {
  return MakeStatus(status.error_code(), status.error_message());
}

void ToWire(const absl::Status& status, v2::Status& out) {
  if (status.ok()) return;
  out.set_code(static_cast<int>(status.code()));
  out.set_message(Printable(status.message()));
}

absl::Status FromWire(const v2::Status& status) {
  return MakeStatus(status.code(), status.message());
}

}  // namespace widetable::wire
