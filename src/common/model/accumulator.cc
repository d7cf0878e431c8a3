#include "common/model/accumulator.h"

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

namespace widetable::internal {

void Accumulator::Start(Aggregation aggregation) {
  aggregation_ = aggregation;
  empty_ = ok_ = true;
  if (!counts_distinct()) return;
  if (sketch_ == nullptr) sketch_ = std::make_unique<HllSketch>();
  sketch_->Clear();
}

void Accumulator::Add(std::string_view value) {
  if (!counts_distinct()) {
    total_ = std::exchange(empty_, false) ? BigEndian(value)
                                          : Combine(aggregation_, total_.bytes(), value);
  } else if (value.size() == sizeof(int64_t)) {
    sketch_->Add(BigEndian(value).number());
  } else {
    ok_ &= sketch_->Merge(value).ok();
  }
}

void Accumulator::Add(const UnmergedValue* values) {
  for (; values != nullptr; values = values->earlier) Add(values->value);
}

}  // namespace widetable::internal
