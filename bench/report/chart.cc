// A bar for each line, on a logarithmic scale from 1: wins go right, and losses go left.
#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/str_format.h"
#include "bench/report/results.h"

namespace widetable::bench {
namespace {

constexpr int kWidth = 820;
constexpr int kPlotLeft = 250;
constexpr int kPlotRight = 740;
constexpr int kPlotTop = 96;
constexpr int kRowHeight = 19;
constexpr std::string_view kWin = "#2b6cb0";
constexpr std::string_view kLoss = "#d9480f";

// Powers of two that take in every ratio.
class Axis {
 public:
  explicit Axis(const Results& results) {
    Include(1);
    for (const Section& section : Sections()) {
      for (const Line& line : section.lines) {
        for (const Role role : {Role::kBar, Role::kOther}) {
          if (const auto rival = results.Compare(line, role)) Include(rival->ratio);
        }
      }
    }
  }

  double X(double ratio) const {
    return kPlotLeft + ((std::log2(ratio) - low_) / (high_ - low_) * (kPlotRight - kPlotLeft));
  }
  int low() const { return low_; }
  int high() const { return high_; }

 private:
  void Include(double ratio) {
    low_ = std::min(low_, static_cast<int>(std::floor(std::log2(ratio))));
    high_ = std::max(high_, static_cast<int>(std::ceil(std::log2(ratio))));
  }

  int low_ = -1;
  int high_ = 1;
};

// Each of these is centered on `y`.

std::string Text(double x, int y, std::string_view text, std::string_view attributes = "") {
  return absl::StrFormat("<text x='%.1f' y='%d' %s>%s</text>\n", x, y + 4, attributes, text);
}

std::string Bar(double from, double to, int y, std::string_view color) {
  return absl::StrFormat("<rect x='%.1f' y='%d' width='%.1f' height='12' fill='%s'/>\n",
                         std::min(from, to), y - 6, std::abs(to - from), color);
}

std::string Dot(double x, int y) {
  return absl::StrFormat("<circle cx='%.1f' cy='%d' r='4' fill='#fff' stroke='#111'/>\n", x, y);
}

std::string Legend() {
  return Text(12, 18, "How many times better widetable is", "font-size='16' font-weight='bold'") +
         Bar(12, 32, 44, kWin) + Text(38, 44, "Ahead of the best RocksDB with a key a cell") +
         Bar(320, 340, 44, kLoss) + Text(346, 44, "Behind it") + Dot(22, 63) +
         Text(38, 63, "Against the best of LMDB, LevelDB and RocksDB with a blob a row");
}

std::string Grid(const Axis& axis, int bottom) {
  std::string svg;
  for (int power = axis.low(); power <= axis.high(); ++power) {
    const double x = axis.X(std::exp2(power));
    const std::string label =
        absl::StrFormat("%s%.0f", power < 0 ? "1/" : "", std::exp2(std::abs(power)));
    svg += absl::StrFormat("<path d='M%.1f %dV%d' stroke='%s'/>\n", x, kPlotTop, bottom,
                           power == 0 ? "#111" : "#ddd");
    for (const int y : {kPlotTop - 9, bottom + 9}) svg += Text(x, y, label, "text-anchor='middle'");
  }
  return svg;
}

std::string Row(const Results& results, const Axis& axis, const Line& line, double ratio, int y) {
  std::string svg = Text(kPlotLeft - 10, y, line.title, "text-anchor='end'") +
                    Bar(axis.X(1), axis.X(ratio), y, ratio < 1 ? kLoss : kWin) +
                    Text(kWidth - 24, y, FormatRatio(ratio), "text-anchor='end'");

  if (const auto other = results.Compare(line, Role::kOther)) svg += Dot(axis.X(other->ratio), y);
  return svg;
}

}  // namespace

std::string SvgChart(const Results& results) {
  const Axis axis(results);
  std::string rows;
  int y = kPlotTop - (kRowHeight / 2);
  for (const Section& section : Sections()) {
    bool titled = false;
    for (const Line& line : section.lines) {
      const std::optional<Comparison> bar = results.Compare(line, Role::kBar);
      if (!bar) continue;
      if (!std::exchange(titled, true)) {
        y += kRowHeight + 4;
        rows += Text(12, y, section.title, "font-weight='bold'");
      }
      y += kRowHeight;
      rows += Row(results, axis, line, bar->ratio, y);
    }
  }
  const int bottom = y + kRowHeight;
  return absl::StrFormat(
      "<svg xmlns='http://www.w3.org/2000/svg' width='%1$d' height='%2$d' viewBox='0 0 %1$d %2$d' "
      "role='img' font-family='sans-serif' font-size='12' fill='#111'>\n"
      "<title>widetable's ratio over other engines, for each line of the benchmark</title>\n"
      "<rect width='100%%' height='100%%' fill='#fff'/>\n%3$s%4$s%5$s</svg>\n",
      kWidth, bottom + 26, Legend(), Grid(axis, bottom), rows);
}

}  // namespace widetable::bench
