// The stubs and service classes v2::Bigtable and admin::BigtableTableAdmin. Slow to compile.
#ifndef WIDETABLE_WIRE_SERVICES_H_
#define WIDETABLE_WIRE_SERVICES_H_

#include "wire/messages.h"

#define bigtable widetable_bigtable  // NOLINT(readability-identifier-naming): see messages.h.
#include "wire/bigtable.grpc.pb.h"
#include "wire/table_admin.grpc.pb.h"
#undef bigtable

#endif  // WIDETABLE_WIRE_SERVICES_H_
