#ifndef WIDETABLE_COMMON_BASE_SPOOL_H_
#define WIDETABLE_COMMON_BASE_SPOOL_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"

namespace widetable::internal {

// Bytes that are appended, and read back later. What does not fit in memory goes to a temporary
// file, which has no name and so never outlasts the process.
class Spool {
 public:
  explicit Spool(std::size_t memory_bytes) : memory_bytes_(memory_bytes) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  absl::Status Append(std::span<const std::byte> bytes);

  // For bytes that one call appended, or a part of them.
  absl::Status Read(std::uint64_t offset, std::span<std::byte> bytes) const;

  std::uint64_t size() const { return file_size_ + tail_.size(); }

 private:
  absl::Status WriteToFile(std::span<const std::byte> bytes);

  std::size_t memory_bytes_;
  int descriptor_ = -1;
  std::uint64_t file_size_ = 0;
  // What follows the file's bytes.
  std::vector<std::byte> tail_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_SPOOL_H_
