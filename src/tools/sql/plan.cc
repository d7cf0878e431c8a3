#include "tools/sql/plan.h"

#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "tools/sql/values.h"

namespace widetable::internal::vtab {
namespace {

// Which usable constraints there are, without taking any.
struct Offer {
  std::optional<int> equal;
  std::vector<int> bounds;
};

bool HasCollation(sqlite3_index_info& info, int constraint, const char* name) {
  return absl::EqualsIgnoreCase(sqlite3_vtab_collation(&info, constraint), name);
}

Offer OfferFor(sqlite3_index_info& info, size_t column, ValueType type) {
  Offer offer;
  for (int i = 0; i < info.nConstraint; ++i) {
    const auto& constraint = info.aConstraint[i];
    if (constraint.usable == 0 || std::cmp_not_equal(constraint.iColumn, column)) continue;
    const bool equal = constraint.op == SQLITE_INDEX_CONSTRAINT_EQ;
    if (const Term term{column, constraint.op};
        !equal && !term.is_lower_bound() && !term.is_upper_bound())
      continue;
    // In a join the collation may be the other column's. Texts that are equal are the same time.
    const bool binary = HasCollation(info, i, "BINARY");
    const bool agrees = type == ValueType::kTime
                            ? HasCollation(info, i, kTimeCollation) || (binary && equal)
                            : binary;
    if (!agrees) continue;
    if (!equal) offer.bounds.push_back(i);
    if (equal && !offer.equal) offer.equal = i;
  }
  return offer;
}

// Whether equal values of the column have equal bytes. "60" and "60.0" are one number.
bool HasOneSpelling(ValueType type) {
  return type != ValueType::kNumber && type != ValueType::kDouble;
}

class Planner {
 public:
  Planner(const TableShape& shape, sqlite3_index_info& info)
      : shape_(shape), info_(info), plan_{.used = info.colUsed} {
    while (leading_ < shape.fields() && Offered(leading_ + 1).equal) ++leading_;
  }

  Plan Make() && {
    constexpr double kTableRows = 1e6;
    double rows = kTableRows;
    std::string words;
    const std::optional<size_t> indexed = IndexedColumn();
    const bool whole_key = leading_ > 0 && leading_ == shape_.fields();
    const bool some_fields = leading_ > 0 || (Offered(0).bounds.empty() && CanBoundNextField());
    if (Offered(0).equal) {
      Take(Plan::Path::kKeys, 0, /*equal=*/true);
      rows = 1;
      words = "reads one row by its key";
    } else if (whole_key || (some_fields && !indexed)) {
      words = TakeFields(rows);
    } else if (indexed) {
      Take(Plan::Path::kIndex, *indexed, /*equal=*/true);
      rows = shape_.columns[*indexed].index->schema().unique ? 2 : 20;
      words = "finds rows in the index " + shape_.columns[*indexed].index->schema().name;
    } else if (const size_t bounds = Take(Plan::Path::kKeys, 0, /*equal=*/false); bounds > 0) {
      rows /= std::pow(kShareOfABound, bounds);
      words = "reads a range of keys";
    } else {
      words = "reads every row, because " + WhyEverything();
    }
    if (plan_.path != Plan::Path::kIndex && TakeOrder())
      words += plan_.reversed ? ", backwards and with no need to sort" : ", with no need to sort";
    if (plan_.merges) words += ", as it merges the buckets of the salt";
    if (plan_.path == Plan::Path::kFields) SpareSqliteItsChecks();
    TakeTimes();
    info_.estimatedRows = static_cast<sqlite3_int64>(rows);
    info_.estimatedCost = rows + 1;
    Describe(info_, words);
    return std::move(plan_);
  }

 private:
  static constexpr double kShareOfABound = 4;
  static constexpr double kShareOfAField = 30;

  Offer Offered(size_t column) const {
    return OfferFor(info_, column, shape_.columns[column].type);
  }

