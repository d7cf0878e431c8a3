// The protocol's messages, as wire::v2, wire::admin and native.
// Include this, never a generated header.
//
// A program may also link Google's client, whose classes have the same names and other layouts.
// So ours are generated for protobuf's lite runtime, which registers no descriptors, and their C++
// namespace is renamed. The names on the wire are strings, which the macro does not touch.
#ifndef WIDETABLE_CLOUD_WIRE_MESSAGES_H_
#define WIDETABLE_CLOUD_WIRE_MESSAGES_H_

#define bigtable widetable_bigtable  // NOLINT(readability-identifier-naming)
#include "cloud/wire/bigtable.pb.h"
#include "cloud/wire/native.pb.h"
#include "cloud/wire/table_admin.pb.h"
#undef bigtable

namespace widetable::wire {

namespace v2 = ::google::widetable_bigtable::v2;            // NOLINT(misc-unused-alias-decls)
namespace admin = ::google::widetable_bigtable::admin::v2;  // NOLINT(misc-unused-alias-decls)

template <class Message>
using Repeated = ::google::protobuf::RepeatedPtrField<Message>;

}  // namespace widetable::wire

#endif  // WIDETABLE_CLOUD_WIRE_MESSAGES_H_
