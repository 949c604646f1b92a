// Calls to the host. `Ask("graph.shape", graph, node)` runs the command of that name in src/host.
//
// The host never calls back. Callbacks of the program run between calls, with no lane held, so they may use the whole
// API from any thread. For the same reason, a `Reply` must be gone before the next `Ask` on its thread.

#pragma once

#include <cstdint>
#include <utility>

#include "base/wire.h"

namespace haft {

class Channel;
struct Lane;

// FNV-1a, cut to the small integers of JavaScript.
constexpr int HashBytes(std::string_view bytes) {
  uint32_t hash = 0x811c9dc5;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x01000193;
  return static_cast<int>(hash >> 2);
}

// Holds a lane for as long as it lives.
class Request final : public Writer {
 public:
  explicit Request(std::string_view command);
  Request(const Request&) = delete;
  ~Request();

  char* Extend(size_t size) override;

  // Waits for the answer. Throws the host's error.
  Reader Send();

 private:
  Channel& channel_;
  Lane& lane_;
  size_t end_;
};

// An answer, which stays in its lane until this is gone.
class Reply : public Reader {
 public:
  template <typename... Args>
  explicit Reply(std::string_view command, const Args&... args) : Reader({}), request_(command) {
    (Write(request_, args), ...);
    static_cast<Reader&>(*this) = request_.Send();
  }

  template <typename ReadValue>
  auto Read(ReadValue read) {
    return read(*this);
  }

 private:
  Request request_;
};

template <typename... Args>
Reply Ask(std::string_view command, const Args&... args) {
  return Reply(command, args...);
}

// Owns an object in the host, or none.
class Remote {
 public:
  Remote() = default;
  explicit Remote(Reader& reader) : id_(reader.Integer()) {}
  explicit Remote(Reply&& reply) : id_(reply.Integer()) {}
  Remote(Remote&& other) noexcept { *this = std::move(other); }
  Remote& operator=(Remote&& other) noexcept;
  ~Remote();

  int64_t id() const { return id_; }

  // Lets the host free it with a later call, which saves a call of its own.
  void MarkSmall() { is_small_ = true; }

 private:
  int64_t id_ = 0;
  bool is_small_ = false;
};

inline void Write(Writer& writer, const Remote& object) {
  Write(writer, object.id());
}

// The host has a working folder of its own.
std::string AbsolutePath(const char* path);

}  // namespace haft
