// The libraries' stand-ins for absl::StrFormat and absl::StrAppendFormat. Those append their text
// in a destructor, so a failed allocation there would end the host's process.

#ifndef WIDETABLE_COMMON_BASE_SPRINTF_H_
#define WIDETABLE_COMMON_BASE_SPRINTF_H_

#include <new>
#include <string>

#include "absl/strings/str_format.h"
#include "absl/strings/string_view.h"

namespace widetable::internal {

// Where absl::Format puts its text. A failed allocation is noted here, and thrown later.
struct StringSink {
  friend void AbslFormatFlush(StringSink* sink, absl::string_view part) noexcept {
    try {
      sink->text.append(part.data(), part.size());
    } catch (const std::bad_alloc&) {
      sink->failed = true;
    }
  }

  std::string& text;
  bool failed = false;
};

template <class... Args>
void AppendSprintf(std::string* out, const absl::FormatSpec<Args...>& format, const Args&... args) {
  StringSink sink{*out};
  absl::Format(&sink, format, args...);
  if (sink.failed) throw std::bad_alloc();
}

template <class... Args>
std::string Sprintf(const absl::FormatSpec<Args...>& format, const Args&... args) {
  std::string text;
  AppendSprintf(&text, format, args...);
  return text;
}

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_SPRINTF_H_
