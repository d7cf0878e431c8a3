#include "widetable/byte_range.h"

#include <utility>

#include "common/base/status.h"
#include "common/model/key_range.h"

namespace widetable {

using internal::Successor;

ByteRange::ByteRange(std::string start, std::optional<std::string> end, bool ordered)
    : start_(std::move(start)), end_(std::move(end)), ordered_(ordered) {}

ByteRange ByteRange::All() { return {"", std::nullopt}; }

ByteRange ByteRange::Prefix(std::string_view prefix) {
  const size_t last = prefix.find_last_not_of('\xff');
  if (last == std::string_view::npos) return StartingAt(prefix);
  std::string end(prefix.substr(0, last + 1));
  end.back() = static_cast<char>(static_cast<unsigned char>(end.back()) + 1);
  return {std::string(prefix), std::move(end)};
}

ByteRange ByteRange::StartingAt(std::string_view start) {
  return {std::string(start), std::nullopt};
}

ByteRange ByteRange::After(std::string_view start) { return {Successor(start), std::nullopt}; }

ByteRange ByteRange::EndingAt(std::string_view end) { return {"", Successor(end)}; }

ByteRange ByteRange::Before(std::string_view end) { return {"", std::string(end)}; }

ByteRange ByteRange::RightOpen(std::string_view start, std::string_view end) {
  return {std::string(start), std::string(end), start < end};
}

ByteRange ByteRange::LeftOpen(std::string_view start, std::string_view end) {
  return {Successor(start), Successor(end), start < end};
}

ByteRange ByteRange::Closed(std::string_view start, std::string_view end) {
  return {std::string(start), Successor(end), start <= end};
}

ByteRange ByteRange::Open(std::string_view start, std::string_view end) {
  return {Successor(start), std::string(end), start < end};
}

absl::Status ByteRange::status() const {
  if (ordered_) return absl::OkStatus();
  return internal::InvalidArgument(
      "the range [%s, %s) is out of order; its start must be below its end",
      internal::Quote(start_), internal::Quote(end_.value_or("")));
}

}  // namespace widetable
