#ifndef WIDETABLE_CLOUD_REMOTE_CHUNK_MERGER_H_
#define WIDETABLE_CLOUD_REMOTE_CHUNK_MERGER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "cloud/wire/messages.h"
#include "common/model/row_builder.h"
#include "widetable/row.h"
#include "widetable/timestamp.h"

namespace widetable::remote {

// Turns the chunks of ReadRows responses into rows.
//
// It holds a whole row even when that is read in pieces: until its last chunk the server may take
// the row back or the stream may break, and its families come in any order.
class ChunkMerger {
 public:
  using Chunk = wire::v2::ReadRowsResponse::CellChunk;

  // The arguments are those of ScanOptions.
  ChunkMerger(bool reversed, std::optional<size_t> piece_bytes)
      : reversed_(reversed), piece_bytes_(piece_bytes) {}

  // Only while there is no row to take. Internal if the chunk breaks the protocol's rules, and
  // FailedPrecondition if its row is too large.
  absl::Status Add(const Chunk& chunk);

  bool has_row() const { return state_ == State::kCommitted; }
  // Makes `row` the finished row, or its next piece.
  void TakeRow(Row& row);

  // Internal if a row is unfinished, for a stream that has ended well.
  absl::Status CheckEnd() const;
  // Forgets an unfinished row.
  void DropRow() { state_ = State::kBetweenRows; }

  // Notes that no row up to `key` is still to come. Returns whether that is news.
  bool SkipTo(std::string_view key);
  // Lets the next row have any key.
  void ForgetPosition() { position_.reset(); }
  // The key of the last finished row, or a later one that was skipped to.
  const std::optional<std::string>& position() const { return position_; }

 private:
  enum class State : uint8_t { kBetweenRows, kBetweenCells, kInsideValue, kCommitted };

  // A part of bytes_.
  struct Text {
    size_t offset = 0;
    size_t size = 0;
  };
  struct HeldCell {
    Text family;
    Text qualifier;
    Text label;
    Text value;
    Timestamp timestamp;
  };

  absl::Status Reset(const Chunk& chunk);
  absl::Status StartRow(const Chunk& chunk);
  absl::Status StartCell(const Chunk& chunk);
  absl::Status AddToValue(const Chunk& chunk);
  void Commit();

  bool IsAhead(std::string_view key) const {
    return !position_ || (reversed_ ? key < *position_ : key > *position_);
  }
  Text Hold(std::string_view bytes);
  std::string_view View(Text text) const { return {bytes_.data() + text.offset, text.size}; }

  const bool reversed_;
  const std::optional<size_t> piece_bytes_;
  std::optional<std::string> position_;
  State state_ = State::kBetweenRows;

  std::string key_;
  std::string bytes_;
  std::vector<HeldCell> cells_;
  size_t row_bytes_ = 0;  // As kMaxRowBytes counts them.
  size_t cells_taken_ = 0;
  internal::RowBuilder builder_;
};

}  // namespace widetable::remote

#endif  // WIDETABLE_CLOUD_REMOTE_CHUNK_MERGER_H_
