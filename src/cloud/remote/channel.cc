#include "cloud/remote/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include "cloud/remote/credentials.h"
#include "cloud/wire/status.h"
#include "common/base/status.h"
#include "widetable/limits.h"

namespace widetable::remote {
namespace {

using Serializer = grpc::SerializationTraits<Message>;

std::chrono::system_clock::time_point ForGrpc(Deadline deadline) {
  return std::chrono::system_clock::now() +
         std::chrono::duration_cast<std::chrono::system_clock::duration>(deadline - Clock::now());
}

// A blocking call made of asynchronous steps, since gRPC's own can have a deadline only for the
// whole call. One step at most is in flight. On the wire, a call of any kind is a stream.
class GrpcCall final : public Call {
 public:
  GrpcCall(grpc::GenericStub& stub, const std::string& method, std::span<const Header> headers,
           const Message& request, std::optional<Deadline> deadline) {
    for (const auto& [name, value] : headers) context_.AddMetadata(name, value);
    if (deadline) context_.set_deadline(ForGrpc(*deadline));
    grpc::ByteBuffer bytes;
    bool owned = false;
    status_ = wire::FromWire(Serializer::Serialize(request, &bytes, &owned));
    if (!status_.ok()) return;
    // The headers then go with the request, and starting is no step of its own.
    context_.set_initial_metadata_corked(true);
    stream_ = stub.PrepareCall(&context_, method, &queue_);
    stream_->StartCall(this);
    stream_->WriteLast(bytes, {}, this);
    state_ = State::kWriting;
  }

  ~GrpcCall() override {
    if (state_ != State::kFinished) {
      context_.TryCancel();
      if (state_ == State::kWriting) Await(Clock::now());
      Finish(Clock::now());
    }
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  bool Read(Message& response, Deadline deadline) override {
    if (state_ == State::kFinished) return false;
    // A server may answer without reading the request, so a failed write is not yet the end.
    if (std::exchange(state_, State::kReading) == State::kWriting) Await(deadline);
    grpc::ByteBuffer bytes;
    stream_->Read(&bytes, this);
    if (Await(deadline)) {
      if (Serializer::Deserialize(&bytes, &response).ok()) return true;
      Abandon(absl::InternalError("the server sent a response that cannot be parsed"));
    }
    Finish(deadline);
    return false;
  }

  const absl::Status& status() const override { return status_; }
  void TakeCookies(Cookies& cookies) const override {
    if (stream_ == nullptr) return;
    for (const auto* headers :
         {&context_.GetServerInitialMetadata(), &context_.GetServerTrailingMetadata()}) {
      for (const auto& [name, value] : *headers) {
        if (name.starts_with("x-goog-cbt-cookie"))
          cookies[{name.data(), name.size()}] = {value.data(), value.size()};
      }
    }
  }
  void Cancel() override { context_.TryCancel(); }

 private:
  enum class State : uint8_t { kWriting, kReading, kFinished };

  // Whether the step in flight succeeded.
  bool Await(Deadline deadline) {
    void* tag = nullptr;
    bool ok = false;
    if (queue_.AsyncNext(&tag, &ok, ForGrpc(deadline)) == grpc::CompletionQueue::TIMEOUT) {
      Abandon(absl::DeadlineExceededError("the server did not answer in time"));
      queue_.Next(&tag, &ok);
    }
    return ok && status_.ok();
  }

  void Abandon(const absl::Status& reason) {
    status_.Update(reason);
    context_.TryCancel();
  }

  void Finish(Deadline deadline) {
    grpc::Status status;
    stream_->Finish(&status, this);
    Await(deadline);
    status_.Update(wire::FromWire(status));
    state_ = State::kFinished;
  }

  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  State state_ = State::kFinished;
  absl::Status status_;
};

class GrpcChannel final : public Channel {
 public:
  GrpcChannel(std::string host, const std::shared_ptr<grpc::ChannelCredentials>& credentials,
              const grpc::ChannelArguments& arguments)
      : host_(std::move(host)),
        channel_(grpc::CreateCustomChannel(host_, credentials, arguments)),
        stub_(channel_) {}

  const std::string& host() const override { return host_; }

  bool AwaitConnection(Deadline deadline) override {
    return channel_->WaitForConnected(ForGrpc(deadline));
  }

  std::unique_ptr<Call> Start(const std::string& method, std::span<const Header> headers,
                              const Message& request, std::optional<Deadline> deadline) override {
    return std::make_unique<GrpcCall>(stub_, method, headers, request, deadline);
  }

 private:
  const std::string host_;
  const std::shared_ptr<grpc::Channel> channel_;
  grpc::GenericStub stub_;
};

constexpr int kLongestBackoffMs = 5'000;

grpc::ChannelArguments CommonArguments(int longest_backoff_ms) {
  grpc::ChannelArguments arguments;
  arguments.SetUserAgentPrefix("widetable");
  arguments.SetMaxReceiveMessageSize(2 * kMaxRowBytes);
  // Or channels to one host would share a connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // The client has retries and deadlines of its own, so gRPC's would only cost time.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_DEADLINE_CHECKS, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // A retry policy from DNS would not know what is safe to repeat.
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // By default, a server that is back may go unnoticed for two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, longest_backoff_ms);
  return arguments;
}

grpc::ChannelArguments DirectArguments(Pings pings) {
  grpc::ChannelArguments arguments = CommonArguments(pings == Pings::kOn ? 500 : kLongestBackoffMs);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // Plain text goes nowhere but to the host.
  if (pings == Pings::kOn) {
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 2'000);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 3'000);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  }
  return arguments;
}

}  // namespace

std::unique_ptr<Channel> PlainChannel(const std::string& host, Pings pings) {
  return std::make_unique<GrpcChannel>(host, grpc::InsecureChannelCredentials(),
                                       DirectArguments(pings));
}

std::unique_ptr<Channel> TlsChannel(const std::string& host, const std::string& roots,
                                    Pings pings) {
  return std::make_unique<GrpcChannel>(host, grpc::SslCredentials({roots, "", ""}),
                                       DirectArguments(pings));
}

absl::StatusOr<std::unique_ptr<Channel>> GoogleChannel(const std::string& host) {
  WT_ASSIGN_OR_RETURN(const std::shared_ptr<grpc::ChannelCredentials> credentials,
                      DefaultCredentials());
  // Pings find a connection that died in silence. Other servers would take them for abuse.
  grpc::ChannelArguments arguments = CommonArguments(kLongestBackoffMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 10'000);
  return std::make_unique<GrpcChannel>(host, credentials, arguments);
}

}  // namespace widetable::remote
