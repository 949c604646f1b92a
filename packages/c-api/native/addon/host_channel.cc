// The host's end of the channel. Only the host's main thread uses it.

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <thread>

#include "addon/addon.h"
#include "channel/protocol.h"

namespace haft {
namespace {

// Long enough for a program to put its next op together.
constexpr int kSpinMicroseconds = 100;
// A futex wakes sooner than the event loop does, but holds up all that the loop has to do.
constexpr int kDozeMilliseconds = 2;
constexpr int kNoLane = -1;

class HostChannel {
 public:
  explicit HostChannel(Control& control) : control_(control) {}

  // Takes a lane that holds a request. If there is none, callers will from now on write to the socket.
  int Next(bool is_patient) {
    if (control_.host_state != kAwake) control_.host_state = kAwake;
    const auto has_found = [this] { return Find(); };
    bool is_found = is_patient ? SpinUntil(has_found, kSpinMicroseconds, Lane().caller_cpu) : Find();
    if (!is_found && is_patient) {
      control_.host_state = kDozing;
      if (!Find()) SleepWhile(control_.host_state, kDozing, kDozeMilliseconds);
      is_found = Find();
    }
    if (!is_found) {
      control_.host_state = kInEventLoop;
      if (!Find()) return kNoLane;
    }
    if (control_.host_state != kAwake) control_.host_state = kAwake;
    Lane().state = kServing;
    return lane_;
  }

  void Answer(int lane) {
    const int cpu = sched_getcpu();
    if (control_.host_cpu != cpu) control_.host_cpu = cpu;
    LaneControl& control = control_.lanes[lane];
    control.state = kAnswered;
    if (control.caller_sleeps) Wake(control.state);
  }

 private:
  LaneControl& Lane() { return control_.lanes[lane_]; }

  // It looks last at the lane that was served last, so that no thread starves.
  bool Find() {
    for (int step = 1; step <= kLaneCount; step++) {
      const int lane = (lane_ + step) % kLaneCount;
      if (control_.lanes[lane].state != kRequested) continue;
      lane_ = lane;
      return true;
    }
    return false;
  }

  Control& control_;
  int lane_ = 0;
};

// On a thread of its own, so that the host ends with the program even in the middle of a long op.
void ExitAtEndOfSocket() {
  pollfd watched = {kSocketFd, POLLRDHUP, 0};
  while (poll(&watched, 1, -1) <= 0) continue;
  _exit(0);
}

int LaneArgument(const Napi::CallbackInfo& info) {
  const int lane = info[0].As<Napi::Number>().Int32Value();
  if (lane < 0 || lane >= kLaneCount) throw Napi::RangeError::New(info.Env(), "There is no such lane.");
  return lane;
}

// An earlier mapping lasts until its buffer is collected, so views of it stay valid.
Napi::Value MapLane(const Napi::CallbackInfo& info) {
  const Mapping mapping = MapAtLeast(kFirstLaneFd + LaneArgument(info), info[1].As<Napi::Number>().Int64Value());
  if (mapping.data == nullptr) return info.Env().Undefined();
  const auto unmap = [size = mapping.size](Napi::Env, void* data) { munmap(data, size); };
  return Napi::ArrayBuffer::New(info.Env(), mapping.data, mapping.size, unmap);
}

}  // namespace

Napi::Value OpenChannel(const Napi::CallbackInfo& info) {
  const Napi::Env env = info.Env();
  // Only seals can tell a file in memory from whatever else a process may have under this number.
  const bool has_channel = fcntl(kControlFd, F_GET_SEALS) >= 0;
  const Mapping control = has_channel ? MapAtLeast(kControlFd, sizeof(Control)) : Mapping();
  if (control.data == nullptr) throw Napi::Error::New(env, "Only the C library can start its host.");
  std::thread(ExitAtEndOfSocket).detach();

  const auto channel = std::make_shared<HostChannel>(*reinterpret_cast<Control*>(control.data));
  const auto next = [channel](const Napi::CallbackInfo& call) {
    return Napi::Number::New(call.Env(), channel->Next(call[0].As<Napi::Boolean>()));
  };
  const auto answer = [channel](const Napi::CallbackInfo& call) { channel->Answer(LaneArgument(call)); };
  Napi::Object result = Napi::Object::New(env);
  result["socket"] = kSocketFd;
  result["next"] = Napi::Function::New(env, next);
  result["answer"] = Napi::Function::New(env, answer);
  result["map"] = Napi::Function::New(env, MapLane);
  return result;
}

}  // namespace haft
