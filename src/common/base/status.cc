#include "common/base/status.h"

#include <cstddef>

#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "common/base/sprintf.h"

namespace widetable::internal {

std::string Quote(std::string_view bytes) {
  constexpr size_t kShownBytes = 100;
  return QuotePath(bytes.substr(0, kShownBytes)) + (bytes.size() > kShownBytes ? "..." : "");
}

std::string QuotePath(std::string_view path) {
  return Sprintf("\"%s\"", absl::CHexEscape({path.data(), path.size()}));
}

absl::Status Damaged(std::string_view path, std::string_view fault) {
  return absl::DataLossError(Sprintf("%s is damaged: %s; restore a backup, or salvage the database",
                                     QuotePath(path), fault));
}

absl::Status DatabaseClosed() { return absl::FailedPreconditionError("the database is closed"); }

absl::Status ReaderStopped() { return absl::CancelledError("the reader was stopped"); }

absl::Status Explain(std::string_view context, const absl::Status& cause) {
  absl::Status status(cause.code(), Sprintf("%s: %s", context, cause.message()));
  cause.ForEachPayload(
      [&](absl::string_view url, const absl::Cord& payload) { status.SetPayload(url, payload); });
  return status;
}

constexpr std::string_view kOutcomeUnknownText = "the outcome is unknown";

absl::Status OutcomeUnknown(const absl::Status& cause) {
  if (cause.ok() || IsOutcomeUnknown(cause)) return cause;
  absl::Status status = Explain(kOutcomeUnknownText, cause);
  status.SetPayload(kOutcomeUnknownUrl, absl::Cord());
  return status;
}

absl::Status WithoutOutcomeUnknown(const absl::Status& status) {
  const std::string context = Sprintf("%s: ", kOutcomeUnknownText);
  std::string message(status.message());
  if (message.starts_with(context)) message.erase(0, context.size());
  return {status.code(), message};
}

void UpdateWithOutcome(absl::Status& first, const absl::Status& next) {
  first.Update(next);
  if (IsOutcomeUnknown(next)) first = OutcomeUnknown(first);
}

}  // namespace widetable::internal

namespace widetable {

bool IsOutcomeUnknown(const absl::Status& status) {
  return status.GetPayload(internal::kOutcomeUnknownUrl).has_value();
}

}  // namespace widetable
