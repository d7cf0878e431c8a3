// Compression for arrays of 32-bit floats, such as embeddings. zstd saves little on them, and is
// slow to read back. But such numbers are of like magnitude, so three bits can stand for the top
// seven of each exponent. That saves an eighth, at nearly the speed of a copy, and loses nothing.
// docs/file-formats.md gives the bytes.

#ifndef WIDETABLE_STORAGE_SSTABLE_FLOAT_PACKING_H_
#define WIDETABLE_STORAGE_SSTABLE_FLOAT_PACKING_H_

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace widetable::internal {

// Writes to `output`, which must be as large as `bytes`, and returns how much. Returns nothing if
// the bytes do not look like such an array.
std::optional<size_t> PackFloats(std::string_view bytes, std::span<char> output);

// False unless `packed` fills `output` exactly.
bool UnpackFloats(std::string_view packed, std::span<char> output);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_FLOAT_PACKING_H_
