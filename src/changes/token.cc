#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/escaping.h"
#include "base/coding.h"
#include "base/hash.h"
#include "base/status.h"
#include "model/time.h"
#include "widetable/changes.h"

namespace widetable {
namespace {

// It also keeps a token from beginning with "-", as an option does.
constexpr uint8_t kTokenVersion = 1;
constexpr size_t kLongestToken = 128;

}  // namespace

absl::StatusOr<ChangeToken> ChangeToken::Parse(std::string_view text) {
  std::string bytes;
  if (text.size() <= kLongestToken) absl::WebSafeBase64Unescape({text.data(), text.size()}, &bytes);
  internal::ByteReader in(bytes);
  in.Fixed<uint8_t>();
  ChangeToken token;
  token.place_ = {in.Fixed<uint64_t>(), static_cast<uint32_t>(in.Varint(UINT32_MAX)),
                  internal::ReadTime(in), in.Varint(),
                  static_cast<uint32_t>(in.Varint(UINT32_MAX))};
  // This checks the version and the checksum too.
  if (token.ToString() == text) return token;
  return internal::InvalidArgument("%s is not a change token", internal::Quote(text));
}

std::string ChangeToken::ToString() const {
  std::string bytes;
  internal::AppendFixed(bytes, kTokenVersion);
  internal::AppendFixed(bytes, place_.database);
  internal::AppendVarint(bytes, place_.stream);
  internal::AppendTime(bytes, place_.time);
  internal::AppendVarint(bytes, place_.commit);
  internal::AppendVarint(bytes, place_.records);
  internal::AppendFixed(bytes, static_cast<uint32_t>(internal::Hash(bytes)));
  return absl::WebSafeBase64Escape(bytes);
}

}  // namespace widetable
