// KeyLabOptions, parsed and checked.
#ifndef WIDETABLE_TOOLS_KEYLAB_EXPERIMENT_H_
#define WIDETABLE_TOOLS_KEYLAB_EXPERIMENT_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/key_templates/key_template.h"
#include "widetable/key_format.h"
#include "widetable/keylab.h"

namespace widetable::internal {

// The only family of the laboratory's tables.
inline constexpr char kLabFamily[] = "f";
// Their tablets split by size alone, since the speed of a replay says nothing of the real load.
inline constexpr std::uint64_t kNeverBusy = UINT64_MAX;

struct Design {
  std::string text;
  KeyFormat format;
  KeyTemplate layout;
};

struct Query {
  enum class Kind : std::uint8_t { kLatest, kWindow, kAll };

  bool Fixes(std::string_view field) const;

  std::string text = {};
  Kind kind = Kind::kAll;
  std::size_t count = 0;             // For kLatest.
  std::chrono::microseconds span{};  // For kWindow.
  std::vector<std::string> fields = {};
};

// A field by which rows of the same time are ordered.
struct TieBreaker {
  KeyFormat::Field field = {};
  // The first design that has it.
  std::size_t design = 0;
};

struct Experiment {
  static absl::StatusOr<Experiment> From(const KeyLabOptions& options);

  // The qualifier of the cells that hold `field`.
  std::string Qualifier(std::string_view field) const;
  // Whether that part of the key is the time field, spelled as a time.
  bool IsTime(const Design& design, std::size_t part) const;

  std::vector<Design> designs;
  std::vector<Query> queries;
  std::optional<std::string> time_field;
  int nodes = 0;
  FieldNames spelling = FieldNames::kKeep;
  // The same for all designs, so that they can give the same answers.
  std::vector<TieBreaker> tie_breakers;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TOOLS_KEYLAB_EXPERIMENT_H_
