#include "common/model/index_keys.h"

#include <cstddef>
#include <cstdint>

#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/key_range.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

constexpr size_t kValueHeadBytes = 512;
constexpr size_t kKeyHeadBytes = 3000;
static_assert(1 + 2 * kValueHeadBytes + 2 + sizeof(uint64_t) + kKeyHeadBytes < kMaxRowKeyBytes);

// What may follow a zero byte. kPastCut is only in bounds.
constexpr char kWhole = '\x01';
constexpr char kCut = '\x02';
constexpr char kPastCut = '\x03';
constexpr char kZero = '\xff';

// Returns a key above the codes of all smaller values, and below the codes of `value` and all
// greater ones. Long values with the same first kValueHeadBytes are not in order, so for those
// `cut` decides: kCut puts the boundary before all of them, and kPastCut after.
std::string Boundary(std::string_view value, char cut) {
  std::string bytes(kFirstEntry);
  for (const char byte : value.substr(0, kValueHeadBytes)) {
    bytes += byte;
    if (byte == '\0') bytes += kZero;
  }
  if (value.size() > kValueHeadBytes) bytes.append({'\0', cut});
  return bytes;
}

}  // namespace

std::string ValueCode(std::string_view value) {
  std::string code = Boundary(value, kCut);
  if (value.size() > kValueHeadBytes) {
    AppendFixed(code, Hash(value));
  } else {
    code.append({'\0', kWhole});
  }
  return code;
}

EntryPlace PlaceOfEntry(std::string_view code, std::string_view key, bool unique) {
  const std::string_view head = key.substr(0, unique ? 0 : kKeyHeadBytes);
  EntryPlace place{{}, key.substr(head.size()), !unique && key.size() < kKeyHeadBytes};
  place.row.reserve(code.size() + head.size());
  place.row.append(code).append(head);
  return place;
}

std::optional<std::string_view> CodeOfEntry(std::string_view row) {
  for (size_t zero = row.find('\0'); zero < row.size() - 1; zero = row.find('\0', zero + 2)) {
    const char next = row[zero + 1];
    if (next == kZero) continue;
    const size_t size = zero + 2 + (next == kCut ? sizeof(uint64_t) : 0);
    if ((next != kWhole && next != kCut) || size > row.size()) break;
    return row.substr(0, size);
  }
  return std::nullopt;
}

absl::Status MalformedIndex(std::string_view table, std::string_view part) {
  return absl::DataLossError(Sprintf(
      "the index in table %s has a malformed %s; drop it and create it again", Quote(table), part));
}

RowRange EntryRows(const ByteRange& values, const RowRange& keys, bool unique) {
  // Closed, since the two bounds may be equal.
  if (!KeyRange::Of(values).IsSingleKey()) {
    const std::string start = Boundary(values.start(), kCut);
    if (!values.end()) return RowRange::StartingAt(start);
    return RowRange::Closed(start, Boundary(*values.end(), kPastCut));
  }
  const std::string code = ValueCode(values.start());
  if (unique) return RowRange::Closed(code, code);
  const RowRange all = RowRange::Prefix(code);
  return RowRange::Closed(PlaceOfEntry(code, keys.start()).row,
                          keys.end() ? PlaceOfEntry(code, *keys.end()).row : *all.end());
}

}  // namespace widetable::internal
