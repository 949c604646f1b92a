#include "channel/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <string_view>
#include <system_error>

#include "base/error.h"
#include "channel/protocol.h"

namespace haft {
namespace {

constexpr int kFirstUnusedFd = kFirstLaneFd + kLaneCount;

[[noreturn]] void FailToStart(const std::string& reason) {
  Fail(TF_UNAVAILABLE, "Haft's runtime did not start: " + reason);
}

std::string FindLibraryFolder() {
  Dl_info library = {};
  char path[PATH_MAX];
  if (dladdr(&kFirstUnusedFd, &library) == 0 || realpath(library.dli_fname, path) == nullptr) return "";
  const std::string_view file = path;
  return std::string(file.substr(0, file.rfind('/')));
}

// Found at load, since the library's path may be relative and the program may change its folder.
const std::string& LibraryFolder() {
  static const std::string& folder = *new std::string(FindLibraryFolder());
  return folder;
}

__attribute__((constructor)) void NoteLibraryFolder() {
  LibraryFolder();
}

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// The folder of the package @haft/c-api. The library is in its dist/lib, unless someone has copied it.
std::string PackageFolder() {
  const std::string chosen = Variable("HAFT_C_API_DIR");
  return chosen.empty() ? LibraryFolder() + "/../.." : chosen;
}

std::string FindNode() {
  std::string chosen = Variable("HAFT_NODE");
  if (!chosen.empty()) return chosen;
  const std::string recorded = PackageFolder() + "/dist/lib/node";
  return access(recorded.c_str(), X_OK) == 0 ? recorded : "node";
}

// What is meant for the program itself is left out: a preloaded library, and the options of a program that is Node.
std::vector<char*> HostEnvironment() {
  std::vector<char*> environment;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; entry++) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    if (name != "LD_PRELOAD" && name != "NODE_OPTIONS" && name != "NODE_CHANNEL_FD") environment.push_back(*entry);
  }
  environment.push_back(nullptr);
  return environment;
}

}  // namespace

int Secure(int fd) {
  const int moved = fd < 0 ? fd : fcntl(fd, F_DUPFD_CLOEXEC, kFirstUnusedFd);
  if (moved < 0) FailToStart(std::generic_category().message(errno) + ".");
  close(fd);
  return moved;
}

pid_t StartHost(const std::vector<int>& fds) {
  std::string node = FindNode();
  std::string script = PackageFolder() + "/dist/host/main.js";
  if (access(script.c_str(), R_OK) != 0) {
    FailToStart(script + " is missing. If the library was copied, set HAFT_C_API_DIR to the folder of @haft/c-api.");
  }
  std::string version = std::to_string(kInterfaceVersion);
  char* const arguments[] = {node.data(), script.data(), version.data(), nullptr};
  const std::vector<char*> environment = HostEnvironment();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (size_t i = 0; i < fds.size(); i++) posix_spawn_file_actions_adddup2(&actions, fds[i], kSocketFd + i);
#ifdef __GLIBC__
#if __GLIBC_PREREQ(2, 34)
  // Otherwise the host would hold the program's pipes and sockets open.
  posix_spawn_file_actions_addclosefrom_np(&actions, kFirstUnusedFd);
#endif
#endif

  // In a group of its own, it does not get the Ctrl-C that the program may choose to survive.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t no_signals;
  sigemptyset(&no_signals);
  posix_spawnattr_setsigmask(&attributes, &no_signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  const int error = posix_spawnp(&pid, node.c_str(), &actions, &attributes, arguments, environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    FailToStart("running " + node + " failed (" + std::generic_category().message(error) +
                "). Put Node 20.19 or later on PATH, or set HAFT_NODE to it.");
  }
  return pid;
}

void EndHost(pid_t pid) {
  // If the program has already collected it, the number may be another process's by now.
  if (waitpid(pid, nullptr, WNOHANG) != 0) return;
  kill(pid, SIGKILL);
  while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) continue;
}

}  // namespace haft
