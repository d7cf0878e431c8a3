#include "storage/read/simple_fold.h"

#include <algorithm>
#include <utility>

#include "common/model/fragment.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

// A row holds its sources' unwanted bytes too. That is cheap only while they are few.
constexpr size_t kMostStoredBytes = 2 << 20;
constexpr size_t kMostBytesToSelectFrom = 8 << 10;
// Stepping through this much of a wide row takes about as long as one seek.
constexpr size_t kBytesForEachSeek = 512;
// Beyond this, it is better to seek than to step.
constexpr size_t kMostSkippedTreeCells = 64;

}  // namespace

bool SimpleFold::Run(const RowFold& source, Row& row) {
  if (source.has_retired_rules() || source.rules().expiry.valid_until != nullptr) return false;
  builder_.Start(row, source.key());
  const bool done = Open(source) && Merge(source.rules().time, row) && LoadLargeValues(row);
  pieces_.clear();
  return done;
}

bool SimpleFold::Open(const RowFold& source) {
  rules_ = source.rules().rules;
  inputs_.clear();
  active_.clear();
  trees_.clear();
  large_cells_.clear();
  stored_bytes_ = repeated_name_bytes_ = skipped_tree_cells_ = 0;
  gave_up_ = false;

  const ColumnSet* columns = selection_.columns.get();
  size_t trees = 0;
  size_t wide = 0;
  size_t bytes = 0;
  uint64_t cells = 0;
  for (const RowFold::Part& part : source.parts()) {
    const Fragment& fragment = part.row.fragment;
    trees += part.tree != nullptr ? 1 : 0;
    wide += part.row.continues() ? 1 : 0;
    bytes += fragment.size();
    cells += std::min<uint64_t>(fragment.columns(), fragment.layout.size());
  }
  most_stored_bytes_ = kMostStoredBytes;
  if (columns != nullptr || selection_.versions != Selection::kAllVersions) {
    const size_t seeks = columns != nullptr ? columns->ranges().size() : 0;
    const size_t small = wide > 0 ? 0 : kMostBytesToSelectFrom;
    most_stored_bytes_ = std::min(
        kMostStoredBytes, std::max(small, seeks * kBytesForEachSeek) * source.parts().size());
  }
  if (bytes > most_stored_bytes_) return false;
  constexpr size_t kUsualTreeCells = 4;
  constexpr size_t kUsualTreeBytes = 256;
  cells += trees * kUsualTreeCells;
  builder_.Reserve(columns != nullptr ? std::min(cells, columns->most_columns()) : cells,
                   bytes + trees * kUsualTreeBytes);

  // Nothing may move once it is pointed to.
  inputs_.reserve(source.parts().size());
  trees_.reserve(trees);
  pieces_.reserve(wide);
  for (const RowFold::Part& part : source.parts()) {
    Input& input = inputs_.emplace_back(columns);
    if (part.tree != nullptr) {
      input.tree = &trees_.emplace_back(part.tree);
    } else if (part.row.section != nullptr) {
      input.file = part.row.section->file;
      if (part.row.continues())
        input.pieces = &pieces_.emplace_back(source.key(), part.row, context_);
    }
    if (input.tree != nullptr ? ReadTree(input)
                              : EnterFragment(input, part.row.fragment) && ReadColumn(input)) {
      active_.push_back(&input);
    }
  }
  return !gave_up_;
}

bool SimpleFold::Merge(const GcTime& time, const Row& row) {
  const Input* last = nullptr;
  const FamilyRules* family = nullptr;
  int64_t rank = 0;
  while (!active_.empty() && !gave_up_) {
    auto* first = active_.begin();
    for (auto* other = first + 1; other != active_.end(); ++other) {
      if (Precedes(**other, **first)) first = other;
    }
    Input& input = **first;
    // Each column begins with a cell that is kept, so the row's last cell names the current column.
    const bool same_column = !(last == &input && input.new_column) && input.family == family &&
                             CompareNames(input.qualifier, row.cells().back().qualifier()) == 0;
    if (!same_column) rank = 0;
    last = &input;
    family = input.family;

    if (same_column && input.time == row.cells().back().timestamp()) {
      // A newer source has replaced this cell.
      if (family->aggregation != Aggregation::kNone) return false;
    } else if (rank < selection_.versions && family->retention.Keeps(rank, input.time, time)) {
      Emit(input, row);
      if (rank++ > 0) repeated_name_bytes_ += input.qualifier.size();
    } else {
      // The older versions go too. If they may fill further pieces, the Fold will seek past them.
      const bool may_go_on = input.pieces != nullptr && input.layout.empty();
      if (rank == 0 || may_go_on) return false;
      input.list = {};
      if (input.tree != nullptr) {
        input.tree->Seek(input.tree->entry().key.At(EntryKind::kColumnEnd));
        if (!ReadTree(input)) active_.erase(first);
        continue;
      }
    }
    if (!Advance(input)) active_.erase(first);
  }
  return !gave_up_;
}

inline bool SimpleFold::Precedes(const Input& a, const Input& b) {
  if (a.family != b.family) return a.family < b.family;  // The table's families are sorted.
  const int order = CompareNames(a.qualifier, b.qualifier);
  return order != 0 ? order < 0 : a.time > b.time;
}

inline void SimpleFold::Emit(const Input& input, const Row& row) {
  if (input.tree != nullptr) {
    if (input.tree->entry().unmerged != nullptr) GiveUp();
    if (!MakeRoom(1, input.family_name.size() + input.qualifier.size() + input.value.size()))
      return;
    const auto store = [this](std::string_view bytes) {
      return Place{builder_.Store(bytes), bytes.size()};
    };
    return builder_.AddStored(store(input.family_name), store(input.qualifier), input.time,
                              store(input.value));
  }
  const auto place = [](std::string_view part, std::string_view whole, size_t offset) {
    return Place{offset + static_cast<size_t>(part.data() - whole.data()), part.size()};
  };
  if (input.large) large_cells_.push_back({row.cells().size(), input.file});
  builder_.AddStored(place(input.family_name, input.fragment.layout, input.layout_offset),
                     place(input.qualifier, input.fragment.layout, input.layout_offset), input.time,
                     place(input.value, input.fragment.data, input.data_offset));
}

bool SimpleFold::LoadLargeValues(const Row& row) {
  for (const auto& [position, file] : large_cells_) {
    Cached<LargeValue> value = file->ReadLargeValue(row.cells()[position].value(), context_);
    if (!value) return false;
    builder_.Share(position, std::move(value));
    if (builder_.cell_bytes() > kMaxRowBytes / 2) break;
  }
  // A row near its limit needs the exact count that the Fold's caller makes.
  const size_t names = row.cells().size() * kMaxFamilyNameBytes + repeated_name_bytes_;
  return builder_.cell_bytes() + stored_bytes_ + names <= kMaxRowBytes / 2;
}

inline bool SimpleFold::Advance(Input& input) {
  if (!input.list.empty()) {
    input.new_column = false;
    return ReadListed(input);
  }
  if (input.tree == nullptr) {
    input.new_column = true;
    return ReadColumn(input);
  }
  input.tree->Next();
  return ReadTree(input);
}

inline bool SimpleFold::ReadColumn(Input& input) {
  while (true) {
    if (input.layout.empty() || input.wanted.ended()) [[unlikely]] {
      if (!input.layout.ok() || !(input.wanted.limited() ? input.data.ok() : input.data.done()))
        return GiveUp();
      if (!input.layout.empty() || input.pieces == nullptr || !input.pieces->piece().continues())
        return false;
      if (stored_bytes_ > most_stored_bytes_ || context_.Stopped() || !input.pieces->Next())
        return GiveUp();
      if (!EnterFragment(input, input.pieces->piece().fragment)) return false;
      input.wanted.StepBack();
      input.new_column = false;
      continue;
    }
    const uint64_t item = input.layout.Varint();
    const std::string_view name = input.layout.Bytes(item >> 1);
    if ((item & kFamilyItem) != 0) {
      if ((input.layout.Fixed<uint8_t>() & kFamilyDeleted) != 0 || !EnterFamily(input, name))
        return GiveUp();
      continue;
    }
    const uint64_t head = input.data.Varint();
    const std::string_view body = input.data.Bytes(head >> 1);
    if (input.wanted.limited() && !input.wanted.Contains(name)) continue;
    if (input.family == nullptr || name.size() > kMaxQualifierBytes) return GiveUp();
    input.qualifier = name;
    input.time = input.fragment.base;
    if ((head & kListedColumn) != 0) {
      input.list = ByteReader(body);
      return ReadListed(input);
    }
    input.value = body;
    input.large = false;
    return true;
  }
}

inline bool SimpleFold::ReadListed(Input& input) {
  const uint64_t head = input.list.Varint();
  input.time = FromMicros(DecodeDelta(Micros(input.time), input.list.Varint()));
  input.value = input.list.Bytes(head >> kListedKindBits);
  const ListedKind kind = ListedKindOf(head);
  input.large = kind == ListedKind::kLargeCell;
  const bool is_cell = kind == ListedKind::kCell || (input.large && input.file != nullptr);
  return (is_cell && input.list.ok() && input.time >= kFirstTime) || GiveUp();
}

bool SimpleFold::ReadTree(Input& input) {
  for (TreeCursor& tree = *input.tree; tree.valid() && !input.wanted.ended(); tree.Next()) {
    const Entry& entry = tree.entry();
    if (entry.key.kind != EntryKind::kCell) return GiveUp();
    if (CompareNames(entry.key.family, input.family_name) != 0 &&
        !EnterFamily(input, entry.key.family))
      return GiveUp();
    input.qualifier = entry.key.qualifier;
    input.time = entry.key.time;
    input.value = entry.value;
    if (!input.wanted.limited()) return true;
    // A Walker takes each column once, and a tree has an entry for each version.
    const ColumnSet::Range* range =
        selection_.columns->RangeFrom(entry.key.family, entry.key.qualifier);
    if (range == nullptr) break;
    if (range->family == entry.key.family && range->start <= entry.key.qualifier) return true;
    if (++skipped_tree_cells_ > kMostSkippedTreeCells) return GiveUp();
  }
  return false;
}

bool SimpleFold::EnterFragment(Input& input, const Fragment& fragment) {
  input.layout = ByteReader(fragment.layout);
  input.data = ByteReader(fragment.data);
  const uint64_t columns = std::min<uint64_t>(input.layout.Varint(), fragment.layout.size());
  if (!MakeRoom(input.pieces != nullptr ? columns : 0, fragment.size())) return false;
  input.fragment = fragment;
  input.family = nullptr;
  input.layout_offset = builder_.Store(fragment.layout);
  input.data_offset = builder_.Store(fragment.data);
  return true;
}

inline bool SimpleFold::EnterFamily(Input& input, std::string_view name) {
  input.family = rules_->Find(name);
  input.family_name = name;
  input.wanted.EnterFamily(name);
  return input.family != nullptr;
}

bool SimpleFold::MakeRoom(size_t cells, size_t bytes) {
  stored_bytes_ += bytes;
  if (stored_bytes_ > kMostStoredBytes) return GiveUp();
  builder_.Reserve(cells, bytes);
  return true;
}

}  // namespace widetable::internal
