// What concerns the program as a whole.

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <bitset>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "base/error.h"
#include "channel/channel.h"
#include "tensorflow/c/c_api_experimental.h"

namespace {

// Binds a socket and closes it again. Gives the port, which the system picks if `port` is 0, or 0 on failure.
uint16_t TryPort(int socket_type, uint16_t port) {
  const int fd = socket(AF_INET, socket_type | SOCK_CLOEXEC, 0);
  if (fd < 0) return 0;
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const bool is_bound = bind(fd, generic, size) == 0 && getsockname(fd, generic, &size) == 0;
  close(fd);
  return is_bound ? ntohs(address.sin_port) : 0;
}

}  // namespace

const char* TF_Version() {
  return "2.19.1";
}

void TF_InitMain(const char* /*usage*/, int* /*argc*/, char*** /*argv*/) {
  haft::Guard(nullptr, [] { haft::Channel::Get(); });
}

int TF_PickUnusedPortOrDie() {
  constexpr int kAttempts = 1000;
  static std::mutex mutex;
  static std::bitset<1 << 16> given;
  const std::lock_guard lock(mutex);
  for (int attempt = 0; attempt < kAttempts; attempt++) {
    const uint16_t port = TryPort(SOCK_STREAM, 0);
    if (port == 0 || given[port] || TryPort(SOCK_DGRAM, port) == 0) continue;
    given[port] = true;
    return port;
  }
  std::fputs("TF_PickUnusedPortOrDie: no port is free.\n", stderr);
  std::abort();
}
