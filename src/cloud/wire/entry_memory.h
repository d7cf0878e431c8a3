#ifndef WIDETABLE_CLOUD_WIRE_ENTRY_MEMORY_H_
#define WIDETABLE_CLOUD_WIRE_ENTRY_MEMORY_H_

#include <google/protobuf/arena.h>

#include <cstddef>
#include <memory>
#include <optional>

#include "cloud/wire/messages.h"

namespace widetable::wire {

// Holds the entries of an UnparsedMutateRowsRequest as messages, one at a time.
class EntryMemory {
 public:
  // An empty entry, which lasts until the next call.
  v2::MutateRowsRequest::Entry& NewEntry() {
    arena_.emplace(memory_.get(), kBytes);
    // Old protobuf needs Arena::CreateMessage for this and new needs Arena::Create. Both have New.
    return *v2::MutateRowsRequest::Entry::default_instance().New(&*arena_);
  }

 private:
  // Enough for an entry of about a hundred cells. A larger one takes more from the heap.
  static constexpr size_t kBytes = size_t{32} << 10;

  const std::unique_ptr<char[]> memory_ = std::make_unique_for_overwrite<char[]>(kBytes);
  std::optional<google::protobuf::Arena> arena_;
};

}  // namespace widetable::wire

#endif  // WIDETABLE_CLOUD_WIRE_ENTRY_MEMORY_H_