  size_t Take(Plan::Path path, size_t column, bool equal) {
    const size_t taken = TakeTerms(info_, column, shape_.columns[column].type, equal, plan_.terms);
    if (taken > 0) plan_.path = path;
    return taken;
  }

  std::optional<size_t> IndexedColumn() const {
    std::optional<size_t> best;
    for (size_t i = 0; i < shape_.columns.size(); ++i) {
      const SqlColumn& column = shape_.columns[i];
      if (!column.index || !HasOneSpelling(column.type) || !Offered(i).equal) continue;
      if (!best || column.index->schema().unique) best = i;
    }
    return best;
  }

  bool CanBoundNextField() const {
    if (leading_ == shape_.fields()) return false;
    const SqlColumn& next = shape_.columns[leading_ + 1];
    return (next.type != ValueType::kText || next.order != FieldOrder::kNone) &&
           !Offered(leading_ + 1).bounds.empty();
  }

  std::string TakeFields(double& rows) {
    std::vector<std::string> parts;
    for (size_t i = 1; i <= leading_; ++i) {
      Take(Plan::Path::kFields, i, /*equal=*/true);
      parts.push_back("a given " + shape_.columns[i].name);
      rows = std::max(rows / kShareOfAField, 10.0);
    }
    if (leading_ == shape_.fields()) {
      rows = 1;
      return "reads one row by the fields of its key";
    }
    if (CanBoundNextField()) {
      rows /=
          std::pow(kShareOfABound,
                   std::min<size_t>(Take(Plan::Path::kFields, leading_ + 1, /*equal=*/false), 2));
      rows = std::max(rows, 2.0);
      parts.push_back("a range of " + shape_.columns[leading_ + 1].name);
    }
    return Sprintf("reads the keys with %s%s", absl::StrJoin(parts, " and "),
                   shape_.key->salt ? ", in each bucket of the salt that may have them" : "");
  }

  std::string WhyEverything() const {
    if (shape_.fields() == 0) return "the table has no key format, and nothing limits _key";
    const SqlColumn& first = shape_.columns[1];
    if (!Offered(1).bounds.empty())
      return Sprintf("the keys are not quite in the order of %s, so only = and IN can use it",
                     first.name);
    return Sprintf("nothing limits %s, the first field of the key", first.name);
  }

  // How text compares depends on the affinity of the other side, which only SQLite knows.
  void SpareSqliteItsChecks() {
    for (auto& usage : std::span(info_.aConstraintUsage, info_.nConstraint)) {
      if (usage.argvIndex > 0 &&
          shape_.columns[plan_.terms[usage.argvIndex - 1].column].type != ValueType::kText)
        usage.omit = 1;
    }
  }

  void TakeTimes() {
    for (size_t column = 0; column < shape_.columns.size(); ++column) {
      if (shape_.columns[column].type != ValueType::kTime) continue;
      Offer offer = Offered(column);
      if (offer.equal) offer.bounds.push_back(*offer.equal);
      for (const int i : offer.bounds) {
        if (info_.aConstraintUsage[i].argvIndex != 0) continue;
        plan_.checked.push_back({column, info_.aConstraint[i].op});
        info_.aConstraintUsage[i].argvIndex =
            static_cast<int>(plan_.terms.size() + plan_.checked.size());
      }
    }
  }

  // Both "5" and "05" may equal a number, and then the field does not have just one value.
  bool ComparesTextWithNumber(size_t column) const {
    sqlite3_value* value = nullptr;
    return shape_.columns[column].type == ValueType::kText &&
           sqlite3_vtab_rhs_value(&info_, *Offered(column).equal, &value) == SQLITE_OK &&
           sqlite3_value_type(value) != SQLITE_TEXT;
  }

  // Whether a salt that precedes this column's part of the key can vary among the rows.
  bool IsSpreadBySalt(size_t column, size_t fixed) const {
    const std::optional<KeySalt>& salt = shape_.key->salt;
    return salt && salt->part < shape_.key->finest_part[column - 1] &&
           std::ranges::max(salt->fields) >= fixed;
  }

