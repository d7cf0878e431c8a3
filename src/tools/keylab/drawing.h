// Pieces of the pages, as HTML with inline SVG.
#ifndef WIDETABLE_TOOLS_KEYLAB_DRAWING_H_
#define WIDETABLE_TOOLS_KEYLAB_DRAWING_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "widetable/keylab.h"

namespace widetable::internal {

// Any bytes as the text of an element. Nothing of a user's reaches a page except through these two.
std::string HtmlOfBytes(std::string_view bytes);
// The same for text whose parts have been through EscapeBytes already.
std::string HtmlOfMessage(std::string_view message);

// The colours of the maps on a page: a step for each halving of the load, down from the highest.
class HeatScale {
 public:
  // `unit` follows a number, as in "12 writes".
  explicit HeatScale(std::string_view unit) : unit_(unit) {}

  void Include(const HeatMap& map);

  std::string DrawLegend() const;
  // Below the map come bars for `busiest_shares`, if there are any, the first `warm_up` in grey.
  std::string DrawMap(const HeatMap& map, std::span<const double> busiest_shares = {},
                      std::size_t warm_up = 0) const;

 private:
  std::string DrawCells(const HeatMap& map) const;

  std::string_view unit_;
  double highest_ = 0;
};

// A whole page around `body`. Both arguments are HTML.
std::string DrawPage(std::string_view title, std::string_view body);

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_KEYLAB_DRAWING_H_
