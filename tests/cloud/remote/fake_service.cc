#include "cloud/remote/fake_service.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <utility>

#include "cloud/wire/status.h"

namespace widetable::test {

class FakeService::Server final : public grpc::CallbackGenericService {
 public:
  Server() {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
    builder.SetMaxReceiveMessageSize(-1);
    builder.RegisterCallbackGenericService(this);
    listener = builder.BuildAndStart();
  }

  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    const std::scoped_lock lock(mutex);
    ++open_calls;
    return new Exchange(*this, *context);
  }

  std::mutex mutex;
  std::condition_variable call_ended;
  std::vector<Reply> script;
  std::vector<Request> requests;
  int open_calls = 0;
  int port = 0;
  std::unique_ptr<grpc::Server> listener;

 private:
  class Exchange final : public grpc::ServerGenericBidiReactor {
   public:
    Exchange(Server& server, grpc::GenericCallbackServerContext& context)
        : server_(server), context_(context) {
      StartRead(&buffer_);
    }

    void OnReadDone(bool ok) override {
      if (ok) Record();
      OnWriteDone(ok);
    }

    void OnWriteDone(bool ok) override {
      if (!ok) return Finish(grpc::Status::CANCELLED);
      if (sent_ < reply_.messages.size()) {
        const grpc::Slice slice(reply_.messages[sent_++]);
        buffer_ = grpc::ByteBuffer(&slice, 1);
        return StartWrite(&buffer_);
      }
      if (!reply_.status) return OnCancel();
      for (const auto& [name, value] : reply_.trailers) context_.AddTrailingMetadata(name, value);
      Finish(wire::ToWire(*reply_.status));
    }

    // A call that hangs ends once it has both sent everything and been cancelled.
    void OnCancel() override {
      if (halfway_.exchange(true)) Finish(grpc::Status::CANCELLED);
    }

    void OnDone() override {
      {
        const std::scoped_lock lock(server_.mutex);
        --server_.open_calls;
        server_.call_ended.notify_all();
      }
      delete this;
    }

   private:
    void Record() {
      Request request;
      request.method = context_.method();
      for (const auto& [name, value] : context_.client_metadata()) {
        request.headers[{name.begin(), name.end()}] = {value.begin(), value.end()};
      }
      if (context_.deadline() != std::chrono::system_clock::time_point::max()) {
        request.timeout = std::chrono::floor<std::chrono::milliseconds>(
            context_.deadline() - std::chrono::system_clock::now());
      }
      grpc::Slice slice;
      if (buffer_.DumpToSingleSlice(&slice).ok()) request.message = {slice.begin(), slice.end()};

      const std::scoped_lock lock(server_.mutex);
      const std::size_t turn = server_.requests.size();
      reply_ = turn < server_.script.size() ? server_.script[turn] : Reply{.messages = {""}};
      server_.requests.push_back(std::move(request));
    }

    Server& server_;
    grpc::GenericCallbackServerContext& context_;
    grpc::ByteBuffer buffer_;
    Reply reply_;
    std::size_t sent_ = 0;
    std::atomic<bool> halfway_ = false;
  };
};

FakeService::FakeService() : server_(std::make_unique<Server>()) {}

FakeService::~FakeService() { Stop(); }

int FakeService::port() const { return server_->port; }

void FakeService::Script(std::vector<Reply> replies) {
  AwaitIdle();
  const std::scoped_lock lock(server_->mutex);
  server_->script = std::move(replies);
  server_->requests.clear();
}

std::vector<FakeService::Request> FakeService::requests() const {
  const std::scoped_lock lock(server_->mutex);
  return server_->requests;
}

void FakeService::AwaitIdle() const {
  std::unique_lock lock(server_->mutex);
  server_->call_ended.wait(lock, [&] { return server_->open_calls == 0; });
}

void FakeService::Stop() { server_->listener->Shutdown(std::chrono::system_clock::now()); }

}  // namespace widetable::test
