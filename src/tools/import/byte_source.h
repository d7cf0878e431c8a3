#ifndef WIDETABLE_TOOLS_IMPORT_BYTE_SOURCE_H_
#define WIDETABLE_TOOLS_IMPORT_BYTE_SOURCE_H_

#include <cstddef>
#include <cstdint>
#include <istream>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace widetable::internal {

// Bytes in blocks: those of a stream, or what a decoder makes of another source. An error comes
// after all the bytes before it, and then stays. It is never InvalidArgument, which would stand for
// one bad line.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  // What has not been consumed of the current block, or else the next block. It is empty at the
  // end, and lasts until the next call.
  absl::StatusOr<std::string_view> Peek();
  void Consume(std::size_t size) { consumed_ += size; }

 protected:
  static constexpr std::size_t kBlockBytes = std::size_t{64} << 10;

 private:
  // Adds to the `size` bytes in `block` until there are about kBlockBytes, or no more.
  virtual absl::Status Produce(char* block, std::size_t& size) = 0;

  std::string block_ = std::string(kBlockBytes, '\0');
  std::size_t size_ = 0;
  std::size_t consumed_ = 0;
  absl::Status failure_;
};

class IstreamSource final : public ByteSource {
 public:
  explicit IstreamSource(std::istream& input) : input_(input) {}

  std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  absl::Status Produce(char* block, std::size_t& size) override;

  std::istream& input_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_IMPORT_BYTE_SOURCE_H_
