#include "cloud/wire/chunk_writer.h"

#include <cstdint>
#include <string>
#include <string_view>

#include "common/model/time.h"

namespace widetable::wire {
namespace {

using Chunk = v2::ReadRowsResponse::CellChunk;

// About what a chunk's tags, lengths and timestamp take.
constexpr size_t kChunkOverhead = 24;

// Says which cell `chunk` begins, leaving out what it shares with `previous`. Returns the bytes.
size_t Describe(const Cell& cell, const Cell* previous, Chunk& chunk) {
  size_t bytes = cell.label().size();
  const bool new_family = previous == nullptr || previous->family() != cell.family();
  if (new_family) {
    chunk.mutable_family_name()->mutable_value()->assign(cell.family());
    bytes += cell.family().size();
  }
  if (new_family || previous->qualifier() != cell.qualifier()) {
    chunk.mutable_qualifier()->mutable_value()->assign(cell.qualifier());
    bytes += cell.qualifier().size();
  }
  chunk.set_timestamp_micros(internal::Micros(cell.timestamp()));
  if (!cell.label().empty()) chunk.add_labels()->assign(cell.label());
  return bytes;
}

}  // namespace

bool ChunkWriter::Add(const Row& row, Send send) {
  const Cell* previous = nullptr;
  for (const Cell& cell : row.cells()) {
    std::string_view rest = cell.value();
    do {
      // Not before there is more, so that the last chunks can travel with the call's status.
      if (pending_bytes_ >= response_bytes_ && !Flush(send)) return false;
      Chunk& chunk = *response_.add_chunks();
      if (!inside_row_) {
        chunk.mutable_row_key()->assign(row.key());
        pending_bytes_ += row.key().size();
        inside_row_ = true;
      }
      if (previous != &cell) pending_bytes_ += Describe(cell, previous, chunk);
      previous = &cell;

      const std::string_view piece = rest.substr(0, value_bytes_);
      rest.remove_prefix(piece.size());
      chunk.mutable_value()->assign(piece);
      pending_bytes_ += kChunkOverhead + piece.size();
      if (!rest.empty()) {
        chunk.set_value_size(static_cast<int32_t>(cell.value().size()));
      } else if (&cell == &row.cells().back() && !row.continues()) {
        chunk.set_commit_row(true);
        inside_row_ = false;
      }
    } while (!rest.empty());
  }
  return true;
}

bool ChunkWriter::Flush(Send send) {
  if (response_.chunks().empty()) return true;
  const bool go_on = send(response_);
  // Chunks are kept for reuse, with the memory of their values. Each would in time have held a
  // large one, so a chunk that did gives its memory back.
  constexpr size_t kKeptValueBytes = 1024;
  for (Chunk& chunk : *response_.mutable_chunks()) {
    if (chunk.value().size() > kKeptValueBytes) std::string().swap(*chunk.mutable_value());
  }
  response_.Clear();
  pending_bytes_ = 0;
  return go_on;
}

}  // namespace widetable::wire
