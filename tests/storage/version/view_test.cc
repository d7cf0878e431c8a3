#include "storage/version/view.h"

#include <memory>

#include "gtest/gtest.h"
#include "support/status_matchers.h"

namespace widetable::internal {
namespace {

// A view with one table, whose two tablets meet at "m".
View SoundView() {
  View view;
  view.Define(
      {TableId{1}, "t", std::make_shared<const TableRules>(TableSchema{.split_keys = {"m"}})});
  return view;
}

absl::Status CheckWithFirstTablet(Tablet tablet) {
  View view = SoundView();
  view.Change(TableId{1})->tablets[0] = std::make_shared<const Tablet>(std::move(tablet));
  return view.CheckInvariants();
}

TEST(ViewTest, ABrokenInvariantIsAnErrorAndNoCrash) {
  const RowRange rows = RowRange::RightOpen("", "m");
  const Slice early{nullptr, "a", "c"};
  const Slice late{nullptr, "d", "f"};
  EXPECT_OK(CheckWithFirstTablet({rows, {{{early, late}, Sequence{2}}, {{early}, Sequence{1}}}}));

  EXPECT_STATUS(CheckWithFirstTablet({RowRange::RightOpen("", "k")}), kInternal, "has a bug");
  EXPECT_STATUS(CheckWithFirstTablet({rows, {internal::Run()}}), kInternal);
  EXPECT_STATUS(CheckWithFirstTablet({rows, {{{late, early}}}}), kInternal);
  EXPECT_STATUS(CheckWithFirstTablet({rows, {{{Slice{nullptr, "a", "z"}}}}}), kInternal);
  EXPECT_STATUS(CheckWithFirstTablet({rows, {{{early}, Sequence{1}}, {{early}, Sequence{2}}}}),
                kInternal);
}

}  // namespace

}  // namespace widetable::internal
