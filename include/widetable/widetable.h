// widetable: Bigtable's sorted map, (row, family:qualifier, timestamp) -> bytes, as a library.
//
// This header includes the whole API of the core library. Start reading at database.h, then
// table.h. widetable::tools adds import.h, export.h, text.h and keylab.h, widetable::sql adds
// sql.h, widetable::remote adds remote.h, and widetable::server adds server.h.
//
// Options, schemas, reports, ranges and mutations are values that own their bytes: many threads may
// read one while none changes it. Any thread may call a function that is not a member. A call keeps
// no reference to its arguments unless it says so. Callbacks must not throw. A floating-point
// argument for an integer parameter does not compile: round it first, as with std::llround.
//
// Later versions keep source compatibility, but not the binary interface. They may add names,
// overloads, defaulted parameters, enumerators, alternatives of a variant, and fields at the end of
// a struct, and may loosen the limits. So name fields when you initialize a struct, give a switch a
// default, and do not bind a struct's fields by position, forward-declare a type or take a
// function's address. Namespace internal and the text of messages may change.
#ifndef WIDETABLE_WIDETABLE_H_
#define WIDETABLE_WIDETABLE_H_

// IWYU pragma: begin_exports
#include "widetable/arrow.h"
#include "widetable/byte_range.h"
#include "widetable/changes.h"
#include "widetable/copy.h"
#include "widetable/database.h"
#include "widetable/distinct_count.h"
#include "widetable/encoding.h"
#include "widetable/filter.h"
#include "widetable/gc_rule.h"
#include "widetable/index.h"
#include "widetable/ingest.h"
#include "widetable/key_format.h"
#include "widetable/limits.h"
#include "widetable/maintenance.h"
#include "widetable/mutation.h"
#include "widetable/replication.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/row_set.h"
#include "widetable/schema.h"
#include "widetable/statistics.h"
#include "widetable/status.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"
#include "widetable/transaction.h"
// IWYU pragma: end_exports

#endif  // WIDETABLE_WIDETABLE_H_
