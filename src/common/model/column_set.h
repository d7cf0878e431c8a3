#ifndef WIDETABLE_COMMON_MODEL_COLUMN_SET_H_
#define WIDETABLE_COMMON_MODEL_COLUMN_SET_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/entry.h"
#include "common/model/key_range.h"
#include "common/model/layout_memo.h"

namespace widetable::internal {

// Some of a row's columns, as sorted ranges of qualifiers that do not overlap. Immutable.
class ColumnSet {
 public:
  struct Range {
    std::string family = {};
    std::string start = {};
    std::optional<std::string> end = std::nullopt;
    bool single = false;  // Whether it holds only `start`.

    static Range Of(std::string_view family, const KeyRange& qualifiers);
    KeyRange qualifiers() const { return {start, end}; }
  };

  // The union of `ranges`, which may come in any order.
  explicit ColumnSet(std::vector<Range> ranges);

  std::span<const Range> ranges() const { return ranges_; }
  // Whether some column was in more than one of the ranges that it was made of.
  bool had_overlaps() const { return had_overlaps_; }
  // An upper bound on the number of its columns.
  uint64_t most_columns() const { return most_columns_; }
  bool HasFamily(std::string_view family) const;
  // The range that holds this column, or else the first range after it. Null if there is neither.
  const Range* RangeFrom(std::string_view family, std::string_view qualifier) const;

  ColumnSet Intersect(const ColumnSet& other) const;
  LayoutMemo& memo() const { return memo_; }

  // Tests the columns of one row, in order, at about one comparison for each.
  class Walker {
   public:
    // A null set stands for all columns. Then Contains must not be called.
    explicit Walker(const ColumnSet* set) {
      if (set == nullptr) return;
      limited_ = true;
      first_ = next_ = family_end_ = set->ranges_.data();
      end_ = next_ + set->ranges_.size();
    }

    bool limited() const { return limited_; }
    // Whether no later column is in the set.
    bool ended() const { return limited_ && next_ == end_; }

    // For the next piece of a wide row, which names its family again and may repeat the last
    // column.
    void StepBack() { family_end_ = next_ -= next_ != first_ ? 1 : 0; }

    void EnterFamily(std::string_view family) {
      next_ = family_end_;
      while (next_ != end_ && CompareNames(next_->family, family) < 0) ++next_;
      const bool wanted = next_ != end_ && CompareNames(next_->family, family) == 0;
      const bool last = wanted && next_->family == (end_ - 1)->family;
      family_end_ = last ? end_ : next_;
      while (wanted && family_end_ != end_ && family_end_->family == family) ++family_end_;
    }

    bool Contains(std::string_view qualifier) {
      for (; next_ != family_end_; ++next_) {
        const int order = CompareNames(qualifier, next_->start);
        if (order < 0) return false;
        if (!next_->single) {
          if (!next_->end || CompareNames(qualifier, *next_->end) < 0) return true;
        } else if (order == 0) {
          ++next_;
          return true;
        }
      }
      return false;
    }

   private:
    const Range* first_ = nullptr;
    const Range* next_ = nullptr;
    const Range* family_end_ = nullptr;
    const Range* end_ = nullptr;
    bool limited_ = false;
  };

 private:
  std::vector<Range> ranges_;
  bool had_overlaps_ = false;
  uint64_t most_columns_ = 0;
  mutable LayoutMemo memo_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_COLUMN_SET_H_
