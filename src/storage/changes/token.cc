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
enum class TokenKind : uint8_t { kOfFirstBranch = 1, kWithBranch, kWithLineage };
constexpr size_t kLongestToken = 160;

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
  if (kind >= TokenKind::kWithBranch) {
    place.branch = in.Fixed<uint64_t>();
    place.doubt = internal::Duration(in.Varint(internal::Micros(place.time)));
  }
  if (kind == TokenKind::kWithLineage) {
    place.lineage = in.Fixed<uint64_t>();
    place.term = in.Varint();
    place.last_record = internal::ReadTime(in);
  }
  // This checks the kind and the checksum too.
  if (token.ToString() == text) return token;
  return internal::InvalidArgument("%s is not a change token", internal::Quote(text));
}

std::string ChangeToken::ToString() const {
  std::string bytes;
  TokenKind kind = TokenKind::kOfFirstBranch;
  if (place_.branch != 0 || place_.doubt != internal::Duration::zero())
    kind = TokenKind::kWithBranch;
  if (place_.lineage != 0) kind = TokenKind::kWithLineage;
  internal::AppendFixed(bytes, kind);
  internal::AppendFixed(bytes, place_.database);
  internal::AppendVarint(bytes, place_.stream);
  internal::AppendTime(bytes, place_.time);
  internal::AppendVarint(bytes, place_.commit);
  internal::AppendVarint(bytes, place_.records);
  if (kind >= TokenKind::kWithBranch) {
    internal::AppendFixed(bytes, place_.branch);
    internal::AppendVarint(bytes, place_.doubt.count());
  }
  if (kind == TokenKind::kWithLineage) {
    internal::AppendFixed(bytes, place_.lineage);
    internal::AppendVarint(bytes, place_.term);
    internal::AppendTime(bytes, place_.last_record);
  }
  internal::AppendFixed(bytes, static_cast<uint32_t>(internal::Hash(bytes)));
  return absl::WebSafeBase64Escape(bytes);
}

}  // namespace widetable
