#ifndef WIDETABLE_INTERNAL_READER_ITERATOR_H_
#define WIDETABLE_INTERNAL_READER_ITERATOR_H_

#include <cstddef>
#include <iterator>

#include "absl/status/statusor.h"

namespace widetable::internal {

// RowReader::Iterator and ChangeReader::Iterator. The place is the reader's, so all iterators of
// one reader move together.
template <class Reader, class T>
class ReaderIterator {
 public:
  using iterator_concept = std::input_iterator_tag;
  using value_type = absl::StatusOr<T>;
  using difference_type = std::ptrdiff_t;

  const value_type& operator*() const { return reader_->current_; }
  const value_type* operator->() const { return &reader_->current_; }
  ReaderIterator& operator++() {
    reader_->Advance();
    return *this;
  }
  void operator++(int) { ++*this; }
  bool operator==(std::default_sentinel_t /*end*/) const { return reader_->ended_; }

 private:
  friend Reader;
  explicit ReaderIterator(Reader* reader) : reader_(reader) {}

  Reader* reader_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_INTERNAL_READER_ITERATOR_H_
