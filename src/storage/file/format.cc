#include "storage/file/format.h"

#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::internal {

absl::Status CheckFormatVersion(std::string_view path, uint32_t version) {
  if (version == 0) return Damaged(path, "its format version is 0");
  if (version <= kFormatVersion) return absl::OkStatus();
  return FailedPrecondition(
      "%s has format version %d, and this widetable reads up to version %d; use a newer widetable",
      QuotePath(path), version, kFormatVersion);
}

absl::Status ReadFields(std::string_view path, std::string_view fields,
                        absl::FunctionRef<bool(uint64_t tag, ByteReader& body)> read) {
  // A later release may extend a field that this one knows, and announce that with a required field
  // further on. So a malformed field is reported as damage only if no unknown required field
  // follows.
  absl::Status damage;
  for (ByteReader reader(fields); !reader.empty();) {
    const uint64_t tag = reader.Varint();
    ByteReader body(reader.Sized());
    if (!reader.ok()) return Damaged(path, "a field is cut short");
    if (read(tag, body)) {
      if (!body.done()) damage.Update(Damaged(path, Sprintf("field %d is malformed", tag)));
    } else if (tag % 2 == 1) {
      return FailedPrecondition(
          "%s needs field %d, which this widetable does not know; use a newer widetable",
          QuotePath(path), tag);
    }
  }
  return damage;
}

}  // namespace widetable::internal
