// A library for LD_PRELOAD, under which every write of more than 16 KiB to a log fails as it does
// on a bad disk. It lets the tests of whole programs meet a write whose outcome is unknown.

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <string>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" ssize_t pwrite(int descriptor, const void* bytes, std::size_t size, off_t offset) {
  if (size > 16 << 10 &&
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor)).extension() ==
          ".wal") {
    errno = EIO;
    return -1;
  }
  return syscall(SYS_pwrite64, descriptor, bytes, size, offset);
}
