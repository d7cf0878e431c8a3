#include <memory>
#include <new>
#include <utility>

#include "common/api/backend.h"
#include "common/base/out_of_memory.h"
#include "widetable/changes.h"

namespace widetable {

ChangeReader::ChangeReader(absl::StatusOr<std::unique_ptr<internal::RecordStream>> stream)
    : current_(ChangeRecord()), started_(!stream.ok()) {
  if (stream.ok()) {
    stream_ = *std::move(stream);
  } else {
    current_ = stream.status();
  }
}

// A reader that was moved from has ended.
ChangeReader::ChangeReader(ChangeReader&& other) noexcept { *this = std::move(other); }

ChangeReader& ChangeReader::operator=(ChangeReader&& other) noexcept {
  if (this == &other) return *this;
  stream_ = std::move(other.stream_);
  current_ = std::move(other.current_);
  started_ = std::exchange(other.started_, true);
  ended_ = std::exchange(other.ended_, true);
  return *this;
}

ChangeReader::~ChangeReader() = default;

ChangeReader::Iterator ChangeReader::begin() {
  if (!std::exchange(started_, true)) Advance();
  return Iterator(this);
}

void ChangeReader::Advance() {
  absl::Status status;
  try {
    if (stream_ != nullptr && stream_->Next(*current_)) return;
    if (stream_ != nullptr) status = stream_->status();
  } catch (const std::bad_alloc&) {
    status = internal::OutOfMemory();
  }
  stream_.reset();
  ended_ = status.ok();
  if (!ended_) current_ = status;
}

}  // namespace widetable
