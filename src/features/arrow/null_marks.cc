#include "features/arrow/null_marks.h"

#include <span>

#include "widetable/arrow.h"

namespace widetable {

const Cell* FindUnlessNull(const Row& row, std::string_view family, std::string_view qualifier) {
  const std::span<const Cell> versions = row.Versions(family, qualifier);
  if (versions.empty()) return nullptr;
  // The marks are among the columns that follow and begin with the qualifier.
  const std::span<const Cell> rest(std::to_address(versions.end()),
                                   std::to_address(row.cells().end()));
  for (const Cell& cell : rest) {
    if (cell.family() != family || !cell.qualifier().starts_with(qualifier)) break;
    if (cell.qualifier().substr(qualifier.size()) == kNullMarkSuffix)
      return internal::MarkHides(cell, versions.front()) ? nullptr : versions.data();
  }
  return versions.data();
}

}  // namespace widetable
