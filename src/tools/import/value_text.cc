#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "common/base/status.h"
#include "tools/import/escaping.h"
#include "widetable/encoding.h"
#include "widetable/text.h"

namespace widetable {
namespace {

// The shortest text that reads back as the same number.
template <class Number>
std::string ShortestText(Number number) {
  std::array<char, 32> text = {};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

template <class Number>
absl::StatusOr<Number> NumberIn(std::string_view text, std::string_view what) {
  std::string_view digits = internal::TrimSpaces(text);
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  Number number = 0;
  const char* const end = digits.data() + digits.size();
  const std::from_chars_result result =
      std::from_chars(std::to_address(digits.begin()), end, number);
  if (result.ec == std::errc() && result.ptr == end) return number;
  return internal::InvalidArgument("%s is not %s", internal::Quote(text), what);
}

absl::StatusOr<std::string> FloatsIn(std::string_view text) {
  std::string_view list = internal::TrimSpaces(text);
  if (!list.starts_with('[') || !list.ends_with(']'))
    return internal::InvalidArgument("%s is not a list of floats, as in [0.25,-1]",
                                     internal::Quote(text));
  list = internal::TrimSpaces(list.substr(1, list.size() - 2));
  std::vector<float> numbers;
  for (size_t start = 0; !list.empty() && start <= list.size();) {
    const size_t end = std::min(list.find(',', start), list.size());
    WT_ASSIGN_OR_RETURN(numbers.emplace_back(),
                        NumberIn<float>(list.substr(start, end - start), "a 32-bit float"));
    start = end + 1;
  }
  return EncodeFloats(numbers);
}

}  // namespace

std::optional<std::string> FormatValue(ValueType type, std::string_view bytes) {
  if (!Fits(type, bytes)) return std::nullopt;
  if (type == ValueType::kInt64) return ShortestText(*DecodeInt64(bytes));
  if (type == ValueType::kDouble) return ShortestText(*DecodeDouble(bytes));
  if (type == ValueType::kTime) return FormatTime(*DecodeTime(bytes));
  if (type != ValueType::kFloats) return std::string(bytes);
  std::string list = "[";
  for (const std::vector<float> numbers = *DecodeFloats(bytes); const float number : numbers)
    list.append(list.size() > 1 ? "," : "").append(ShortestText(number));
  return list + ']';
}

absl::StatusOr<std::string> ParseValue(ValueType type, std::string_view text,
                                       const TimeOptions& options) {
  if (type == ValueType::kInt64) {
    WT_ASSIGN_OR_RETURN(const std::int64_t number,
                        NumberIn<std::int64_t>(text, "a 64-bit integer"));
    return EncodeInt64(number);
  }
  if (type == ValueType::kDouble) {
    WT_ASSIGN_OR_RETURN(const double number, NumberIn<double>(text, "a double"));
    return EncodeDouble(number);
  }
  if (type == ValueType::kTime) {
    WT_ASSIGN_OR_RETURN(const Timestamp time, ParseTime(text, options));
    return EncodeTime(time);
  }
  return type == ValueType::kFloats ? FloatsIn(text) : std::string(text);
}

}  // namespace widetable
