#include "common/model/hll_estimate.h"

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <string_view>

#include "common/model/hll_state.h"

namespace widetable::internal {
namespace {

// After this many terms, neither series changes a double.
constexpr int kSeriesTerms = 64;

// Ertl's sigma, of the share of registers that are empty, which is less than 1.
double EmptyRegistersTerm(double share) {
  double sum = share;
  for (int k = 0; k < kSeriesTerms; ++k) {
    share *= share;
    sum += std::ldexp(share, k);
  }
  return sum;
}

// Ertl's tau, of the share of registers that are not full.
double FullRegistersTerm(double share) {
  if (share == 0) return 0;
  double sum = 1 - share;
  for (int k = 1; k <= kSeriesTerms; ++k) {
    share = std::sqrt(share);
    sum -= std::ldexp((1 - share) * (1 - share), -k);
  }
  return sum / 3;
}

}  // namespace

int64_t EstimateFromEntries(size_t entries, int precision) {
  const double slots = std::ldexp(1.0, precision);
  return std::llround(-slots * std::log1p(-static_cast<double>(entries) / slots));
}

int64_t EstimateFromRegisters(std::string_view registers, int precision) {
  std::array<uint32_t, 64> with_rank = {};
  for (const char rank : registers) ++with_rank[static_cast<uint8_t>(rank)];
  if (with_rank[0] == registers.size()) return 0;

  const auto count = static_cast<double>(registers.size());
  const int full = HighestRank(precision);
  double sum = count * FullRegistersTerm(1 - with_rank[full] / count);
  for (int rank = full - 1; rank > 0; --rank) sum = (sum + with_rank[rank]) / 2;
  sum += count * EmptyRegistersTerm(with_rank[0] / count);

  const double scale = count * count / (2 * std::numbers::ln2);
  if (scale >= std::ldexp(sum, 63)) return std::numeric_limits<int64_t>::max();
  return std::llround(scale / sum);
}

}  // namespace widetable::internal
