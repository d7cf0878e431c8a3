#ifndef WIDETABLE_BYTE_RANGE_H_
#define WIDETABLE_BYTE_RANGE_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/base/attributes.h"
#include "absl/status/status.h"

namespace widetable {

// A range of row keys, qualifiers or values, in the order of unsigned bytes. It owns its bytes.
//
// However it was built, it is held as [start(), end()): the string that follows "k" is "k\0".
class ByteRange {
 public:
  static ByteRange All();
  // Everything that begins with `prefix`, itself included.
  static ByteRange Prefix(std::string_view prefix);

  static ByteRange StartingAt(std::string_view start);  // [start, ...)
  static ByteRange After(std::string_view start);       // (start, ...)
  static ByteRange EndingAt(std::string_view end);      // (..., end]
  static ByteRange Before(std::string_view end);        // (..., end)

  // `start` must be below `end`; for Closed they may be equal. See status().
  static ByteRange RightOpen(std::string_view start, std::string_view end);  // [start, end)
  static ByteRange LeftOpen(std::string_view start, std::string_view end);   // (start, end]
  static ByteRange Closed(std::string_view start, std::string_view end);     // [start, end]
  static ByteRange Open(std::string_view start, std::string_view end);       // (start, end)

  // The least string in the range.
  std::string_view start() const ABSL_ATTRIBUTE_LIFETIME_BOUND { return start_; }
  // The least string above the range, if there is one.
  std::optional<std::string_view> end() const ABSL_ATTRIBUTE_LIFETIME_BOUND { return end_; }

  bool Contains(std::string_view bytes) const {
    return start_ <= bytes && (!end_ || bytes < *end_);
  }

  // InvalidArgument if the bounds were out of order. A call that is given the range returns this.
  absl::Status status() const;

  friend bool operator==(const ByteRange&, const ByteRange&) = default;

 private:
  ByteRange(std::string start, std::optional<std::string> end, bool ordered = true);

  std::string start_;
  std::optional<std::string> end_;
  bool ordered_;
};

// A range of row keys.
using RowRange = ByteRange;

}  // namespace widetable

#endif  // WIDETABLE_BYTE_RANGE_H_
