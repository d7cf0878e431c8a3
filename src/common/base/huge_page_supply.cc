#include "common/base/huge_page_supply.h"

#include <algorithm>
#include <utility>

#include "common/base/huge_page.h"
#include "common/base/out_of_memory.h"

namespace widetable::internal {
namespace {

// The system may decline to use a huge page, so this touches each ordinary one.
void Touch(void* page) {
  constexpr size_t kOrdinaryPageBytes = 4096;
  for (size_t offset = 0; offset < kHugePageBytes; offset += kOrdinaryPageBytes) {
    static_cast<volatile char*>(page)[offset] = 0;
  }
}

}  // namespace

void HugePageSupply::Start(std::shared_ptr<Executor> executor) {
  const MutexLock lock(mutex_);
  executor_ = std::move(executor);
}

void HugePageSupply::Stop() {
  const MutexLock lock(mutex_);
  executor_.reset();
  while (ready_count_ > 0) FreeHugePage(ready_[--ready_count_]);
}

void* HugePageSupply::Take() {
  MutexLock lock(mutex_);
  ++taken_;
  void* const page = ready_count_ > 0 ? ready_[--ready_count_] : nullptr;
  if (ready_count_ < Wanted() && !refilling_) executor_->Wake();
  lock.Unlock();
  return page != nullptr ? page : AllocateHugePage();
}

bool HugePageSupply::Refill() {
  const MutexLock lock(mutex_);
  if (refilling_ || ready_count_ >= Wanted()) return false;
  refilling_ = true;
  void* page = nullptr;
  {
    const MutexUnlock unlock(mutex_);
    IgnoreOutOfMemory([&] { Touch(page = AllocateHugePage()); });
  }
  refilling_ = false;
  if (page != nullptr) ready_[ready_count_++] = page;
  return page != nullptr;
}

// A database that uses little memory keeps none ready.
size_t HugePageSupply::Wanted() const {
  constexpr size_t kTakenForEachReady = 6;
  return executor_ != nullptr ? std::min(taken_ / kTakenForEachReady, most_ready_) : 0;
}

}  // namespace widetable::internal
