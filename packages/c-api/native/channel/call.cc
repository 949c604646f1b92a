#include "channel/call.h"

#include <unistd.h>

#include <climits>

#include "channel/channel.h"

namespace haft {
namespace {

// How many small objects may wait to be freed.
constexpr size_t kMostDropped = 256;

thread_local bool holds_lane = false;

LaneHeader& HeaderOf(const Lane& lane) {
  return *reinterpret_cast<LaneHeader*>(lane.memory.data);
}

}  // namespace

Request::Request(std::string_view command)
    : channel_(Channel::Get()), lane_(channel_.Take()), end_(sizeof(LaneHeader)) {
  try {
    Write(*this, HashBytes(command));
  } catch (...) {
    channel_.GiveBack(lane_, 0);
    throw;
  }
  holds_lane = true;
}

Request::~Request() {
  holds_lane = false;
  channel_.GiveBack(lane_, end_);
}

char* Request::Extend(size_t size) {
  lane_.Reserve(end_ + size);
  return lane_.memory.data + std::exchange(end_, end_ + size);
}

Reader Request::Send() {
  // They come last, so that a request which fails to be written loses none.
  const std::vector<int64_t> dropped = channel_.TakeDropped();
  for (const int64_t id : dropped) Write(*this, id);
  Write(*this, dropped.size());

  const size_t request_end = end_;
  HeaderOf(lane_).request_end = request_end;
  channel_.Exchange(lane_);
  end_ = HeaderOf(lane_).reply_end;
  lane_.Reserve(end_);
  Reader reply({lane_.memory.data + request_end, end_ - request_end});
  const auto code = static_cast<TF_Code>(reply.Integer());
  if (code != TF_OK) Fail(code, reply.Text());
  return reply;
}

Remote& Remote::operator=(Remote&& other) noexcept {
  std::swap(id_, other.id_);
  std::swap(is_small_, other.is_small_);
  return *this;
}

Remote::~Remote() {
  Channel* channel = id_ == 0 ? nullptr : Channel::IfOpen();
  if (channel == nullptr) return;
  Guard(nullptr, [&] {
    const bool can_wait = channel->Drop(id_) < kMostDropped && is_small_;
    if (!can_wait && !holds_lane) Ask("objects.flush");
  });
}

std::string AbsolutePath(const char* path) {
  char folder[PATH_MAX];
  const bool is_relative = *NotNull(path, "The path") != '/' && *path != '\0';
  return is_relative && getcwd(folder, sizeof folder) != nullptr ? std::string(folder) + "/" + path : path;
}

}  // namespace haft
