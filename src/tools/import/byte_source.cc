#include "tools/import/byte_source.h"

namespace widetable::internal {

absl::StatusOr<std::string_view> ByteSource::Peek() {
  if (consumed_ == size_ && failure_.ok()) {
    consumed_ = size_ = 0;
    failure_ = Produce(block_.data(), size_);
  }
  if (consumed_ == size_ && !failure_.ok()) return failure_;
  return std::string_view(block_.data() + consumed_, size_ - consumed_);
}

absl::Status IstreamSource::Produce(char* block, std::size_t& size) {
  if (input_.eof()) return absl::OkStatus();
  input_.read(block, kBlockBytes);
  size = input_.gcount();
  bytes_read_ += size;
  if (input_.bad() || (input_.fail() && !input_.eof())) {
    return absl::UnavailableError("the file could not be read");
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal
