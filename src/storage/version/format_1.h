// The migration from format version 1, and the only code that knows that version.
//
// Version 1 has no roles or owners. It tells a change stream and an index by their names, and its
// table definitions have fixed fields. Each of its data files holds one sorted file, and its
// manifest describes the two in one field. Everything else that it wrote is also valid in
// version 2.
//
// So the migration happens in memory, whenever such a database is opened, and no file is rewritten.
// A writer then saves a manifest of version 2, which replaces the old one in a single rename. A
// crash before that leaves a database of version 1, and a crash after it leaves one of version 2.
// The old sorted files keep their old labels until they are compacted.

#ifndef WIDETABLE_STORAGE_VERSION_FORMAT_1_H_
#define WIDETABLE_STORAGE_VERSION_FORMAT_1_H_

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/coding.h"
#include "storage/version/table_definition.h"
#include "storage/version/view.h"

namespace widetable::internal {

// Reads a definition from a manifest, a log or a file's label. Its role comes from its name. Its
// owner is not known yet, so AdoptFormat1Tables must see it before it is used.
TableDefinition ReadFormat1Definition(ByteReader& in);

struct Format1File {
  DataFile::Seal seal = {};
  FileSummary summary = {};
};

// Reads what a manifest says of a file.
Format1File ReadFormat1File(ByteReader& in);

// Returns the newest value in a column of a row, or an empty one.
using CellReader = absl::FunctionRef<absl::StatusOr<std::string>(
    const TableState& table, std::string_view row, std::string_view family,
    std::string_view qualifier)>;

// Finds the owner of each stream and index in `view` that has none. One that belongs to no table is
// dropped, since version 1 could not reach it either. A damaged index may be left without an owner.
// It can still be dropped by its name, and the next open tries again.
absl::Status AdoptFormat1Tables(View& view, CellReader read_cell);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_FORMAT_1_H_
