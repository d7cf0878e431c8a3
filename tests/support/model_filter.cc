#include "support/model_filter.h"

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "support/row_text.h"

namespace widetable::test {
namespace {

bool SameColumn(const ModelCell& a, const ModelCell& b) {
  return a.family == b.family && a.qualifier == b.qualifier;
}

void Append(const ModelCells& more, ModelCells& cells) {
  cells.insert(cells.end(), more.begin(), more.end());
}

// Keeps the cells whose positions in the row and in their column satisfy `keep`.
ModelFilter::Function ByPosition(
    std::function<bool(std::int64_t in_row, std::int64_t in_column)> keep) {
  return [keep = std::move(keep)](const ModelCells& input, FilterRun& run) {
    ModelCells output;
    std::vector<bool> kept;
    std::int64_t in_column = 0;
    for (std::size_t i = 0; i < input.size(); ++i) {
      in_column = i > 0 && SameColumn(input[i - 1], input[i]) ? in_column + 1 : 0;
      kept.push_back(keep(static_cast<std::int64_t>(i), in_column));
      if (kept[i]) output.push_back(input[i]);
      for (std::size_t j = i; j > 0 && !Precedes(input[j - 1], input[i]); --j) {
        if (kept[j - 1] != kept[i] && input[j - 1] != input[i]) run.ambiguous = true;
      }
    }
    return output;
  };
}

ModelFilter::Function OnEachCell(std::function<void(ModelCell&)> change) {
  return [change = std::move(change)](ModelCells cells, FilterRun& /*run*/) {
    std::ranges::for_each(cells, change);
    return cells;
  };
}

template <class Field>
std::vector<Field> Each(const std::vector<ModelFilter>& members, Field ModelFilter::* field) {
  std::vector<Field> fields;
  fields.reserve(members.size());
  for (const ModelFilter& member : members) fields.push_back(member.*field);
  return fields;
}

ModelFilter Composite(Filter real, const char* name, const std::vector<ModelFilter>& members,
                      ModelFilter::Function function) {
  ModelFilter whole = {
      std::move(real),
      absl::StrCat(name, "(", absl::StrJoin(Each(members, &ModelFilter::text), ", "), ")"),
      std::move(function)};
  for (const ModelFilter& member : members) {
    whole.families.insert(whole.families.end(), member.families.begin(), member.families.end());
  }
  return whole;
}

}  // namespace

ModelCells CopyCells(const Row& row) {
  ModelCells cells;
  for (const Cell& cell : row.cells()) {
    cells.push_back({std::string(cell.family()), std::string(cell.qualifier()), cell.timestamp(),
                     std::string(cell.value()), std::string(cell.label())});
  }
  return cells;
}

std::string CellsText(const ModelCells& cells) {
  return absl::StrJoin(cells, " ", [](std::string* text, const ModelCell& cell) {
    *text += CellText(cell.family, cell.qualifier, cell.timestamp, cell.value, cell.label);
  });
}

bool Precedes(const ModelCell& a, const ModelCell& b) {
  return std::tie(a.family, a.qualifier, b.timestamp) <
         std::tie(b.family, b.qualifier, a.timestamp);
}

void Normalize(ModelCells& cells) {
  const auto before = [](const ModelCell& a, const ModelCell& b) {
    return Precedes(a, b) ||
           (!Precedes(b, a) && std::tie(a.value, a.label) < std::tie(b.value, b.label));
  };
  if (!std::ranges::is_sorted(cells, before)) std::ranges::sort(cells, before);
}

ModelFilter ModelFilter::Where(
    Filter real, std::string text,
    std::function<bool(std::string_view key, const ModelCell& cell)> keep) {
  return {std::move(real), std::move(text),
          [keep = std::move(keep)](ModelCells cells, FilterRun& run) {
            std::erase_if(cells, [&](const ModelCell& cell) { return !keep(run.key, cell); });
            return cells;
          }};
}

ModelFilter ModelFilter::Latest(std::int64_t versions) {
  return {Filter::Latest(versions), absl::StrCat("Latest(", versions, ")"),
          ByPosition([=](std::int64_t, std::int64_t in_column) { return in_column < versions; })};
}

ModelFilter ModelFilter::AsOf(Timestamp time) {
  const ModelFilter not_later = Where(
      {}, {}, [=](std::string_view, const ModelCell& cell) { return cell.timestamp <= time; });
  return {Filter::AsOf(time), absl::StrCat("AsOf(", time.time_since_epoch().count(), ")"),
          Chain({not_later, Latest(1)}).function};
}

ModelFilter ModelFilter::CellsPerRowLimit(std::int64_t cells) {
  return {Filter::CellsPerRowLimit(cells), absl::StrCat("CellsPerRowLimit(", cells, ")"),
          ByPosition([=](std::int64_t in_row, std::int64_t) { return in_row < cells; })};
}

ModelFilter ModelFilter::CellsPerRowOffset(std::int64_t cells) {
  return {Filter::CellsPerRowOffset(cells), absl::StrCat("CellsPerRowOffset(", cells, ")"),
          ByPosition([=](std::int64_t in_row, std::int64_t) { return in_row >= cells; })};
}

ModelFilter ModelFilter::StripValue() {
  return {Filter::StripValue(), "StripValue",
          OnEachCell([](ModelCell& cell) { cell.value.clear(); })};
}

ModelFilter ModelFilter::Label(const std::string& label) {
  return {Filter::Label(label), "Label(" + label + ")",
          OnEachCell([label](ModelCell& cell) { cell.label = label; })};
}

ModelFilter ModelFilter::Chain(const std::vector<ModelFilter>& members) {
  return Composite(
      Filter::Chain(Each(members, &ModelFilter::real)), "Chain", members,
      [functions = Each(members, &ModelFilter::function)](ModelCells cells, FilterRun& run) {
        for (const Function& next : functions) cells = next(std::move(cells), run);
        return cells;
      });
}

ModelFilter ModelFilter::Interleave(const std::vector<ModelFilter>& members) {
  return Composite(
      Filter::Interleave(Each(members, &ModelFilter::real)), "Interleave", members,
      [functions = Each(members, &ModelFilter::function)](const ModelCells& input, FilterRun& run) {
        ModelCells output;
        for (const Function& branch : functions) Append(branch(input, run), output);
        Normalize(output);
        return output;
      });
}

ModelFilter ModelFilter::Condition(const ModelFilter& predicate, const ModelFilter& if_true,
                                   const ModelFilter& if_false) {
  return Composite(Filter::Condition(predicate.real, if_true.real, if_false.real), "Condition",
                   {predicate, if_true, if_false},
                   [test = predicate.function, yes = if_true.function, no = if_false.function](
                       const ModelCells& input, FilterRun& run) {
                     return test(input, run).empty() ? no(input, run) : yes(input, run);
                   });
}

ModelFilter ModelFilter::Sink() {
  return {Filter::Sink(), "Sink", [](const ModelCells& input, FilterRun& run) {
            Append(input, run.output);
            return ModelCells();
          }};
}

absl::Status CheckFilter(const ModelFilter& filter, const TableSchema& schema) {
  for (const std::string& family : filter.families) {
    if (std::ranges::count(schema.families, family, &Family::name) == 0) {
      return absl::NotFoundError("missing from the model");
    }
  }
  return absl::OkStatus();
}

FilterRun Evaluate(const ModelFilter& filter, std::string_view key, ModelCells cells) {
  FilterRun run = {.key = key};
  const ModelCells passed = filter.function(std::move(cells), run);
  Append(passed, run.output);
  Normalize(run.output);
  return run;
}

}  // namespace widetable::test