  // A merge keeps a reader open for each bucket, and all must agree on what precedes the salt.
  bool CanMerge(size_t fixed) const {
    constexpr std::uint32_t kMostBuckets = 256;
    const KeySalt& salt = *shape_.key->salt;
    return plan_.path != Plan::Path::kKeys && salt.buckets <= kMostBuckets &&
           std::ranges::all_of(std::span(shape_.key->parts).first(salt.part),
                               [fixed](const KeyPart& part) { return part.field < fixed; });
  }

  // Whether the rows come in the order that the query wants.
  bool TakeOrder() {
    const size_t fixed = plan_.path == Plan::Path::kFields ? leading_ : 0;
    for (size_t column = 1; column <= fixed; ++column) {
      if (ComparesTextWithNumber(column)) return false;
    }
    std::optional<bool> reversed;
    size_t next = fixed + 1;
    bool by_fields = false;
    bool merges = false;
    for (const auto& term : std::span(info_.aOrderBy, info_.nOrderBy)) {
      const auto column = static_cast<size_t>(term.iColumn);
      if (term.iColumn < 0 || column > shape_.fields()) return false;
      if (column != 0 && column <= fixed) continue;
      const FieldOrder order = column == 0 ? FieldOrder::kAscending : shape_.columns[column].order;
      if (column != 0 && (column != next++ || order == FieldOrder::kNone)) return false;
      if (column == 0 && merges) return false;
      if (column != 0 && IsSpreadBySalt(column, fixed)) merges = true;
      const bool backwards = (term.desc != 0) != (order == FieldOrder::kDescending);
      if (reversed.value_or(backwards) != backwards) return false;
      reversed = backwards;
      if (column == 0) break;
      by_fields = true;
    }
    if (!reversed || (merges && !CanMerge(fixed))) return false;
    plan_.merges = merges;
    plan_.reversed = *reversed;
    plan_.ordered_by_fields = by_fields && plan_.path != Plan::Path::kFields;
    info_.orderByConsumed = 1;
    return true;
  }

  const TableShape& shape_;
  sqlite3_index_info& info_;
  Plan plan_;
  size_t leading_ = 0;  // How many of the first fields are compared with "=".
};

}  // namespace

Plan MakePlan(const TableShape& shape, sqlite3_index_info& info) {
  return Planner(shape, info).Make();
}

size_t TakeTerms(sqlite3_index_info& info, size_t column, ValueType type, bool equal,
                 std::vector<Term>& terms) {
  Offer offer = OfferFor(info, column, type);
  if (equal) offer.bounds.assign(offer.equal ? 1 : 0, offer.equal.value_or(0));
  for (const int i : offer.bounds) {
    terms.push_back({column, info.aConstraint[i].op, HasCollation(info, i, "BINARY")});
    info.aConstraintUsage[i].argvIndex = static_cast<int>(terms.size());
  }
  return offer.bounds.size();
}

absl::Status CheckTime(std::string_view column, sqlite3_value* operand) {
  if (sqlite3_value_type(operand) == SQLITE_NULL || TimeOf(operand)) return absl::OkStatus();
  return InvalidArgument(
      "%s is a time, and is compared with %s; write a time as '2013-12-31 14:30:00'", Quote(column),
      Quote(BytesOf(operand)));
}

absl::Status CheckTimes(const TableShape& shape, const Plan& plan, Arguments arguments) {
  const size_t taken = plan.terms.size();
  // FieldSearch checks its own.
  for (size_t i = plan.path == Plan::Path::kFields ? taken : 0; i < arguments.size(); ++i) {
    const SqlColumn& column =
        shape.columns[(i < taken ? plan.terms[i] : plan.checked[i - taken]).column];
    if (column.type == ValueType::kTime) WT_RETURN_IF_ERROR(CheckTime(column.name, arguments[i]));
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal::vtab
