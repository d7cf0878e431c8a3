// Decides which tablets to split because of their load, and which to merge.
//
// The thresholds keep splits and merges from undoing each other while the load and the data stay
// the same. Each part of a split gets at least an eighth of the load of a busy tablet, and only a
// tablet with less than that counts as cold. A merged tablet has at most a third of the size at
// which it would be split.
#ifndef WIDETABLE_STORAGE_COMPACTION_BALANCE_H_
#define WIDETABLE_STORAGE_COMPACTION_BALANCE_H_

#include <chrono>
#include <optional>
#include <string>

#include "common/model/time.h"
#include "storage/metrics/load.h"
#include "storage/version/tablet.h"
#include "storage/version/view.h"

namespace widetable::internal {

// How long both tablets of a merge must have been cold.
inline constexpr Duration kColdBeforeMerge = std::chrono::minutes(1);

// A key that divides the load of a busy tablet in both of the last two windows. There is none for a
// single hot row, nor for a hotspot that moves on, since no split would help with those.
std::optional<std::string> FindBusyCut(const TableState& table, const Tablet& tablet,
                                       const LoadWindows& ended);

bool IsCold(const TableState& table, const Tablet& tablet, const LoadWindows& ended);

// Whether two adjacent tablets are fit to be one, apart from their load.
bool MayMerge(const TableState& table, const Tablet& left, const Tablet& right);

// The tablet that has the runs of both. It moves no data.
Tablet Merge(const Tablet& left, const Tablet& right);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_BALANCE_H_
