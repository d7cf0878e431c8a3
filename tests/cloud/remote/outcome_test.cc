// The mark of IsOutcomeUnknown on its way from the engine, over the wire, to the client.
#include <string>

#include "absl/status/status.h"
#include "cloud/wire/messages.h"
#include "cloud/wire/status.h"
#include "common/base/status.h"
#include "gtest/gtest.h"
#include "support/status_matchers.h"
#include "widetable/status.h"

namespace widetable::test {
namespace {

TEST(OutcomeTest, TheMarkSurvivesContextAndIsMadeOnce) {
  const absl::Status full = absl::ResourceExhaustedError("the disk is full");
  const absl::Status marked = internal::Explain("copying", internal::OutcomeUnknown(full));
  EXPECT_TRUE(IsOutcomeUnknown(marked));
  EXPECT_EQ(internal::OutcomeUnknown(marked), marked);
  EXPECT_FALSE(IsOutcomeUnknown(internal::Explain("the outcome is unknown", full)));
  EXPECT_FALSE(IsOutcomeUnknown(internal::OutcomeUnknown(absl::OkStatus())));
}

TEST(OutcomeTest, TheMarkCrossesTheWireInACallAndInAnEntry) {
  const absl::Status plain = absl::DataLossError("a bad sector");
  for (const absl::Status& status : {plain, internal::OutcomeUnknown(plain)}) {
    EXPECT_EQ(wire::FromWire(wire::ToWire(status)), status);
    wire::v2::Status entry;
    wire::ToWire(status, entry);
    EXPECT_EQ(wire::FromWire(entry), status);
  }
  EXPECT_EQ(wire::FromWire(grpc::Status(grpc::DATA_LOSS, "a bad sector", "\xff")), plain);
}

TEST(OutcomeTest, TheDetailsAgreeWithTheStatusAndFitInTheHeaders) {
  const grpc::Status sent =
      wire::ToWire(internal::OutcomeUnknown(absl::DataLossError(std::string(100'000, '%'))));
  wire::v2::Status details;
  ASSERT_TRUE(details.ParseFromString(sent.error_details()));
  EXPECT_EQ(details.code(), sent.error_code());
  EXPECT_EQ(details.message(), sent.error_message());
  // A byte of the message may take three, and the details go in base64.
  EXPECT_LT(3 * sent.error_message().size() + 2 * sent.error_details().size(), 6000);
}

}  // namespace
}  // namespace widetable::test
