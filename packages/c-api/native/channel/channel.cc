#include "channel/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "channel/process.h"

namespace haft {
namespace {

// Longer than a small op takes, and too short to keep a core from a large one.
constexpr int kSpinMicroseconds = 50;
constexpr int kMillisecondsBetweenChecks = 50;
// A lane gives back its memory beyond this, so that one huge tensor does not cost its size for good.
constexpr size_t kKeptBytes = size_t{64} << 20;
constexpr size_t kLongestReason = 4096;

// It is never freed, since other threads and destructors may make calls while the program exits.
std::atomic<Channel*> started = nullptr;

__attribute__((destructor)) void EndWithProgram() {
  if (Channel* channel = started) channel->End();
}

std::string WhyHostEnded(int socket) {
  char reason[kLongestReason];
  const ssize_t length = recv(socket, reason, sizeof reason, MSG_DONTWAIT);
  if (length > 0) return "Haft's runtime did not start: " + std::string(reason, length);
  return "Haft's runtime process has ended. Anything that it had to say is on stderr.";
}

int NewMemoryFile() {
  return Secure(memfd_create("haft", MFD_CLOEXEC));
}

Mapping Map(int fd, size_t size) {
  const Mapping mapping = MapAtLeast(fd, size);
  if (mapping.data != nullptr) return mapping;
  Fail(TF_RESOURCE_EXHAUSTED,
       "Cannot share " + std::to_string(size) + " bytes with Haft's runtime. One call carries " + "at most 4 GiB.");
}

}  // namespace

void Lane::Reserve(size_t size) {
  if (size <= memory.size) return;
  const Mapping larger = Map(fd, size);
  if (memory.data != nullptr) munmap(memory.data, memory.size);
  memory = larger;
}

Channel& Channel::Get() {
  static TF_Status& failure = *new TF_Status();
  static Channel* const channel = Guard(&failure, nullptr, [] { return started = new Channel(); });
  if (channel == nullptr) throw Error{failure};
  if (const char* reason = channel->closed_because_) Fail(TF_UNAVAILABLE, reason);
  return *channel;
}

Channel* Channel::IfOpen() {
  Channel* channel = started;
  return channel != nullptr && channel->closed_because_ == nullptr ? channel : nullptr;
}

Channel::Channel() {
  int ends[2] = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
  socket_ = Secure(ends[0]);
  const int host_socket = Secure(ends[1]);
  const int control_fd = NewMemoryFile();
  control_ = reinterpret_cast<Control*>(Map(control_fd, sizeof(Control)).data);
  std::vector<int> fds = {host_socket, control_fd};
  for (int i = 0; i < kLaneCount; i++) {
    lanes_[i] = {&control_->lanes[i], NewMemoryFile(), {}};
    fds.push_back(lanes_[i].fd);
    free_lanes_.push_back(&lanes_[i]);
  }
  pid_ = StartHost(fds);
  close(host_socket);
  close(control_fd);
  pthread_atfork(nullptr, nullptr, [] {
    if (Channel* channel = started) channel->Disown();
  });
}

Lane& Channel::Take() {
  std::unique_lock lock(mutex_);
  lane_freed_.wait(lock, [this] { return !free_lanes_.empty(); });
  Lane* lane = free_lanes_.back();
  free_lanes_.pop_back();
  return *lane;
}

void Channel::GiveBack(Lane& lane, size_t bytes_used) {
  if (bytes_used > kKeptBytes) {
    fallocate(lane.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, kKeptBytes, static_cast<off_t>(bytes_used));
  }
  const std::lock_guard lock(mutex_);
  free_lanes_.push_back(&lane);
  lane_freed_.notify_one();
}

void Channel::Exchange(Lane& lane) {
  LaneControl& control = *lane.control;
  control.caller_cpu.store(sched_getcpu(), std::memory_order_relaxed);
  control.state = kRequested;
  if (control_->host_state != kAwake) WakeHost();
  if (SpinUntil([&] { return control.state == kAnswered; }, kSpinMicroseconds, control_->host_cpu)) return;

  control.caller_sleeps = true;
  for (uint32_t state = control.state; state != kAnswered; state = control.state) {
    SleepWhile(control.state, state, kMillisecondsBetweenChecks);
    if (control.state == kAnswered || !HasHostEnded()) continue;
    static const std::string& reason = *new std::string(WhyHostEnded(socket_));
    closed_because_ = reason.c_str();
    Fail(TF_UNAVAILABLE, reason);
  }
  control.caller_sleeps = false;
}

size_t Channel::Drop(int64_t id) {
  const std::lock_guard lock(mutex_);
  dropped_.push_back(id);
  return dropped_.size();
}

std::vector<int64_t> Channel::TakeDropped() {
  const std::lock_guard lock(mutex_);
  return std::exchange(dropped_, {});
}

void Channel::End() {
  closed_because_ = "The program is exiting, and Haft's runtime has ended.";
  if (pid_ != 0) EndHost(pid_);
}

void Channel::Disown() {
  closed_because_ = "A child of fork cannot use the runtime of its parent. Fork before the first op, or use exec.";
  if (std::exchange(pid_, 0) != 0) close(socket_);
}

void Channel::WakeHost() {
  const uint32_t state = control_->host_state.exchange(kAwake);
  if (state == kDozing) Wake(control_->host_state);
  if (state != kInEventLoop) return;
  while (send(socket_, "", 1, MSG_NOSIGNAL) < 0 && errno == EINTR) continue;
}

bool Channel::HasHostEnded() const {
  pollfd watched = {socket_, POLLRDHUP, 0};
  return poll(&watched, 1, 0) > 0;
}

}  // namespace haft
