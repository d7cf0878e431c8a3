// What every kind of file has, so that its format can grow: a version, and tagged fields.
#ifndef WIDETABLE_STORAGE_FILE_FORMAT_H_
#define WIDETABLE_STORAGE_FILE_FORMAT_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/coding.h"

namespace widetable::internal {

inline constexpr uint32_t kFormatVersion = 2;

// The first bytes of each kind of file.
inline constexpr std::string_view kManifestMagic = "wtb.man\n";
inline constexpr std::string_view kLogMagic = "wtb.wal\n";
inline constexpr std::string_view kRowsMagic = "wtb.row\n";
inline constexpr std::string_view kSyncMarkMagic = "wtb.syn\n";

// FailedPrecondition for a newer version. Call it only once a checksum has vouched for `version`.
absl::Status CheckFormatVersion(std::string_view path, uint32_t version);

// A field is a varint tag and a sized body. A reader must refuse an odd tag that it does not know,
// and skip an even one.
template <class Tag>
void AppendField(std::string& out, Tag tag, std::string_view body) {
  AppendVarint(out, static_cast<uint64_t>(tag));
  AppendSized(out, body);
}

// Calls `read` for each field. `read` returns false for an unknown tag. Otherwise it must consume
// the whole body, or call Fail on it. Later fields are still read after one has failed.
absl::Status ReadFields(std::string_view path, std::string_view fields,
                        absl::FunctionRef<bool(uint64_t tag, ByteReader& body)> read);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_FILE_FORMAT_H_
