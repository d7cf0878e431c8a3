#ifndef WIDETABLE_CLOUD_WIRE_CHUNK_WRITER_H_
#define WIDETABLE_CLOUD_WIRE_CHUNK_WRITER_H_

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "cloud/wire/messages.h"
#include "widetable/row.h"

namespace widetable::wire {

// Turns rows into the chunks of ReadRows responses. A response ends with the chunk that takes it to
// `response_bytes`, and a value is split into chunks of `value_bytes`.
class ChunkWriter {
 public:
  // Takes a response that is full, and returns whether to go on.
  using Send = absl::FunctionRef<bool(const v2::ReadRowsResponse&)>;

  explicit ChunkWriter(size_t response_bytes, size_t value_bytes = size_t{1} << 20)
      : response_bytes_(response_bytes), value_bytes_(value_bytes) {}

  // Adds a row that is not empty, or the next piece of one. Returns false if `send` did.
  bool Add(const Row& row, Send send);

  // Sends the chunks so far, if there are any. Returns false if `send` did.
  bool Flush(Send send);

  // The chunks that have yet to be sent. After the last row, they are the last response.
  v2::ReadRowsResponse& pending() { return response_; }
  size_t pending_bytes() const { return pending_bytes_; }

 private:
  size_t response_bytes_;
  size_t value_bytes_;
  v2::ReadRowsResponse response_;
  size_t pending_bytes_ = 0;
  bool inside_row_ = false;
};

}  // namespace widetable::wire

#endif  // WIDETABLE_CLOUD_WIRE_CHUNK_WRITER_H_
