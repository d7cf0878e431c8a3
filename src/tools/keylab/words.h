// Figures as the verdicts and the pages word them.
#ifndef WIDETABLE_TOOLS_KEYLAB_WORDS_H_
#define WIDETABLE_TOOLS_KEYLAB_WORDS_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "common/base/sprintf.h"

namespace widetable::internal {

// Of no whole, it is the part.
inline double Ratio(std::uint64_t part, std::uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(whole, 1));
}

// "1,234"
inline std::string Count(std::uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return Sprintf("%s,%03d", Count(count / 1000), count % 1000);
}

// "0.25", "1.7", "8", "1,234"
inline std::string Figure(double number) {
  return number < 9.95 ? Sprintf("%.2g", number) : Count(std::llround(number));
}

// "17.4%"
inline std::string Percent(double share) { return Sprintf("%.1f%%", 100 * share); }

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_KEYLAB_WORDS_H_
