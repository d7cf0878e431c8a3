#ifndef WIDETABLE_CLOUD_SERVER_SOCKET_H_
#define WIDETABLE_CLOUD_SERVER_SOCKET_H_

#include <unistd.h>

#include <utility>

namespace widetable::server {

// Owns a socket's descriptor, or holds -1.
class Socket {
 public:
  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  Socket(Socket&& other) noexcept : descriptor_(other.Release()) {}
  Socket& operator=(Socket&&) = delete;
  ~Socket() {
    if (valid()) close(descriptor_);
  }

  bool valid() const { return descriptor_ >= 0; }
  int get() const { return descriptor_; }
  int Release() { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_;
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_SOCKET_H_
