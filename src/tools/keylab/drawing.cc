#include "tools/keylab/drawing.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/sprintf.h"
#include "tools/keylab/words.h"
#include "widetable/text.h"

namespace widetable::internal {
namespace {

// From hot to cold. They differ in lightness, so they can be told apart in grey.
constexpr std::string_view kColours[] = {"#4a0d3d", "#8c1a45", "#c42f3b", "#e85d2f",
                                         "#f79239", "#fcbf5e", "#fddf94", "#fef3cb"};
constexpr int kSteps = std::size(kColours);

// The plot, in the units of its picture. Keys are labelled to its left.
constexpr double kLeft = 136;
constexpr double kTop = 20;
constexpr double kWidth = 288;
constexpr double kHeight = 256;
constexpr double kBarsTop = kTop + kHeight + 10;
constexpr double kBarsHeight = 40;

constexpr std::size_t kKeyLabels = 8;
constexpr std::size_t kLabelBytes = 19;
constexpr std::size_t kHoverBytes = 80;

constexpr std::string_view kStyle = R"css(
body { font: 14px/1.45 system-ui, sans-serif; color: #1f2328; background: #fff; margin: 24px }
h1 { font-size: 22px; margin: 0 }
h2 { font-size: 14px; margin: 0 0 6px }
p { margin: 4px 0 14px; max-width: 110ch; color: #57606a }
code { font: 12.5px ui-monospace, monospace; overflow-wrap: anywhere }
.wide { overflow-x: auto; margin-bottom: 14px }
table { border-collapse: collapse; width: 100% }
th, td { padding: 5px 14px 5px 0; text-align: left; border-bottom: 1px solid #d8dee4 }
th { font-size: 12px; color: #57606a; vertical-align: bottom }
td { white-space: nowrap; font-variant-numeric: tabular-nums }
.bar { display: inline-block; height: 10px; margin-right: 6px; background: #c42f3b }
.bar.good { background: #2a7f8e }
.legend { font-size: 12px; color: #57606a; margin-bottom: 10px }
.legend span { white-space: nowrap; margin-right: 10px }
.legend i { display: inline-block; width: 16px; height: 11px; margin-right: 4px }
main { display: grid; gap: 16px; grid-template-columns: repeat(auto-fit, minmax(min(380px, 100%), 1fr));
       margin-bottom: 14px }
section { border: 1px solid #d8dee4; border-radius: 6px; padding: 12px; max-width: 720px }
ul { margin: 6px 0 0; padding-left: 18px; overflow-wrap: anywhere }
svg { display: block; width: 100%; font-size: 10.5px; fill: #57606a }
svg .key { font-family: ui-monospace, monospace; font-size: 10px }
svg rect { shape-rendering: crispEdges }
svg rect:hover { stroke: #0969da }
svg path { stroke: #8c959f; fill: none }
)css";

// At most `size` bytes of `key`, cut between characters.
std::string Shortened(std::string_view key, std::size_t size) {
  if (key.size() <= size) return HtmlOfBytes(key);
  for (int i = 0; i < 3 && (key[size] & 0xc0) == 0x80; ++i) --size;
  return HtmlOfBytes(key.substr(0, size)) + "…";
}

// The bytes that all keys begin with, if they would crowd what differs out of a label.
std::size_t SharedBytes(const HeatMap& map) {
  const std::string& first = map.bands.front();
  const auto shared =
      static_cast<std::size_t>(std::ranges::mismatch(first, map.bands.back()).in1 - first.begin());
  if (shared < kLabelBytes - 4 || map.bands.size() == 1) return 0;
  std::size_t hidden = shared - 4;
  while (hidden > 0 && (first[hidden] & 0xc0) == 0x80) --hidden;
  return hidden;
}

std::string BandStart(const HeatMap& map, std::size_t band, std::size_t size) {
  const std::size_t hidden = SharedBytes(map);
  return (hidden > 0 ? "…" : "") +
         Shortened(std::string_view(map.bands[band]).substr(hidden), size);
}

std::string BandText(const HeatMap& map, std::size_t band) {
  return absl::StrCat(
      "from ", BandStart(map, band, kHoverBytes), "\nto ",
      band + 1 < map.bands.size() ? BandStart(map, band + 1, kHoverBytes) : "the end");
}

std::string WindowText(const HeatMap& map, std::size_t window) {
  const std::optional<Timestamp>& time = map.windows[window].time;
  return time ? FormatTime(std::chrono::floor<std::chrono::seconds>(*time))
              : absl::StrCat("window ", window + 1);
}

// The date alone for a map of days, and the clock alone for one of hours.
std::string WindowLabel(const HeatMap& map, std::size_t window) {
  std::string text = WindowText(map, window);
  if (!map.windows[window].time) return text;
  const std::size_t clock = text.find('T');
  const auto span = std::chrono::abs(*map.windows.back().time - *map.windows.front().time);
  if (span >= std::chrono::days(3)) return text.substr(0, clock);
  return span >= std::chrono::hours(12) ? text.substr(clock - 5, 11) : text.substr(clock + 1);
}

std::string Rectangle(double x, double y, double width, double height, std::string_view colour,
                      std::string_view hover) {
  return Sprintf(
      R"(<rect x="%.5g" y="%.5g" width="%.5g" height="%.5g" fill="%s"><title>%s</title></rect>)", x,
      y, width, height, colour, hover);
}

std::string Label(double x, double y, std::string_view anchor, std::string_view html,
                  std::string_view style = "") {
  return Sprintf(R"(<text x="%.5g" y="%.5g" text-anchor="%s" class="%s">%s</text>)", x, y, anchor,
                 style, html);
}

std::string DrawKeyAxis(const HeatMap& map) {
  std::string svg = Label(kLeft - 7, kTop - 10, "end", "row key ↓");
  const std::size_t step = (map.bands.size() + kKeyLabels - 1) / kKeyLabels;
  for (std::size_t band = 0; band < map.bands.size(); band += step) {
    const double y = kTop + kHeight * Ratio(band, map.bands.size());
    AppendSprintf(&svg, R"(<path d="M%g %.5gh-4"/>)", kLeft, y);
    svg += Label(kLeft - 7, y + 5, "end", BandStart(map, band, kLabelBytes), "key");
  }
  return svg;
}

std::string DrawTimeAxis(const HeatMap& map, double y) {
  std::string svg = Label(kLeft + kWidth, kTop - 10, "end",
                          map.windows.front().time ? "time (UTC) →" : "order of arrival →");
  const std::size_t count = map.windows.size();
  const auto tick = [&](std::size_t window, std::string_view anchor, double label_x) {
    AppendSprintf(&svg, R"(<path d="M%.5g %gv4"/>)", kLeft + kWidth * Ratio(window, count), y);
    svg += Label(label_x, y + 16, anchor, WindowLabel(map, window));
  };
  tick(0, "start", kLeft);
  if (count >= 8) tick(count / 2, "middle", kLeft + kWidth * Ratio(count / 2, count));
  if (count >= 2) tick(count - 1, "end", kLeft + kWidth);
  return svg;
}

std::string DrawBars(const HeatMap& map, std::span<const double> shares, std::size_t warm_up) {
  std::string svg = Label(kLeft - 7, kBarsTop + 17, "end", "share on the busiest") +
                    Label(kLeft - 7, kBarsTop + 30, "end", "tablet, 0 to 100%") +
                    Rectangle(kLeft, kBarsTop, kWidth, kBarsHeight, "#f6f8fa", "0 to 100%");
  const double width = kWidth * Ratio(1, shares.size());
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const double height = kBarsHeight * shares[i];
    svg += Rectangle(kLeft + kWidth * Ratio(i, shares.size()), kBarsTop + kBarsHeight - height,
                     width - 1, height, i < warm_up ? "#c9d1d9" : "#57606a",
                     absl::StrCat(Percent(shares[i]), " on the busiest tablet\n",
                                  WindowText(map, i), i < warm_up ? " (warm-up)" : ""));
  }
  return svg;
}

}  // namespace

std::string HtmlOfBytes(std::string_view bytes) {
  return absl::StrReplaceAll(
      EscapeBytes(bytes),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string HtmlOfMessage(std::string_view message) { return HtmlOfBytes(UnescapeBytes(message)); }

void HeatScale::Include(const HeatMap& map) {
  for (const HeatMap::Window& window : map.windows) {
    for (const double load : window.load) highest_ = std::max(highest_, load);
  }
}

std::string HeatScale::DrawLegend() const {
  if (highest_ == 0) return "";
  std::string html = Sprintf(R"(<div class="legend"><span>In a cell, %s up to</span>)", unit_);
  for (int step = kSteps - 1; step >= 0; --step) {
    AppendSprintf(&html, R"( <span><i style="background:%s"></i>%s</span>)", kColours[step],
                  Figure(std::ldexp(highest_, -step)));
  }
  return html + " <span>Point at a cell for its keys.</span></div>\n";
}

std::string HeatScale::DrawCells(const HeatMap& map) const {
  const double width = kWidth * Ratio(1, map.windows.size());
  const double height = kHeight * Ratio(1, map.bands.size());
  std::string svg;
  for (std::size_t band = 0; band < map.bands.size(); ++band) {
    const double y = kTop + kHeight * Ratio(band, map.bands.size());
    const std::string keys = BandText(map, band);
    svg += Rectangle(kLeft, y, kWidth, height, "#f6f8fa", Sprintf("0 %s\n%s", unit_, keys));
    for (std::size_t window = 0; window < map.windows.size(); ++window) {
      const double load = map.windows[window].load[band];
      if (load <= 0) continue;
      const int step = std::min(std::ilogb(highest_ / load), kSteps - 1);
      svg += Rectangle(
          kLeft + kWidth * Ratio(window, map.windows.size()), y, width, height, kColours[step],
          Sprintf("%s %s\n%s\n%s", Figure(load), unit_, keys, WindowText(map, window)));
    }
    svg += '\n';
  }
  return svg;
}

std::string HeatScale::DrawMap(const HeatMap& map, std::span<const double> busiest_shares,
                               std::size_t warm_up) const {
  if (map.bands.empty() || map.windows.empty()) return "<p>No load has been seen.</p>";
  const double bottom = busiest_shares.empty() ? kTop + kHeight : kBarsTop + kBarsHeight;
  return Sprintf(
      R"(<svg viewBox="0 0 %g %g" role="img" aria-label="Heat map of %s by row key and time">%s%s%s%s</svg>)",
      kLeft + kWidth + 2, bottom + 22, unit_, DrawCells(map), DrawKeyAxis(map),
      busiest_shares.empty() ? "" : DrawBars(map, busiest_shares, warm_up),
      DrawTimeAxis(map, bottom));
}

std::string DrawPage(std::string_view title, std::string_view body) {
  return Sprintf(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>%s</title>
<style>%s</style>
</head>
<body>
<h1>%s</h1>
%s</body>
</html>
)",
                 title, kStyle, title, body);
}

}  // namespace widetable::internal
