#include "widetable/row_reader.h"

#include <new>
#include <utility>

#include "common/api/backend.h"
#include "common/base/out_of_memory.h"

namespace widetable {

RowReader::RowReader(absl::StatusOr<std::unique_ptr<internal::RowStream>> stream)
    : current_(Row()) {
  if (stream.ok()) {
    stream_ = *std::move(stream);
  } else {
    current_ = stream.status();
    started_ = true;
  }
}

// A reader that was moved from has ended.
RowReader::RowReader(RowReader&& other) noexcept : current_(Row()) { *this = std::move(other); }

RowReader& RowReader::operator=(RowReader&& other) noexcept {
  if (this == &other) return *this;
  stream_ = std::move(other.stream_);
  current_ = std::move(other.current_);
  final_stats_ = other.final_stats_;
  started_ = std::exchange(other.started_, true);
  ended_ = std::exchange(other.ended_, true);
  return *this;
}

RowReader::~RowReader() = default;

RowReader::Iterator RowReader::begin() {
  if (!std::exchange(started_, true)) Advance();
  return Iterator(this);
}

ReadStats RowReader::stats() const { return stream_ != nullptr ? stream_->stats() : final_stats_; }

void RowReader::Advance() {
  if (stream_ == nullptr) {
    ended_ = true;
    return;
  }
  absl::Status status;
  try {
    if (stream_->Next(*current_)) [[likely]]
      return;
    status = stream_->status();
  } catch (const std::bad_alloc&) {
    status = internal::OutOfMemory();
  }
  final_stats_ = stream_->stats();
  stream_.reset();
  ended_ = status.ok();
  if (!ended_) current_ = std::move(status);
}

}  // namespace widetable
