// Makes the checksums of a changed file right again, so that the change reaches what lies behind.

#ifndef WIDETABLE_SUPPORT_RESEALING_H_
#define WIDETABLE_SUPPORT_RESEALING_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/hash.h"

namespace widetable::test {

// For a manifest of any length.
std::string ResealManifest(std::string bytes);

// For the header, and each record that the lengths lead to.
std::string ResealLog(std::string bytes, internal::FileIdentity log);

// For files of the size of a sound one, whose frames lie where its frames do.
class RowsResealer {
 public:
  explicit RowsResealer(std::string_view sound);

  // It cuts or pads `bytes` to that size.
  std::string operator()(std::string bytes) const;

 private:
  size_t size_;
  internal::FileIdentity identity_;
  std::vector<size_t> frame_ends_;
};

// Reseals a changed copy of the file `name`, whatever its kind.
std::string Reseal(std::string_view name, std::string_view sound, std::string changed);

}  // namespace widetable::test

#endif  // WIDETABLE_SUPPORT_RESEALING_H_
