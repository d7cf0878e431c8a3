// The stubs and service classes v2::Bigtable and admin::BigtableTableAdmin. Slow to compile.
#ifndef WIDETABLE_CLOUD_WIRE_SERVICES_H_
#define WIDETABLE_CLOUD_WIRE_SERVICES_H_

#include "cloud/wire/messages.h"

#define bigtable widetable_bigtable  // NOLINT(readability-identifier-naming): see messages.h.
#include "cloud/wire/bigtable.grpc.pb.h"
#include "cloud/wire/table_admin.grpc.pb.h"
#undef bigtable

#endif  // WIDETABLE_CLOUD_WIRE_SERVICES_H_
