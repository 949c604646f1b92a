#include "channel/protocol.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

namespace haft {

Mapping MapAtLeast(int fd, size_t size) {
  constexpr size_t kSmallestFile = size_t{1} << 16;
  struct stat file = {};
  if (size > kMaxLaneSize || fstat(fd, &file) != 0) return {};
  const auto old_size = static_cast<size_t>(file.st_size);
  size_t new_size = old_size > 0 ? old_size : kSmallestFile;
  while (new_size < size) new_size *= 2;
  if (new_size > old_size && ftruncate(fd, static_cast<off_t>(new_size)) != 0) return {};
  void* data = mmap(nullptr, new_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  return data == MAP_FAILED ? Mapping() : Mapping{static_cast<char*>(data), new_size};
}

bool SleepWhile(std::atomic<uint32_t>& word, uint32_t value, int milliseconds) {
  const timespec timeout = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
  return syscall(SYS_futex, &word, FUTEX_WAIT, value, &timeout, nullptr, 0) == 0 || errno != ETIMEDOUT;
}

void Wake(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, 1, nullptr, nullptr, 0);
}

int64_t Microseconds() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return int64_t{now.tv_sec} * 1000000 + now.tv_nsec / 1000;
}

}  // namespace haft
