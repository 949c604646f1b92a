// Starting and ending the Node process that hosts the runtime.

#pragma once

#include <sys/types.h>

#include <vector>

namespace haft {

// Gives a descriptor a number above those that the host gets its own under, and marks it to close on exec.
int Secure(int fd);

// The host gets `fds` under the numbers from kSocketFd on. Throws UNAVAILABLE if it cannot be started.
pid_t StartHost(const std::vector<int>& fds);

// Returns once the process is gone.
void EndHost(pid_t pid);

}  // namespace haft
