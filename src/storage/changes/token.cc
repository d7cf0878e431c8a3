#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/escaping.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "common/base/status.h"
#include "common/model/time.h"
#include "widetable/changes.h"

namespace widetable {
namespace {

// The first byte. It also keeps a token from beginning with "-", as an option does.
enum class TokenKind : uint8_t { kOfFirstBranch = 1, kWithBranch };
constexpr size_t kLongestToken = 128;

}  // namespace

absl::StatusOr<ChangeToken> ChangeToken::Parse(std::string_view text) {
  std::string bytes;
  if (text.size() <= kLongestToken) absl::WebSafeBase64Unescape({text.data(), text.size()}, &bytes);
  internal::ByteReader in(bytes);
  const auto kind = in.Fixed<TokenKind>();
  ChangeToken token;
  Place& place = token.place_;
  place.database = in.Fixed<uint64_t>();
  place.stream = static_cast<uint32_t>(in.Varint(UINT32_MAX));
  place.time = internal::ReadTime(in);
  place.commit = in.Varint();
  place.records = static_cast<uint32_t>(in.Varint(UINT32_MAX));
  if (kind == TokenKind::kWithBranch) {
    place.branch = in.Fixed<uint64_t>();
    place.doubt = internal::Duration(in.Varint(internal::Micros(place.time)));
  }
  // This checks the kind and the checksum too.
  if (token.ToString() == text) return token;
  return internal::InvalidArgument("%s is not a change token", internal::Quote(text));
}

std::string ChangeToken::ToString() const {
  std::string bytes;
  const bool with_branch = place_.branch != 0 || place_.doubt != internal::Duration::zero();
  internal::AppendFixed(bytes, with_branch ? TokenKind::kWithBranch : TokenKind::kOfFirstBranch);
  internal::AppendFixed(bytes, place_.database);
  internal::AppendVarint(bytes, place_.stream);
  internal::AppendTime(bytes, place_.time);
  internal::AppendVarint(bytes, place_.commit);
  internal::AppendVarint(bytes, place_.records);
  if (with_branch) {
    internal::AppendFixed(bytes, place_.branch);
    internal::AppendVarint(bytes, place_.doubt.count());
  }
  internal::AppendFixed(bytes, static_cast<uint32_t>(internal::Hash(bytes)));
  return absl::WebSafeBase64Escape(bytes);
}

}  // namespace widetable
